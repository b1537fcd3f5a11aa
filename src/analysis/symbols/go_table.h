/* Reads the table of functions and lines that Go's runtime needs, and that every Go binary keeps.
 * `go run` and `go test` strip all other symbols. The layout is that of Go 1.18 and later. */
#ifndef CMT_GO_TABLE_H
#define CMT_GO_TABLE_H

#include "analysis/symbols/debug_info.h"

bool is_go_binary(Elf *elf);

/* The function is null if the address is not in Go code. The texts lie in the binary. */
struct source_line go_line_at(Elf *elf, uint64_t address);

#endif
