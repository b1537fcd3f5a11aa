#include "preload/python/frames.h"

#include "common/text.h"
#include "common/util.h"
#include "preload/python/layout.h"
#include "preload/system/exports.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* What all versions share. */
enum {
    TYPE_DESTRUCTOR = 32, /* after the object's header */
    OWNER_GENERATOR = 1,
    OWNER_INTERPRETER = 3, /* this and higher owners mark frames that run no Python code */
    REFERENCE_TAGS = 3,
    CODE_UNIT = 2,
    ERA_SLOTS = 4096,
    /* At most. Beside a place there may be a frame that has not begun, or the one that calls an
     * __init__. */
    FRAMES_PER_PLACE = 3,
};

typedef void destructor(void *object);

static struct {
    int (*is_initialized)(void);
    void *(*thread_state)(void);
    int (*line_of)(const void *code, int offset);
    int (*offset_of)(const void *frame); /* from 3.12 */
    ptrdiff_t (*length_of)(const void *string);
    uint32_t (*character_at)(const void *string, ptrdiff_t index);
    char *code_type;
    destructor *destroy_code;
} python;

static _Atomic bool is_readable;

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
    destructor **slot = (destructor **)(code_type + python_layout.header + TYPE_DESTRUCTOR);
    /* Watched already, though perhaps under another tool's wrapper. */
    if (code_type == python.code_type && *slot != python.destroy_code)
        return;
    for (size_t i = 0; python.code_type && i < ERA_SLOTS; i++)
        eras[i]++;
    python.code_type = code_type;
    python.destroy_code = *slot;
    __atomic_store_n(slot, destroy_code_and_count, __ATOMIC_RELEASE);
}

static bool find_functions(void)
{
    __typeof__(python) found = python;
    char *code_type = exports_find("PyCode_Type");
    found.offset_of = exports_find("PyUnstable_InterpreterFrame_GetLasti");
    if (!code_type || !(found.is_initialized = exports_find("Py_IsInitialized")) ||
        !(found.thread_state = exports_find("PyGILState_GetThisThreadState")) ||
        !(found.line_of = exports_find("PyCode_Addr2Line")) ||
        !(found.length_of = exports_find("PyUnicode_GetLength")) ||
        !(found.character_at = exports_find("PyUnicode_ReadChar")) ||
        (!found.offset_of && python_layout.minor >= 12))
        return false;
    python = found;
    watch_code_objects(code_type);
    return true;
}

enum interpreter python_frames_attach(char *why, size_t size)
{
    const char *(*get_version)(void) = exports_find("Py_GetVersion");
    if (!get_version) {
        is_readable = false;
        snprintf(why, size, "PyPy is not CPython");
        return exports_find("PyPy_GetVersion") ? INTERPRETER_UNKNOWN : INTERPRETER_NONE;
    }
    const char *version = get_version();
    const char *problem = python_layout_learn(version);
    is_readable = !problem && find_functions();
    if (is_readable)
        return INTERPRETER_KNOWN;
    snprintf(why, size, "Python %.*s %s", (int)strcspn(version, " "), version,
             problem ? problem : "is built without its C API");
    return INTERPRETER_UNKNOWN;
}

bool python_frames_are_readable(void)
{
    return is_readable;
}

EVERY_CALL const void *python_frames_top_of(const void *thread_state)
{
    const void *frame = FIELD(void *, thread_state, python_layout.state_frame);
    int inner = python_layout.cframe_frame;
    return frame && inner >= 0 ? FIELD(void *, frame, inner) : frame;
}

EVERY_CALL const void *python_frames_top(void)
{
    /* An interpreter that finalizes says it is not initialized, and then frees threads' states. */
    const void *state = python.is_initialized() ? python.thread_state() : NULL;
    return state ? python_frames_top_of(state) : NULL;
}

static unsigned owner_of(const struct python_layout *layout, const void *frame)
{
    return USUALLY(layout->owner) ? FIELD(uint8_t, frame, layout->owner) : 0;
}

static const char *code_of(const struct python_layout *layout, const void *frame)
{
    return (const char *)(FIELD(uintptr_t, frame, layout->code) & ~(uintptr_t)REFERENCE_TAGS);
}

static int32_t offset_in(const struct python_layout *layout, const void *frame, const char *code)
{
    if (layout->offset_unit)
        return FIELD(int, frame, layout->instruction) * layout->offset_unit;
    /* In a free-threaded build, each thread runs a copy of the bytecode that only Python finds. */
    if (python.offset_of)
        return python.offset_of(frame);
    return (int32_t)(FIELD(char *, frame, layout->instruction) - (code + layout->bytecode));
}

/* False for the frames that Python's own tracebacks leave out. */
static bool read_place(const struct python_layout *layout, const void *frame,
                       struct python_place *place)
{
    unsigned owner = owner_of(layout, frame);
    const char *code = owner < OWNER_INTERPRETER ? code_of(layout, frame) : NULL;
    if (!code || python_type_of(code) != python.code_type)
        return false;
    int32_t offset = offset_in(layout, frame, code);
    if (layout->first_traceable && owner != OWNER_GENERATOR &&
        offset < FIELD(int, code, layout->first_traceable) * CODE_UNIT)
        return false;
    /* The interpreter's own code, such as that which calls an __init__, is on no line. */
    if (layout->first_line && !FIELD(int, code, layout->first_line))
        return false;
    *place = (struct python_place){code, offset,
                                   atomic_load_explicit(era_of(code), memory_order_relaxed), frame};
    return true;
}

bool python_frames_read(const void **frame, struct python_place *place)
{
    bool is_found = false;
    for (; *frame && !is_found; *frame = FIELD(void *, *frame, python_layout.previous))
        is_found = read_place(&python_layout, *frame, place);
    return is_found;
}

EVERY_CALL struct fingerprint python_frames_mix(struct fingerprint print, const void *frame,
                                                uint32_t count, uint32_t *progress)
{
    const struct python_layout layout = python_layout;
    uint32_t sum = 0;
    for (count *= FRAMES_PER_PLACE; frame && count; frame = FIELD(void *, frame, layout.previous)) {
        unsigned owner = owner_of(&layout, frame);
        if (RARELY(owner >= OWNER_INTERPRETER))
            continue;
        const char *code = code_of(&layout, frame);
        uint64_t era = atomic_load_explicit(era_of(code), memory_order_relaxed);
        /* Where the instruction is a pointer into the code object, its low half tells. */
        uint32_t instruction = FIELD(uint32_t, frame, layout.instruction);
        print = fingerprint_mix(print, (uintptr_t)code | owner, era << 32 | instruction);
        sum += instruction;
        count--;
    }
    *progress = sum;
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

void python_string_copy(const void *string, char *text, size_t size)
{
    size_t used = 0;
    for (ptrdiff_t i = 0, length = python.length_of(string); i < length; i++) {
        char bytes[4];
        size_t count = encode_character(python.character_at(string, i), bytes);
        if (used + count >= size)
            break;
        memcpy(text + used, bytes, count);
        used += count;
    }
    text[used] = '\0';
}

void python_place_file(const struct python_place *place, char *text, size_t size)
{
    python_string_copy(FIELD(char *, place->code, python_layout.file), text, size);
}

void python_place_function(const struct python_place *place, char *text, size_t size)
{
    python_string_copy(FIELD(char *, place->code, python_layout.name), text, size);
}
