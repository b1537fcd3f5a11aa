#include "preload/entry/versions.h"

#include "common/text.h"
#include "preload/driver/driver.h"
#include "preload/system/dynamic_section.h"

#include <stdio.h>
#include <string.h>

enum {
    NEWEST_KNOWN_CUDA = 13050,
    /* CUDA 3.2 gave a _v2 to every function that takes a size or an address. */
    WIDE_SIZES_SINCE = 3020,
    PER_THREAD_STREAM = 2, /* CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM */
    LONGEST_SYMBOL = 96,
};

/* The CUDA versions from which a hooked name means its _v2, _v3 and _v4, unless that is CUDA 3.2.
 */
static const struct {
    const char *name;
    int since[3];
} later_versions[] = {
    {"cuCtxCreate", {3020, 11040, 12050}}, {"cuCtxDestroy", {4000}},
    {"cuCtxSynchronize", {13000}},         {"cuDevicePrimaryCtxRelease", {11000}},
    {"cuDevicePrimaryCtxReset", {11000}},  {"cuEventDestroy", {4000}},
    {"cuGetProcAddress", {12000}},         {"cuGraphAddNode", {12030, 13040}},
    {"cuGraphExecUpdate", {12000}},        {"cuGraphInstantiate", {11000}},
    {"cuIpcOpenMemHandle", {11000}},       {"cuMemHostRegister", {6050}},
    {"cuMemcpy3DBatchAsync", {13000}},     {"cuMemcpyBatchAsync", {13000}},
    {"cuStreamBeginCapture", {10010}},     {"cuStreamDestroy", {4000}},
};

struct symbol {
    char text[LONGEST_SYMBOL];
};

static struct symbol symbol_of(const char *name, int number, const char *suffix)
{
    struct symbol symbol;
    if (number > 1)
        snprintf(symbol.text, sizeof symbol.text, "%.64s_v%d%.8s", name, number, suffix);
    else
        snprintf(symbol.text, sizeof symbol.text, "%.64s%.8s", name, suffix);
    return symbol;
}

/* The N of the _vN that the name means in this CUDA version, or 1 if it has no suffix. */
static int number_in_cuda(const char *name, int version)
{
    for (size_t row = 0; row < COUNT_OF(later_versions); row++) {
        if (strcmp(later_versions[row].name, name) != 0)
            continue;
        int number = 1;
        for (size_t i = 0; i < COUNT_OF(later_versions[row].since); i++)
            number += later_versions[row].since[i] && later_versions[row].since[i] <= version;
        return number;
    }
    return version >= WIDE_SIZES_SINCE && hook_named(symbol_of(name, 2, "").text) ? 2 : 1;
}

static struct hook *hook_in_cuda(const char *name, int version, uint64_t flags)
{
    int number = number_in_cuda(name, version);
    struct hook *hook = NULL;
    if (flags & PER_THREAD_STREAM)
        hook = hook_named(symbol_of(name, number, "_ptsz").text)
                   ?: hook_named(symbol_of(name, number, "_ptds").text);
    return hook ?: hook_named(symbol_of(name, number, "").text);
}

void *versions_ask_driver(const char *name, int version, uint64_t flags)
{
    void *function = NULL;
    if (DRIVER(cuGetProcAddress_v2, (const char *, void **, int, uint64_t, int *), name, &function,
               version, flags, NULL) == CUDA_ERROR_NOT_SUPPORTED)
        DRIVER(cuGetProcAddress, (const char *, void **, int, uint64_t), name, &function, version,
               flags);
    return function;
}

static void note_unknown(const struct hook *older, const char *what)
{
    /* The quarantine's hooks record nothing. */
    if (older->flags & HOOK_QUARANTINE || !tracer_start_for_cuda())
        return;
    char sentence[256];
    snprintf(sentence, sizeof sentence,
             "the program asked the driver for %s, which is newer than the functions that "
             "cumemtrace knows (CUDA %d.%d), so those calls are not traced; upgrade cumemtrace",
             what, NEWEST_KNOWN_CUDA / 1000, NEWEST_KNOWN_CUDA % 1000 / 10);
    ledger_note(tracer.ledger, NOTE_UNSEEN, sentence);
}

/* An ordinary driver hands out the functions that it exports, so the address tells which one is
 * meant. Behind a loader, as on WSL 2, the addresses differ, and the version has to tell. */
struct hook *versions_identify(const char *name, int version, uint64_t flags)
{
    if (!hook_has_prefix(name))
        return NULL;
    void *function = versions_ask_driver(name, version, flags);
    struct hook *hook = function ? hook_at(name, function) : NULL;
    if (hook)
        return hook;
    hook = hook_in_cuda(name, MIN(version, NEWEST_KNOWN_CUDA), flags);
    if (!hook || version <= NEWEST_KNOWN_CUDA ||
        (function && function == versions_ask_driver(name, NEWEST_KNOWN_CUDA, flags)))
        return hook;
    char what[2 * LONGEST_SYMBOL];
    snprintf(what, sizeof what, "the %.64s of CUDA %d.%d", name, version / 1000,
             version % 1000 / 10);
    note_unknown(hook, what);
    return NULL;
}

static struct symbol name_in(const char *symbol)
{
    struct symbol name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(symbol, "_"), symbol);
    return name;
}

/* Every _vN of a hooked name that the tracer knows has a hook of its own. */
static struct hook *older_hook(const char *symbol)
{
    if (!strstr(symbol, "_v") || hook_named(symbol))
        return NULL;
    return hook_in_cuda(name_in(symbol).text, NEWEST_KNOWN_CUDA, 0);
}

void versions_check_symbol(const char *symbol)
{
    const struct hook *older = older_hook(symbol);
    if (older && driver_symbol(symbol))
        note_unknown(older, symbol);
}

static int imports(struct dl_phdr_info *module, size_t size, void *symbol)
{
    (void)size;
    return !starts_with(base_name(module->dlpi_name), "libcuda.so") && dynamic_slot(module, symbol);
}

static void check_next_version(const struct hook *hook)
{
    struct symbol name = name_in(hook->symbol);
    const char *suffix = strstr(hook->symbol, "_pt") ?: "";
    struct symbol next =
        symbol_of(name.text, number_in_cuda(name.text, NEWEST_KNOWN_CUDA) + 1, suffix);
    if (driver_symbol(next.text) && dl_iterate_phdr(imports, next.text))
        note_unknown(hook, next.text);
}

void versions_check_imports(void)
{
    int version = 0;
    DRIVER(cuDriverGetVersion, (int *), &version);
    if (version > NEWEST_KNOWN_CUDA)
        hook_for_each(check_next_version);
}
