/* CuPy takes longer to call a memory hook than the tracer takes to book a block. So the two usual
 * ways into its pool, MemoryPool.malloc and the destructor of PooledMemory, are wrapped, and these
 * wrappers book the block. Any other way, and a CuPy that is built otherwise, calls the hook. */
#ifndef CMT_POOLS_CUPY_SHORTCUTS_H
#define CMT_POOLS_CUPY_SHORTCUTS_H

#include <stdbool.h>
#include <stdint.h>

/* To be repeated while CuPy is imported. It does nothing until the classes exist, and once. */
void cupy_shortcuts_bind(void);

/* CuPy is asking whether there are hooks. True if a wrapper books this block, so that the answer is
 * no. That is never so if the program has hooks of its own. */
bool cupy_shortcuts_take(bool program_has_hooks);
/* The first hook after that question has been called: for a free of this block, or with 0 for an
 * allocation. */
void cupy_shortcuts_learn(uint64_t freed);

#endif
