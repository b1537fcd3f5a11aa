// Preloaded beside the tracer: the SABOTAGE'th allocation or file operation that the tracer itself
// makes fails, and with SABOTAGE_LASTS so does every later one.
#include "check.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");

static bool strikes(const void *caller, int error)
{
    static long seen;
    Dl_info module;
    if (!dladdr(caller, &module) || !strstr(module.dli_fname, "libcumemtrace"))
        return false;
    const char *chosen = getenv("SABOTAGE");
    if (!chosen)
        return false;
    int turn = number_in(chosen);
    if (++seen < turn || (seen > turn && !getenv("SABOTAGE_LASTS")))
        return false;
    if (seen == turn && write(STDERR_FILENO, "sabotaged\n", 10) < 0)
        abort();
    errno = error;
    return true;
}

#define NEXT(name) ((__typeof__(failing_##name) *)dlsym(RTLD_NEXT, #name))
#define SABOTAGED(type, name, parameters, error, failure, success)                  \
    type failing_##name parameters __asm__(#name);                                  \
    type failing_##name parameters                                                  \
    {                                                                               \
        return strikes(__builtin_return_address(0), error) ? (failure) : (success); \
    }

// clang-format off
SABOTAGED(void *, malloc, (size_t size), ENOMEM, NULL, libc_malloc(size))
SABOTAGED(void *, calloc, (size_t count, size_t size), ENOMEM, NULL, libc_calloc(count, size))
SABOTAGED(void *, reallocarray, (void *old, size_t count, size_t size), ENOMEM, NULL,
          NEXT(reallocarray)(old, count, size))
SABOTAGED(char *, strdup, (const char *text), ENOMEM, NULL, NEXT(strdup)(text))
SABOTAGED(char *, strndup, (const char *text, size_t size), ENOMEM, NULL, NEXT(strndup)(text, size))
SABOTAGED(void *, tsearch, (void *key, void *root, void *compare), ENOMEM, NULL,
          NEXT(tsearch)(key, root, compare))
SABOTAGED(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
          ENOMEM, MAP_FAILED, NEXT(mmap)(at, size, access, flags, file, offset))
SABOTAGED(int, open, (const char *path, int flags, mode_t mode), EMFILE, -1,
          NEXT(open)(path, flags, mode))
SABOTAGED(int, mkdir, (const char *path, mode_t mode), EROFS, -1, NEXT(mkdir)(path, mode))
SABOTAGED(int, flock, (int file, int how), ENOLCK, -1, NEXT(flock)(file, how))
SABOTAGED(int, posix_fallocate, (int file, off_t offset, off_t size), ENOSPC, ENOSPC,
          NEXT(posix_fallocate)(file, offset, size))
