/* PROBE_DEPTH sets the depth, PROBE_NO_LIBUNWIND hides libunwind, and PROBE_MALLOC checks the
 * stack of each malloc, which makes a test of any program. */
#include "probe.h"

#include "preload/stack/native.h"
#include "preload/stack/unwinder.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>
#include <uthash.h>

struct stack {
    UT_hash_handle hh;
    uint32_t index, depth;
    uint64_t key[]; /* the flags, then the frames */
};

/* In place of the ledger. The walker's lock guards the writes. */
static struct {
    struct {
        char *path;
        struct rec_module facts;
    } modules[256];
    struct stack *stacks[1 << 20], *table;
    uint32_t module_count, stack_count;
} books;

static struct {
    _Atomic long checked, wrong, entered, walked, truncated;
} counts;

static struct {
    pthread_once_t once;
    uint32_t depth;
    bool checks_malloc;
    const char *libunwind;
    __typeof__(_Unwind_Backtrace) *backtrace;
    __typeof__(_Unwind_GetIPInfo) *get_ip;
} probe = {.once = PTHREAD_ONCE_INIT, .libunwind = ""};

uint32_t ledger_module(struct ledger *ledger, const char *path, const struct rec_module *module)
{
    (void)ledger;
    uint32_t i = 1;
    for (; i <= books.module_count; i++)
        if (strcmp(books.modules[i].path, path) == 0 &&
            memcmp(&books.modules[i].facts, module, sizeof *module) == 0)
            return i;
    books.modules[i].path = strdup(path);
    books.modules[i].facts = *module;
    return books.module_count = i;
}

uint32_t ledger_stack(struct ledger *ledger, const uint64_t *frames, uint32_t depth, uint32_t flags)
{
    (void)ledger;
    counts.entered++;
    unsigned size = (depth + 1) * (unsigned)sizeof *frames;
    struct stack *stack = calloc(1, sizeof *stack + size), *known;
    stack->key[0] = flags;
    memcpy(stack->key + 1, frames, depth * sizeof *frames);
    HASH_FIND(hh, books.table, stack->key, size, known);
    if (known) {
        free(stack);
        return known->index;
    }
    stack->depth = depth;
    stack->index = ++books.stack_count;
    books.stacks[stack->index] = stack;
    HASH_ADD_KEYPTR(hh, books.table, stack->key, size, stack);
    return stack->index;
}

void ledger_note(struct ledger *ledger, enum rec_note_kind kind, const char *text)
{
    (void)ledger;
    fprintf(stderr, "note %d: %s\n", kind, text);
}

/* The linker sends the stack code's calls to these. */

void __real_unwinder_walk(struct walk *walk);
void __wrap_unwinder_walk(struct walk *walk)
{
    counts.walked++;
    __real_unwinder_walk(walk);
}

void *__real_dlopen(const char *path, int flags);
void *__wrap_dlopen(const char *path, int flags)
{
    bool is_libunwind = strstr(path, "libunwind.so") && !(flags & RTLD_NOLOAD);
    if (is_libunwind && getenv("PROBE_NO_LIBUNWIND"))
        return NULL;
    void *library = __real_dlopen(path, flags);
    if (library && is_libunwind)
        probe.libunwind = path;
    return library;
}

static void start(void)
{
    const char *depth = getenv("PROBE_DEPTH");
    probe.depth = depth ? (uint32_t)strtoul(depth, NULL, 10) : 128;
    native_stack_prepare();
    native_stack_start((struct ledger *)&books, probe.depth);
}

static void restart_in_child(void)
{
    native_stack_start((struct ledger *)&books, probe.depth);
}

__attribute__((constructor)) static void load_reference(void)
{
    void *libgcc = dlopen("libgcc_s.so.1", RTLD_NOW);
    probe.backtrace = dlsym(libgcc, "_Unwind_Backtrace");
    probe.get_ip = dlsym(libgcc, "_Unwind_GetIPInfo");
    pthread_atfork(NULL, NULL, restart_in_child);
    if (getenv("PROBE_MALLOC")) {
        pthread_once(&probe.once, start);
        probe.checks_malloc = true;
    }
}

unsigned probe_take(void)
{
    pthread_once(&probe.once, start);
    return native_stack();
}

unsigned probe_depth(unsigned stack)
{
    return stack ? books.stacks[stack]->depth : 0;
}

const char *probe_module(unsigned stack)
{
    return books.modules[REC_FRAME_MODULE(books.stacks[stack]->key[1])].path;
}

void probe_close(void *module, void (*between)(void))
{
    native_stack_before_unload();
    dlclose(module);
    if (between)
        between();
    native_stack_after_unload();
}

struct located {
    uintptr_t address, bias;
    const char *path;
};

static int locate_in(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct located *located = data;
    for (const Elf64_Phdr *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++)
        if (at->p_type == PT_LOAD &&
            located->address - 1 - module->dlpi_addr - at->p_vaddr < at->p_memsz) {
            located->bias = module->dlpi_addr;
            located->path = module->dlpi_name;
            return 1;
        }
    return 0;
}

static struct located locate(uintptr_t address)
{
    struct located located = {.address = address, .path = ""};
    dl_iterate_phdr(locate_in, &located);
    return located;
}

struct comparison {
    const struct stack *stack;
    uintptr_t own_bias;
    uint32_t depth;
    bool differs;
};

static _Unwind_Reason_Code compare_frame(struct _Unwind_Context *context, void *data)
{
    struct comparison *comparison = data;
    int was_interrupted;
    uintptr_t address = probe.get_ip(context, &was_interrupted);
    if (!address)
        return _URC_END_OF_STACK;
    struct located located = locate(address + (was_interrupted != 0));
    if (located.bias == comparison->own_bias)
        return _URC_NO_REASON;
    if (++comparison->depth > comparison->stack->depth)
        return _URC_END_OF_STACK;

    uint64_t frame = comparison->stack->key[comparison->depth];
    comparison->differs |= REC_FRAME_ADDRESS(frame) != located.address - located.bias;
    if (located.path[0] == '/') {
        const char *path = books.modules[REC_FRAME_MODULE(frame)].path;
        comparison->differs |= !path || strcmp(path, located.path) != 0;
    }
    return _URC_NO_REASON;
}

static bool is_right(const struct stack *stack)
{
    struct comparison comparison = {stack, locate((uintptr_t)is_right).bias, 0, false};
    probe.backtrace(compare_frame, &comparison);
    bool is_truncated = stack->key[0] == STACK_TRUNCATED;
    counts.truncated += is_truncated;
    return !comparison.differs && comparison.depth == stack->depth + is_truncated &&
           (is_truncated ? stack->depth == probe.depth : stack->depth <= probe.depth);
}

void probe_check(void)
{
    const struct stack *stack = books.stacks[probe_take()];
    counts.checked++;
    if (stack && is_right(stack))
        return;
    if (counts.wrong++ < 3 && stack)
        for (uint32_t i = 1; i <= stack->depth; i++)
            fprintf(stderr, "#%u %s %lx\n", i, books.modules[REC_FRAME_MODULE(stack->key[i])].path,
                    REC_FRAME_ADDRESS(stack->key[i]));
}

void *__libc_malloc(size_t size);
__attribute__((visibility("default"))) void *malloc(size_t size)
{
    static __thread volatile bool is_inside __attribute__((tls_model("initial-exec")));
    if (probe.checks_malloc && !is_inside) {
        int saved = errno;
        is_inside = true;
        probe_check();
        is_inside = false;
        errno = saved;
    }
    return __libc_malloc(size);
}

__attribute__((destructor)) static void print_counts(void)
{
    probe.checks_malloc = false;
    printf(
        "{\"checked\": %ld, \"wrong\": %ld, \"distinct\": %u, \"entered\": %ld, \"walked\": %ld, "
        "\"truncated\": %ld, \"libunwind\": \"%s\", \"modules\": [",
        counts.checked, counts.wrong, books.stack_count, counts.entered, counts.walked,
        counts.truncated, probe.libunwind);
    for (uint32_t i = 1; i <= books.module_count; i++) {
        const struct rec_module *facts = &books.modules[i].facts;
        printf("%s{\"path\": \"%s\", \"size\": %lu, \"time\": %lu, \"build_id\": \"",
               i > 1 ? ", " : "", books.modules[i].path, facts->file_size, facts->file_time);
        for (uint32_t at = 0; at < facts->build_id_size; at++)
            printf("%02x", facts->build_id[at]);
        printf("\"}");
    }
    puts("]}");
}
