/* Finds the files behind a recorded module: its binary, and the file with its debug information. */
#ifndef CMT_SYMBOL_FILES_H
#define CMT_SYMBOL_FILES_H

#include "common/arena.h"
#include "recording/format.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

/* The traced process's paths are tried under these prefixes, in order. The last is "". */
struct roots {
    const char *items[3];
    size_t count;
};

enum binary_state {
    BINARY_FOUND,
    BINARY_MISSING,
    BINARY_CHANGED, /* There is a file, but it is not the one that ran. */
};

struct binary {
    const char *path; /* This is the path as the process saw it. */
    struct rec_module identity;
    enum binary_state state;
    uint64_t modified; /* This is in nanoseconds since 1970. */
    Elf *elf;          /* This is null unless the binary was found. */
    Elf *debug_elf, *shared_elf;
    Dwarf *dwarf, *shared_dwarf; /* dwz moves common parts into the shared file. */
};

/* Returns a descriptor, or -1. A path from a recording may name a pipe or a device, which is not
 * opened. */
int open_regular(const char *root, const char *path, struct stat *status);
uint64_t modification_time(const struct stat *status);

/* The caller sets `path` and `identity`. If the binary is a process's program, `pid` is that
 * process, since one that lives still has the file that a rebuild replaced. Otherwise it is 0.
 * `copy` is where the process may have saved the binary, or null. */
void binary_open(struct binary *binary, const struct roots *roots, int pid, const char *copy);
/* Sets `dwarf` if there is any. A server is asked only with `fetch`. */
void binary_open_debug_info(struct binary *binary, const struct roots *roots, bool fetch);
void binary_close(struct binary *binary);

bool debuginfod_available(void);

struct section {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* If the file has no such section, the first returns null and the second an empty section. */
Elf_Scn *section_named(Elf *elf, const char *name);
struct section section_bytes(Elf *elf, const char *name);

#endif
