/* Reads what only a binary's instructions tell, on x86-64 and AArch64. */
#ifndef CMT_MACHINE_CODE_H
#define CMT_MACHINE_CODE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns where the call that returns to this address went. That is 0 unless it was a direct call
 * to a function of this binary. */
uint64_t code_call_target(Elf *elf, uint64_t return_address);

/* Says whether the CUDA runtime seems to be linked in. */
bool code_has_runtime(Elf *elf);
/* Names the runtime's public functions in a stripped binary. Each of them hands its own name to
 * profilers, so its code refers to that string, and the unwind tables, which strip keeps, say where
 * the code begins and ends. This is the first name like cudaMalloc that the function around the
 * address refers to, or null. A user's function may refer to one too, so only the innermost answer
 * in a stack is to be believed. */
const char *code_runtime_call(Elf *elf, uint64_t address);

#endif
