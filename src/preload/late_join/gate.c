#include "preload/late_join/gate.h"

#include "common/util.h"
#include "preload/stack/native.h"
#include "preload/system/events.h"
#include "preload/system/exports.h"

#include <dlfcn.h>
#include <link.h>

static _Atomic bool is_open;
static _Atomic long inside;

static void forget_other_threads(void)
{
    inside = 0;
}
ON_EVENT(PROCESS_FORKED, forget_other_threads);

/* What is known about stacks is void once a module takes the addresses of an unloaded one. A tracer
 * that came late does not see dlclose, so it watches the loader's count of loads. dl_iterate_phdr
 * would give that under a lock which a forked child may inherit, so the count is read in place. It
 * is found by its value, and a word that only happens to be equal does no harm. */
static struct {
    const volatile uint64_t *words[8];
    size_t word_count;
    _Atomic uint64_t sum;
} loads;

struct loader_state {
    const uint64_t *words;
    size_t count;
};

static int find_load_count(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    const struct loader_state *state = argument;
    size_t found = 0;
    for (size_t i = 0; i < state->count; i++)
        if (state->words[i] == module->dlpi_adds && found++ < COUNT_OF(loads.words))
            loads.words[found - 1] = &state->words[i];
    loads.word_count = found <= COUNT_OF(loads.words) ? found : 0;
    return 1;
}

static void watch_loads(void)
{
    void *state = exports_find("_rtld_global"), *symbol = NULL;
    Dl_info module;
    if (!loads.word_count && state && dladdr1(state, &module, &symbol, RTLD_DL_SYMENT) && symbol)
        dl_iterate_phdr(
            find_load_count,
            &(struct loader_state){state, ((ElfW(Sym) *)symbol)->st_size / sizeof(uint64_t)});
}

/* If the count was not found, nothing is ever remembered, which is slow but right. */
static void notice_loads(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < loads.word_count; i++)
        sum += *loads.words[i];
    if (sum && sum == loads.sum)
        return;
    native_stack_before_unload();
    native_stack_after_unload();
    loads.sum = sum;
}

void gate_open(void)
{
    watch_loads();
    is_open = true;
}

void gate_close(void)
{
    is_open = false;
}

bool gate_is_open(void)
{
    return is_open;
}

bool gate_is_empty(void)
{
    return inside <= 0;
}

bool gate_enter(void)
{
    if (!is_open)
        return false;
    inside++;
    if (!is_open) {
        inside--;
        return false;
    }
    notice_loads();
    return true;
}

void gate_leave(void)
{
    inside--;
}
