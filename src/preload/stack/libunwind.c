#include "preload/stack/libunwind.h"

#ifdef __x86_64__

#include "preload/stack/module.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/loader.h"
#include "preload/system/settings.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SONAME "libunwind.so.8"
#define QUOTED(name) #name
#define SYMBOL_OF(name) QUOTED(name)

/* X(field, name in the header, which is a macro for the symbol) */
#define SYMBOLS(X)                          \
    X(init_local, unw_init_local)           \
    X(step, unw_step)                       \
    X(get_reg, unw_get_reg)                 \
    X(is_signal_frame, unw_is_signal_frame) \
    X(flush_cache, unw_flush_cache)         \
    X(local_space, unw_local_addr_space)    \
    X(get_context, unw_tdep_getcontext)

#define FIELD(field, name) __typeof__(name) *(field);
static struct {
    SYMBOLS(FIELD)
    /* These take kilobytes each, and the calling thread may have little stack. */
    unw_context_t context;
    unw_cursor_t cursor;
} libunwind;

/* This is the frame that the thread is stepping out of, or 0. */
static __thread uintptr_t stepping_from __attribute__((tls_model("initial-exec")));

/* libunwind tests whether an address is readable by writing it to a pipe. A real pipe would take
 * two of the program's descriptor numbers, and go on using them after the program has closed and
 * reused them. So its imports are redirected to a pipe that exists only here. They keep their
 * meaning, since a plugin that asks for libunwind later is given this copy. */

enum {
    NO_PIPE = INT_MAX /* It is beyond any limit, so closing it does nothing. */
};

static int open_no_pipe(int ends[2])
{
    ends[0] = ends[1] = NO_PIPE;
    return 0;
}

static ssize_t read_no_pipe(int descriptor, void *buffer, size_t size)
{
    if (descriptor != NO_PIPE)
        return read(descriptor, buffer, size);
    errno = EAGAIN;
    return -1;
}

static ssize_t write_no_pipe(int descriptor, const void *buffer, size_t size)
{
    if (descriptor != NO_PIPE)
        return write(descriptor, buffer, size);
    if (unwinder_can_read((uintptr_t)buffer))
        return (ssize_t)size;
    errno = EFAULT;
    return -1;
}

static long syscall_no_pipe(long number, ...)
{
    long arg[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < 6; i++)
        arg[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_write)
        return write_no_pipe((int)arg[0], (const void *)arg[1], (size_t)arg[2]);
    return syscall(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

/* A step needs one module only, which can be found without the loader's lock. */
static int iterate_modules(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
    struct dl_phdr_info module;
    if (!stepping_from)
        return dl_iterate_phdr(visit, data);
    return loader_find(stepping_from - 1, &module) ? visit(&module, sizeof module, data) : 0;
}

static bool redirect_imports(void)
{
    struct dl_phdr_info module;
    return loader_find((uintptr_t)libunwind.step, &module) &&
           dynamic_redirect(&module, "pipe2", open_no_pipe) &&
           dynamic_redirect(&module, "pipe", open_no_pipe) &&
           dynamic_redirect(&module, "read", read_no_pipe) &&
           dynamic_redirect(&module, "write", write_no_pipe) &&
           dynamic_redirect(&module, "syscall", syscall_no_pipe) &&
           dynamic_redirect(&module, "dl_iterate_phdr", iterate_modules);
}

static void *open_bundled(void)
{
    static char path[PATH_MAX];
    bool is_known = settings_beside_library("cumemtrace/" SONAME, path);
    return is_known ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

/* This goes step by step, as unw_backtrace has a cache that outlives dlclose and cannot be flushed.
 */
static void walk_by_steps(struct walk *walk)
{
    unw_cursor_t *cursor = &libunwind.cursor;
    libunwind.get_context(&libunwind.context);
    if (libunwind.init_local(cursor, &libunwind.context) != 0)
        return;

    /* Damaged frames may form a cycle among the tracer's own, which never fill the walk. */
    size_t steps_left = 4 * walk->capacity + 64;
    unw_word_t address;
    do {
        if (libunwind.get_reg(cursor, UNW_REG_IP, &address) != 0 || !address)
            break;
        stepping_from = address + (libunwind.is_signal_frame(cursor) > 0);
    } while (walk_add(walk, stepping_from) && --steps_left && libunwind.step(cursor) > 0);
    stepping_from = 0;
}

static void flush(void)
{
    libunwind.flush_cache(*libunwind.local_space, 0, 0);
}

#define RESOLVE(field, name) &&(libunwind.field = dlsym(library, SYMBOL_OF(name)))

const struct unwinder *libunwind_load(void)
{
    static const struct unwinder unwinder = {walk_by_steps, flush};
    /* The program's copy has a pipe and locks in use, and a second one would bind to its symbols.
     */
    if (dlopen(SONAME, RTLD_LAZY | RTLD_NOLOAD) || dlsym(RTLD_DEFAULT, SYMBOL_OF(unw_step)))
        return NULL;
    void *library = open_bundled();
    if (!library)
        library = dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);
    return library SYMBOLS(RESOLVE) && redirect_imports() ? &unwinder : NULL;
}

#else

/* On Arm, libunwind 1.6 stops at the first signed return address, and distributions sign them. */
const struct unwinder *libunwind_load(void)
{
    return NULL;
}

#endif
