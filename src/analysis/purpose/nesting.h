/* The loops that a line of the user's source stands in. They are read from the indentation, which
 * serves Python, C, C++ and CUDA alike. */
#ifndef CMT_NESTING_H
#define CMT_NESTING_H

#include "analysis/accounting.h"
#include "common/text.h"

#include <string.h>

enum {
    MOST_NESTED_LOOPS = 6
};

struct nesting {
    size_t depth;
    uint32_t loop_lines[MOST_NESTED_LOOPS]; /* innermost first */
    /* Whether a branch lies around the line itself (0), or around each loop (from 1), inside the
     * next loop out. */
    bool is_conditional[MOST_NESTED_LOOPS + 1];
    bool is_in_coroutine;
};

/* Another line of the frame's file, with its indentation. Null if it is blank or not at hand. */
static inline const char *line_of(struct accounting *accounting, const struct frame *frame,
                                  uint32_t line)
{
    return resolver_source_line(accounting->resolver, resolved_frame_of(frame), line);
}

static inline bool is_lambda(const struct frame *frame)
{
    return same_text(frame->function, "<lambda>");
}

static inline size_t indent_of(const char *text)
{
    return strspn(text, " \t");
}

/* Empty for a frame whose source is not at hand. */
struct nesting nesting_in_any_file(struct accounting *accounting, const struct frame *frame);

/* Empty for a library's frame too. */
static inline struct nesting nesting_of(struct accounting *accounting, const struct frame *frame)
{
    return frame->source ? nesting_in_any_file(accounting, frame) : (struct nesting){0};
}

#endif
