/* --mark-nvtx: the end of an NVTX range whose name matches is a mark. */
/* Each library that uses NVTX has a table of functions of its own, and lets the tool fill it in.
 * The types and numbers here are those of NVTX's binary interface, versions 2 and 3. */

#include "common/text.h"
#include "common/util.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "recording/mark_windows.h"

#include <cumemtrace.h>

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define TOOL_VARIABLE "NVTX_INJECTION64_PATH"

enum {
    EXPORT_CALLBACKS = 1,
    MODULE_CORE = 1,
    MODULE_DOMAINS = 5,
    MESSAGE_NARROW = 1,
    MESSAGE_WIDE = 2,
    MESSAGE_REGISTERED = 3,
    NO_DEPTH = -2, /* what push and pop return with no tool */
};

enum {
    MOST_LABELS = 256,
    MOST_OPEN = 8, /* matching ranges, nested in one thread */
    WIDE_NAME = 256,
};

struct attributes {
    uint16_t version, size;
    uint32_t category, color_type, color, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    union {
        const char *narrow;
        const wchar_t *wide;
        uintptr_t registered;
    } message;
};

typedef void (*function)(void);

struct callbacks {
    size_t size;
    int (*get_table)(int module, function ***table, unsigned *size);
};

struct open_range {
    uintptr_t domain;
    uint32_t label;
    uint32_t nested; /* other ranges of its domain that are open inside it */
};

static const struct option_list *wanted;
/* The series of ranges that matched. A label is a place here, from 1; 0 is no match. Entries are
 * set once, with no lock. */
static char *labels[MOST_LABELS + 1];
static __thread struct open_range open_ranges[MOST_OPEN];
static __thread uint32_t open_count;

static bool claim(uint32_t label, const char *name)
{
    char *found = __atomic_load_n(&labels[label], __ATOMIC_ACQUIRE);
    if (found)
        return strcmp(found, name) == 0;
    int saved_errno = errno;
    char *copy = strdup(name);
    errno = saved_errno;
    if (!copy || __atomic_compare_exchange_n(&labels[label], &found, copy, false, __ATOMIC_ACQ_REL,
                                             __ATOMIC_ACQUIRE))
        return copy != NULL;
    free(copy);
    return strcmp(found, name) == 0;
}

static uint32_t label_of(const char *range)
{
    size_t i = 0;
    while (i < wanted->count && !pattern_matches(wanted->items[i], range))
        i++;
    if (i == wanted->count)
        return 0;
    char name[REC_SERIES_NAME];
    series_name_of(range, name);
    for (uint32_t label = 1; label < MOST_LABELS; label++)
        if (claim(label, name))
            return label;
    return claim(MOST_LABELS, "range") ? MOST_LABELS : 0;
}

/* To UTF-8, whatever the locale. */
static void narrow(const wchar_t *wide, char text[WIDE_NAME])
{
    size_t length = 0;
    for (; wide && *wide && length + 4 < WIDE_NAME; wide++) {
        uint32_t point = (uint32_t)*wide & 0x1FFFFF;
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        text[length++] = (char)((more ? 0xFF80U >> more : 0) | point >> 6 * more);
        while (more-- > 0)
            text[length++] = (char)(0x80 | (point >> 6 * more & 0x3F));
    }
    text[length] = '\0';
}

static uint32_t label_of_wide(const wchar_t *range)
{
    char text[WIDE_NAME];
    narrow(range, text);
    return label_of(text);
}

static uint32_t label_of_event(const struct attributes *event)
{
    if (!event)
        return 0;
    switch (event->message_type) {
    case MESSAGE_NARROW:
        return label_of(event->message.narrow);
    case MESSAGE_WIDE:
        return label_of_wide(event->message.wide);
    case MESSAGE_REGISTERED:
        return event->message.registered ? (uint32_t)(event->message.registered - 1) : 0;
    default:
        return 0;
    }
}

/* A range's id is its label. */
static void end(uint64_t label)
{
    const char *name =
        label <= MOST_LABELS ? __atomic_load_n(&labels[label], __ATOMIC_ACQUIRE) : NULL;
    if (name)
        cumemtrace_mark(name);
}

static struct open_range *innermost(uintptr_t domain)
{
    for (uint32_t i = open_count; i-- > 0;)
        if (open_ranges[i].domain == domain)
            return &open_ranges[i];
    return NULL;
}

static int push(uintptr_t domain, uint32_t label)
{
    struct open_range *outer = innermost(domain);
    if (label && open_count < MOST_OPEN)
        open_ranges[open_count++] = (struct open_range){domain, label, 0};
    else if (outer)
        outer->nested++;
    return NO_DEPTH;
}

static int pop_in(uintptr_t domain)
{
    struct open_range *range = innermost(domain);
    if (range && range->nested > 0) {
        range->nested--;
    } else if (range) {
        end(range->label);
        open_count--;
        memmove(range, range + 1, (size_t)(open_ranges + open_count - range) * sizeof *range);
    }
    return NO_DEPTH;
}

/* A domain's handle is a hash of its name, so that equal names are one domain. */
static uintptr_t create_domain(const char *name)
{
    uintptr_t hash = 0;
    for (; name && *name; name++)
        hash = hash * 1000003 + (unsigned char)*name;
    return hash << 1 | 1;
}

static uintptr_t create_wide_domain(const wchar_t *name)
{
    char text[WIDE_NAME];
    narrow(name, text);
    return create_domain(text);
}

#define IGNORED __attribute__((unused))

/* clang-format off */
static uint64_t start_event(const struct attributes *event) { return label_of_event(event); }
static uint64_t start_narrow(const char *name) { return label_of(name); }
static uint64_t start_wide(const wchar_t *name) { return label_of_wide(name); }
static int push_event(const struct attributes *event) { return push(0, label_of_event(event)); }
static int push_narrow(const char *name) { return push(0, label_of(name)); }
static int push_wide(const wchar_t *name) { return push(0, label_of_wide(name)); }
static int pop(void) { return pop_in(0); }
/* clang-format on */

static uint64_t start_in(uintptr_t domain IGNORED, const struct attributes *event)
{
    return label_of_event(event);
}

static void end_in(uintptr_t domain IGNORED, uint64_t range)
{
    end(range);
}

static int push_in(uintptr_t domain, const struct attributes *event)
{
    return push(domain, label_of_event(event));
}

/* A string's handle is its label plus 1, since null would mean failure. */
static uintptr_t register_narrow(uintptr_t domain IGNORED, const char *name)
{
    return label_of(name) + 1;
}

static uintptr_t register_wide(uintptr_t domain IGNORED, const wchar_t *name)
{
    return label_of_wide(name) + 1;
}

static const struct hook {
    int module;
    unsigned slot;
    function function;
} hooks[] = {
    {MODULE_CORE, 4, (function)start_event},
    {MODULE_CORE, 5, (function)start_narrow},
    {MODULE_CORE, 6, (function)start_wide},
    {MODULE_CORE, 7, (function)end},
    {MODULE_CORE, 8, (function)push_event},
    {MODULE_CORE, 9, (function)push_narrow},
    {MODULE_CORE, 10, (function)push_wide},
    {MODULE_CORE, 11, (function)pop},
    {MODULE_DOMAINS, 2, (function)start_in},
    {MODULE_DOMAINS, 3, (function)end_in},
    {MODULE_DOMAINS, 4, (function)push_in},
    {MODULE_DOMAINS, 5, (function)pop_in},
    {MODULE_DOMAINS, 10, (function)register_narrow},
    {MODULE_DOMAINS, 11, (function)register_wide},
    {MODULE_DOMAINS, 12, (function)create_domain},
    {MODULE_DOMAINS, 13, (function)create_wide_domain},
};

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(const void *(*get)(uint32_t))
{
    const struct callbacks *callbacks = wanted ? get(EXPORT_CALLBACKS) : NULL;
    if (!callbacks || callbacks->size < sizeof *callbacks)
        return 0;
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        function **table = NULL;
        unsigned size = 0;
        if (callbacks->get_table(hooks[i].module, &table, &size) && hooks[i].slot < size &&
            table[hooks[i].slot])
            *table[hooks[i].slot] = hooks[i].function;
    }
    return 1;
}

static bool has_other_tool;

/* Names the tracer as NVTX's tool if there are patterns. Another tool is left alone. */
static void become_nvtx_tool(void)
{
    Dl_info self;
    if (!settings_were_given() || settings()->options.mark_nvtx.count == 0 ||
        !dladdr((void *)hooks, &self))
        return;
    const char *tool = getenv(TOOL_VARIABLE);
    has_other_tool = tool && *tool && strcmp(base_name(tool), base_name(self.dli_fname)) != 0;
    if (has_other_tool)
        return;
    wanted = &settings()->options.mark_nvtx;
    has_other_tool = setenv(TOOL_VARIABLE, self.dli_fname, 1) != 0;
}
ON_EVENT(PROCESS_LOADED, become_nvtx_tool);

static void note_other_tool(void)
{
    if (has_other_tool)
        ledger_note(tracer.ledger, NOTE_REMARK,
                    "--mark-nvtx has no effect: NVTX_INJECTION64_PATH names another tool");
}
ON_EVENT(TRACER_STARTED, note_other_tool);
