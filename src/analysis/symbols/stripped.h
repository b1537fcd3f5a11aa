/* Names the CUDA runtime's public functions in a stripped binary that has it linked in. Each of
 * them hands its own name to profilers, so its code refers to that string, and the unwind tables,
 * which strip keeps, say where the code begins and ends. */
#ifndef CMT_STRIPPED_H
#define CMT_STRIPPED_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

bool stripped_has_runtime(Elf *elf);
/* The first name like cudaMalloc that the function around the address refers to, or null. A user's
 * function may refer to one too, so only the innermost answer in a stack is to be believed. */
const char *stripped_runtime_call(Elf *elf, uint64_t address);

#endif
