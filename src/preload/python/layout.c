#include "preload/python/layout.h"

#include "common/text.h"
#include "common/util.h"
#include "preload/system/exports.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct python_layout python_layout;

/* clang-format off */
static const struct python_layout unpublished[] = {
    { 9, 16, 24, -1, 24, 32, 104, 360,  0, 1, 104, 112,   0,   0, 0, 72, 16, false, false},
    {10, 16, 24, -1, 24, 32,  96, 352,  0, 2, 104, 112,   0,   0, 0, 72, 16, false, false},
    {11, 16, 56,  8, 48, 32,  56,  72, 69, 0, 112, 120, 168, 184, 0, 96, 56, false, false},
    {12, 16, 56,  0,  8,  0,  56,  72, 70, 0, 112, 120, 176, 192, 0, 96, 52, false, false},
};
/* clang-format on */

enum {
    WORD = 8,
    MOST_WORDS = 256,
    LARGEST_OBJECT = 1024,
};

/* _Py_DebugOffsets, with which _PyRuntime begins. It has a section for each of the interpreter's
 * structures: the size, and then the offsets of some fields. Every version so far has added
 * sections and has added fields to their ends, so each is found by what its numbers must be. */
struct debug_offsets {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t words[MOST_WORDS];
};

struct thread_section {
    uint64_t size, previous, next, interpreter, current_frame;
};

struct frame_section {
    uint64_t size, previous, code, instruction, locals, owner;
};

struct code_section {
    uint64_t size, file, name, qualified_name, line_table, first_line, argument_count, local_names;
};

struct object_section {
    uint64_t size, type;
};

static bool is_thread_section(const void *words)
{
    const struct thread_section *thread = words;
    return thread->previous == 0 && thread->next == WORD && thread->interpreter == 2UL * WORD &&
           thread->current_frame > thread->interpreter && thread->current_frame < thread->size;
}

/* A frame ends with the first of its locals. */
static bool is_frame_section(const void *words)
{
    const struct frame_section *frame = words;
    uint64_t last_pointer = MAX(frame->previous, MAX(frame->code, frame->instruction));
    return frame->size < LARGEST_OBJECT && frame->locals + WORD == frame->size &&
           last_pointer < frame->owner && frame->owner < frame->locals &&
           (frame->previous | frame->code | frame->instruction) % WORD == 0;
}

static bool is_code_section(const void *words)
{
    const struct code_section *code = words;
    return code->size < LARGEST_OBJECT && code->name == code->file + WORD &&
           code->qualified_name == code->name + WORD && code->qualified_name < code->size &&
           code->first_line < code->size && code->argument_count < code->size &&
           code->local_names < code->size;
}

/* The type of types is its own type, which proves the offset. */
static bool is_object_section(const void *words)
{
    const struct object_section *object = words;
    const void *type = exports_find("PyType_Type");
    return type && object->size <= 8UL * WORD && object->type + WORD == object->size &&
           FIELD(void *, type, object->type) == type;
}

/* The first section from *next on that fits, or null. */
static const void *find_section(const struct debug_offsets *offsets, size_t *next, size_t size,
                                bool (*fits)(const void *))
{
    for (; *next + size / WORD <= MOST_WORDS; ++*next)
        if (fits(&offsets->words[*next])) {
            *next += size / WORD;
            return &offsets->words[*next - size / WORD];
        }
    return NULL;
}

static const char *learn_published(int minor)
{
    const struct debug_offsets *offsets = exports_find("_PyRuntime");
    if (!offsets || memcmp(offsets->cookie, "xdebugpy", sizeof offsets->cookie) != 0)
        return "does not publish its layout";
    size_t next = 0;
    const struct thread_section *thread =
        find_section(offsets, &next, sizeof *thread, is_thread_section);
    const struct frame_section *frame =
        find_section(offsets, &next, sizeof *frame, is_frame_section);
    const struct code_section *code = find_section(offsets, &next, sizeof *code, is_code_section);
    const struct object_section *object =
        find_section(offsets, &next, sizeof *object, is_object_section);
    if (!thread || !frame || !code || !object)
        return "publishes its layout in a form that this version of cumemtrace does not know";
    python_layout = (struct python_layout){
        .minor = minor,
        .header = (int)object->size,
        .state_frame = (int)thread->current_frame,
        .cframe_frame = -1,
        .previous = (int)frame->previous,
        .code = (int)frame->code,
        .instruction = (int)frame->instruction,
        .locals = (int)frame->locals,
        .owner = (int)frame->owner,
        .file = (int)code->file,
        .name = (int)code->name,
        .first_line = (int)code->first_line,
        .local_names = (int)code->local_names,
        .argument_count = (int)code->argument_count,
        .is_free_threaded = offsets->is_free_threaded,
    };
    return NULL;
}

const char *python_layout_learn(const char *version)
{
    int minor = strncmp(version, "3.", 2) == 0 ? (int)strtol(version + 2, NULL, 10) : 0;
    if (minor < unpublished[0].minor)
        return "is not CPython 3.9 or later";
    size_t row = (size_t)(minor - unpublished[0].minor);
    if (row >= COUNT_OF(unpublished))
        return learn_published(minor);
    if (exports_find("PyModule_Create2TraceRefs"))
        return "is a build that traces references";
    python_layout = unpublished[row];
    python_layout.shows_dying_frames = starts_with(version, "3.11.0");
    return NULL;
}
