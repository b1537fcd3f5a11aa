/* Where CPython keeps the fields that the tracer reads. Up to 3.12 a table gives them. Later
 * versions publish them, so a version that is newer than the tracer works too. */
#ifndef CMT_PYTHON_LAYOUT_H
#define CMT_PYTHON_LAYOUT_H

#include <stdbool.h>

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

/* Byte offsets. One that a version does not have or need is 0. */
struct python_layout {
    int minor;
    int header;       /* the size of what every object begins with; its last word is the type */
    int state_frame;  /* in the thread's state */
    int cframe_frame; /* in the C frame that state_frame leads to, or -1 if it leads to the frame */
    int previous, code, instruction, locals; /* in a frame */
    int owner;                               /* in a frame, from 3.11 */
    int offset_unit;                 /* up to 3.10, where the instruction is a number of these */
    int file, name;                  /* in a code object */
    int first_traceable, bytecode;   /* in a code object, in 3.11 and 3.12 */
    int first_line;                  /* in a code object, from 3.13 */
    int local_names, argument_count; /* in a code object */
    bool is_free_threaded;
    bool shows_dying_frames; /* In 3.11.0, a frame is on its stack while its locals are freed. */
};

extern __attribute__((visibility("hidden"))) struct python_layout python_layout;

/* Sets python_layout for the loaded interpreter, whose Py_GetVersion is given. If it cannot, it
 * returns the reason, as the rest of a sentence that begins with the version. */
const char *python_layout_learn(const char *version);

static inline void *python_type_of(const void *value)
{
    return FIELD(void *, value, python_layout.header - (int)sizeof(void *));
}

#endif
