/* Finds the files behind a recorded module: its binary, and the file with its debug information. */
#ifndef CMT_SYMBOL_FILES_H
#define CMT_SYMBOL_FILES_H

#include "common/arena.h"
#include "recording/format.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

/* The prefixes under which the traced process's paths are tried, in order. The last is "". */
struct roots {
    const char *items[3];
    size_t count;
};

enum binary_state {
    BINARY_FOUND,
    BINARY_MISSING,
    BINARY_CHANGED, /* there is a file, but not the one that ran */
};

struct binary {
    const char *path; /* as the process saw it */
    struct rec_module identity;
    enum binary_state state;
    uint64_t modified; /* nanoseconds since 1970 */
    Elf *elf;          /* null unless it was found */
    Elf *debug_elf, *shared_elf;
    Dwarf *dwarf, *shared_dwarf; /* shared: what dwz moved out of the debug file */
};

/* A descriptor, or -1. A path from a recording may name a pipe or a device, which is not opened. */
int open_regular(const char *root, const char *path, struct stat *status);
uint64_t modification_time(const struct stat *status);

/* `path` and `identity` are set by the caller. If it is the program of a process, that is `pid`,
 * else 0: a process that lives still has the file that a rebuild replaced. */
void binary_open(struct binary *binary, const struct roots *roots, int pid);
/* Sets `dwarf` if there is any. Only with `fetch` is a server asked. */
void binary_open_debug_info(struct binary *binary, const struct roots *roots, bool fetch);
void binary_close(struct binary *binary);

bool debuginfod_available(void);
Elf_Scn *section_named(Elf *elf, const char *name);

#endif
