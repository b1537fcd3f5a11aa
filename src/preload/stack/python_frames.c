#include "preload/stack/python_frames.h"

#include "common/text.h"
#include "common/util.h"
#include "preload/exports.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Byte offsets that differ between versions. */
struct layout {
    int minor;
    int state_frame;  /* in the thread's state */
    int cframe_frame; /* in the C frame that state_frame leads to, or -1 if it leads to the frame */
    int previous, code, instruction; /* in a frame */
    int owner;                       /* in a frame, from 3.11 */
    int offset_unit;                 /* up to 3.10, where the instruction is a number of these */
    int file, name;                  /* in a code object */
    int first_traceable, bytecode;   /* in a code object, from 3.11 */
    int ascii_text;                  /* in a string */
    int other_text;
};

/* clang-format off */
static const struct layout layouts[] = {
    { 9, 24, -1, 24, 32, 104,  0, 1, 104, 112,   0,   0, 48, 72},
    {10, 24, -1, 24, 32,  96,  0, 2, 104, 112,   0,   0, 48, 72},
    {11, 56,  8, 48, 32,  56, 69, 0, 112, 120, 168, 184, 48, 72},
    {12, 56,  0,  8,  0,  56, 70, 0, 112, 120, 176, 192, 40, 56},
    {13, 72, -1,  8,  0,  56, 70, 0, 112, 120, 184, 200, 40, 56},
    {14, 72, -1,  8,  0,  56, 74, 0, 112, 120, 192, 208, 40, 56},
};
/* clang-format on */

/* What all those versions share. */
enum {
    OBJECT_TYPE = 8,
    TYPE_DESTRUCTOR = 48,
    STRING_LENGTH = 16,
    STRING_STATE = 32,
    STRING_COMPACT = 1 << 5,
    STRING_ASCII = 1 << 6,
    OWNER_GENERATOR = 1,
    OWNER_INTERPRETER = 3, /* this and higher owners mark frames that run no Python code */
    REFERENCE_TAGS = 3,
    CODE_UNIT = 2,
    ERA_SLOTS = 4096,
    /* At most. Beside a place there may be a frame that has not begun, or the one that calls an
     * __init__. */
    FRAMES_PER_PLACE = 3,
};

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

typedef void destructor(void *object);

static struct {
    const struct layout *layout;
    int (*is_initialized)(void);
    void *(*thread_state)(void);
    int (*line_of)(const void *code, int offset);
    char *code_type;
    destructor *destroy_code;
} python;

/* How many code objects have died at the addresses that share a slot. A new code object often gets
 * a dead one's address, and so do its strings, so nothing in it could tell the two apart. */
static _Atomic uint32_t eras[ERA_SLOTS];

static _Atomic uint32_t *era_of(const void *code)
{
    return &eras[((uintptr_t)code >> 4) % ERA_SLOTS];
}

static void destroy_code_and_count(void *code)
{
    atomic_fetch_add_explicit(era_of(code), 1, memory_order_relaxed);
    python.destroy_code(code);
}

static void watch_code_objects(char *code_type)
{
    destructor **slot = (destructor **)(code_type + TYPE_DESTRUCTOR);
    /* Watched already, though perhaps under another tool's wrapper. */
    if (code_type == python.code_type && *slot != python.destroy_code)
        return;
    for (size_t i = 0; python.code_type && i < ERA_SLOTS; i++)
        eras[i]++;
    python.code_type = code_type;
    python.destroy_code = *slot;
    __atomic_store_n(slot, destroy_code_and_count, __ATOMIC_RELEASE);
}

static const struct layout *layout_of(const char *version)
{
    if (strncmp(version, "3.", 2) != 0)
        return NULL;
    long minor = strtol(version + 2, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}

/* Builds whose objects have a larger header. */
static const char *unusual_build(void)
{
    if (exports_find("_Py_DecRefShared"))
        return "a free-threaded build";
    if (exports_find("PyModule_Create2TraceRefs"))
        return "a build that traces references";
    return NULL;
}

static bool bind(const struct layout *layout)
{
    void *is_initialized = exports_find("Py_IsInitialized");
    void *thread_state = exports_find("PyGILState_GetThisThreadState");
    void *line_of = exports_find("PyCode_Addr2Line");
    char *code_type = exports_find("PyCode_Type");
    if (!is_initialized || !thread_state || !line_of || !code_type)
        return false;
    python.layout = layout;
    python.is_initialized = is_initialized;
    python.thread_state = thread_state;
    python.line_of = line_of;
    watch_code_objects(code_type);
    return true;
}

enum interpreter python_frames_attach(char *why, size_t size)
{
    const char *(*get_version)(void) = exports_find("Py_GetVersion");
    if (!get_version) {
        snprintf(why, size, "PyPy is not CPython");
        return exports_find("PyPy_GetVersion") ? INTERPRETER_UNKNOWN : INTERPRETER_NONE;
    }
    const char *version = get_version();
    const struct layout *layout = layout_of(version);
    const char *problem = layout ? unusual_build() : "not one of CPython 3.9 to 3.14";
    if (!problem && bind(layout))
        return INTERPRETER_KNOWN;
    snprintf(why, size, "Python %.*s is %s", (int)strcspn(version, " "), version,
             problem ? problem : "built without its C API");
    return INTERPRETER_UNKNOWN;
}

EVERY_CALL const void *python_frames_top(void)
{
    /* An interpreter that finalizes says it is not initialized, and then frees threads' states. */
    const void *state = python.is_initialized() ? python.thread_state() : NULL;
    if (!state)
        return NULL;
    const struct layout *layout = python.layout;
    const void *frame = FIELD(void *, state, layout->state_frame);
    return frame && layout->cframe_frame >= 0 ? FIELD(void *, frame, layout->cframe_frame) : frame;
}

static unsigned owner_of(const struct layout *layout, const void *frame)
{
    return layout->owner ? FIELD(uint8_t, frame, layout->owner) : 0;
}

static const char *code_of(const struct layout *layout, const void *frame)
{
    return (const char *)(FIELD(uintptr_t, frame, layout->code) & ~(uintptr_t)REFERENCE_TAGS);
}

/* False for the frames that Python's own tracebacks leave out. */
static bool read_place(const struct layout *layout, const void *frame, struct python_place *place)
{
    unsigned owner = owner_of(layout, frame);
    const char *code = owner < OWNER_INTERPRETER ? code_of(layout, frame) : NULL;
    if (!code || FIELD(char *, code, OBJECT_TYPE) != python.code_type)
        return false;
    int32_t offset;
    if (layout->offset_unit) {
        offset = FIELD(int, frame, layout->instruction) * layout->offset_unit;
    } else {
        offset = (int32_t)(FIELD(char *, frame, layout->instruction) - (code + layout->bytecode));
        if (owner != OWNER_GENERATOR &&
            offset < FIELD(int, code, layout->first_traceable) * CODE_UNIT)
            return false;
    }
    *place = (struct python_place){code, offset,
                                   atomic_load_explicit(era_of(code), memory_order_relaxed)};
    return true;
}

bool python_frames_read(const void **frame, struct python_place *place)
{
    bool is_found = false;
    for (; *frame && !is_found; *frame = FIELD(void *, *frame, python.layout->previous))
        is_found = read_place(python.layout, *frame, place);
    return is_found;
}

EVERY_CALL struct fingerprint python_frames_mix(struct fingerprint print, const void *frame,
                                                uint32_t count)
{
    const struct layout layout = *python.layout;
    for (count *= FRAMES_PER_PLACE; frame && count; frame = FIELD(void *, frame, layout.previous)) {
        unsigned owner = owner_of(&layout, frame);
        if (owner >= OWNER_INTERPRETER)
            continue;
        const char *code = code_of(&layout, frame);
        uint64_t era = atomic_load_explicit(era_of(code), memory_order_relaxed);
        /* Where the instruction is a pointer into the code object, its low half tells. */
        print = fingerprint_mix(print, (uintptr_t)code | owner,
                                era << 32 | FIELD(uint32_t, frame, layout.instruction));
        count--;
    }
    return print;
}

uint32_t python_place_line(const struct python_place *place)
{
    int line = python.line_of(place->code, place->offset);
    return line > 0 ? (uint32_t)line : 0;
}

static size_t encode_character(uint32_t character, char bytes[4])
{
    /* Python stands these lone surrogates in for the bytes of a file name that are not text. */
    if (character < 0xdc80 || character > 0xdcff)
        return put_utf8(bytes, character);
    bytes[0] = (char)character;
    return 1;
}

static void copy_string(const char *string, char *text, size_t size)
{
    unsigned state = FIELD(unsigned, string, STRING_STATE);
    unsigned width = state >> 2 & 7;
    const char *data = string + python.layout->other_text;
    if (!(state & STRING_COMPACT))
        data = FIELD(char *, data, 0);
    else if (state & STRING_ASCII)
        data = string + python.layout->ascii_text;

    size_t length = data ? FIELD(size_t, string, STRING_LENGTH) : 0, used = 0;
    for (size_t i = 0; i < length; i++, data += width) {
        uint32_t character = width == 1   ? FIELD(uint8_t, data, 0)
                             : width == 2 ? FIELD(uint16_t, data, 0)
                                          : FIELD(uint32_t, data, 0);
        char bytes[4];
        size_t count = encode_character(character, bytes);
        if (used + count >= size)
            break;
        memcpy(text + used, bytes, count);
        used += count;
    }
    text[used] = '\0';
}

void python_place_file(const struct python_place *place, char *text, size_t size)
{
    copy_string(FIELD(char *, place->code, python.layout->file), text, size);
}

void python_place_function(const struct python_place *place, char *text, size_t size)
{
    copy_string(FIELD(char *, place->code, python.layout->name), text, size);
}
