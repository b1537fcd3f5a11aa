/* Demangles Rust's symbols, in the legacy scheme and in v0. */
#ifndef CMT_RUST_NAMES_H
#define CMT_RUST_NAMES_H

#include "common/arena.h"

/* Returns null if the symbol is not Rust's. Both schemes give a name of the same shape, so that
 * <gpu::Buffer<T> as core::ops::Drop>::drop becomes gpu::Buffer<T>::drop. */
char *rust_demangled(struct arena *arena, const char *symbol);

#endif
