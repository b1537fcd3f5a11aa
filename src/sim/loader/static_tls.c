/* Undoes a side effect of LD_AUDIT. The loader then sizes static thread-local storage before it has
 * seen the program's libraries, and one that needs much of it, such as jemalloc or
 * ThreadSanitizer's, cannot be loaded. So such a process starts over with a tunable that reserves
 * the room. None of its code has run by then. */
#include "sim/loader/loader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TUNABLES "GLIBC_TUNABLES"
#define TUNABLE "glibc.rtld.optional_static_tls="

enum {
    SPARE_BYTES = 1024 /* of the 1,664 that the loader keeps in any case */
};

static char **arguments;

__attribute__((constructor)) static void remember_arguments(int count, char **words)
{
    (void)count;
    arguments = words;
}

static size_t storage_bytes(const struct elf_file *file)
{
    const Elf64_Phdr *segment;
    for (size_t i = 0; (segment = elf_file_segment(file, i)); i++)
        if (segment->p_type == PT_TLS)
            return segment->p_memsz + segment->p_align;
    return 0;
}

/* Of several settings of a tunable, the last one counts. */
static size_t reserved_bytes(const char *tunables)
{
    size_t bytes = 0;
    for (const char *at = tunables; (at = strstr(at, TUNABLE));)
        bytes = strtoul(at += strlen(TUNABLE), NULL, 0);
    return bytes;
}

void static_tls_make_room(const struct elf_file *file)
{
    static size_t needed;
    const char *tunables = getenv(TUNABLES) ?: "";
    needed += storage_bytes(file);
    if (needed <= reserved_bytes(tunables) + SPARE_BYTES)
        return;
    char program[PATH_MAX], *raised;
    if (realpath("/proc/self/exe", program) &&
        asprintf(&raised, "%s%s" TUNABLE "%zu", tunables, *tunables ? ":" : "",
                 needed + SPARE_BYTES) > 0 &&
        setenv(TUNABLES, raised, true) == 0)
        execv(program, arguments);
}
