/* dl_iterate_phdr would give the count under a lock which a forked child may inherit, so it is read
 * in place. It is found by its value, and a word that only happens to be equal does no harm. */
#include "preload/stack/load_count.h"

#include "common/util.h"
#include "preload/system/exports.h"

#include <dlfcn.h>
#include <link.h>

static struct {
    const volatile uint64_t *words[8];
    size_t word_count;
} loads;

struct loader_state {
    const uint64_t *words;
    size_t count;
};

static int find_words(struct dl_phdr_info *module, size_t size, void *argument)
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

void load_count_find(void)
{
    void *state = exports_find("_rtld_global"), *symbol = NULL;
    Dl_info module;
    if (!loads.word_count && state && dladdr1(state, &module, &symbol, RTLD_DL_SYMENT) && symbol)
        dl_iterate_phdr(find_words, &(struct loader_state){state, ((ElfW(Sym) *)symbol)->st_size /
                                                                      sizeof(uint64_t)});
}

uint64_t load_count(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < loads.word_count; i++)
        sum += *loads.words[i];
    return sum;
}
