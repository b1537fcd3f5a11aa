/* CPython's frames and code objects, from version 3.9 on, read without its headers.
 *
 * The calling thread's frames hold still while it is in a hook, and they keep their code objects
 * alive, so they can be read without the GIL. Nothing here makes an object or counts a reference.
 */
#ifndef CMT_PYTHON_FRAMES_H
#define CMT_PYTHON_FRAMES_H

#include "preload/python/fingerprint.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum interpreter {
    INTERPRETER_NONE,
    INTERPRETER_KNOWN,
    INTERPRETER_UNKNOWN
};

/* Looks for the interpreter, and says why if it is unknown. One thread at a time. The functions
 * below need a known one. */
enum interpreter python_frames_attach(char *why, size_t size);
/* Says whether the latest search found a known one. */
bool python_frames_are_readable(void);

/* A place in the program. Equal places are the same line for as long as the process lives. */
struct python_place {
    const char *code;
    int32_t offset;    /* in the bytecode */
    uint32_t era;      /* tells apart the code objects that have had this address */
    const void *frame; /* that is at this place, for as long as it holds still */
};

/* The thread's innermost frame, or null. */
const void *python_frames_top(void);
/* The same for any thread, which must be kept from running. */
const void *python_frames_top_of(const void *thread_state);
/* The next place outwards, from *frame on, which is left beyond it. False if there is none. */
bool python_frames_read(const void **frame, struct python_place *place);
/* Mixes in all that decides the first `count` such places, but reads no code object for it. The
 * progress is the sum of their instructions, which wraps around. */
struct fingerprint python_frames_mix(struct fingerprint print, const void *frame, uint32_t count,
                                     uint32_t *progress);

uint32_t python_place_line(const struct python_place *place);
/* As UTF-8, cut to fit. A file name gets back the bytes that were not text. */
void python_place_file(const struct python_place *place, char *text, size_t size);
void python_place_function(const struct python_place *place, char *text, size_t size);
/* The same for any str. */
void python_string_copy(const void *string, char *text, size_t size);

#endif
