#include "analysis/purpose/pointers.h"

#include "analysis/holders/python_source.h"
#include "analysis/purpose/nesting.h"
#include "common/text.h"

#include <string.h>

enum {
    LONGEST_FUNCTION = 200, /* lines */
    LONGEST_WRAPPER = 20,
};

static const char *find_name(const char *text, const char *name)
{
    return find_word(text, text, name);
}

/* The `p` of cudaMalloc(&p, size), or null for &layers[i] and the like. */
static const char *receiver_of(struct accounting *accounting, const struct trace *trace)
{
    const char *source = trace->site ? trace->site->source : NULL;
    const char *call = source && trace->call ? find_name(source, trace->call) : NULL;
    const char *name = call ? call + strcspn(call, "&,") : "";
    if (*name++ != '&')
        return NULL;
    int length = 0;
    while (is_word_character(name[length]))
        length++;
    return length && strchr(",)", name[length])
               ? accounting_printf(accounting, "%.*s", length, name)
               : NULL;
}

/* Whether it is declared as a pointer further up in the same block. */
static bool is_local(struct accounting *accounting, const struct frame *site, const char *name,
                     size_t indent)
{
    for (uint32_t line = site->line - 1; line > 0; line--) {
        const char *text = line_of(accounting, site, line);
        if (text && indent_of(text) < indent)
            break;
        const char *at = text ? find_name(text, name) : NULL;
        if (at && memchr(text, '*', (size_t)(at - text)) && !strchr(text, '('))
            return true;
    }
    return false;
}

bool loses_pointer(struct accounting *accounting, const struct trace *trace)
{
    const char *name = receiver_of(accounting, trace);
    const struct frame *site = trace->site;
    const char *own = name ? line_of(accounting, site, site->line) : NULL;
    if (!own || strchr(own, '}') || !is_local(accounting, site, name, indent_of(own)))
        return false;
    for (uint32_t line = site->line + 1; line < site->line + LONGEST_FUNCTION; line++) {
        const char *text = line_of(accounting, site, line);
        if (text && indent_of(text) < indent_of(own))
            return true;
        if (text && find_name(text, name) && !strstr(text, "<<<") && !strstr(text, "cuda") &&
            !strstr(text, "cublas"))
            return false;
    }
    return false;
}

bool is_constructor(const char *function)
{
    const char *colons = function ? strrchr(function, ':') : NULL;
    const char *type = colons ? find_name(function, colons + 1) : NULL;
    return type && type < colons;
}

/* The `p` of p = make(size), or null. */
static const char *assigned_by(struct accounting *accounting, const char *source)
{
    const char *end = strstr(source, " = "), *name = end;
    while (end && name > source && is_word_character(name[-1]))
        name--;
    return name != end ? accounting_printf(accounting, "%.*s", (int)(end - name), name) : NULL;
}

static bool returns_block(struct accounting *accounting, const struct trace *trace,
                          const struct frame *frame)
{
    if (!frame->source)
        return false;
    if (starts_with(frame->source, "return "))
        return true;
    const char *name = (frame == trace->site ? receiver_of(accounting, trace) : NULL)
                           ?: assigned_by(accounting, frame->source);
    for (uint32_t line = frame->line; name && line < frame->line + LONGEST_WRAPPER; line++) {
        const char *text = line_of(accounting, frame, line) ?: " ";
        const char *result = find_name(text, "return");
        if (result && find_name(result, name))
            return true;
        if (!indent_of(text))
            break;
    }
    return false;
}

const struct frame *frame_that_keeps(struct accounting *accounting, const struct trace *trace,
                                     const struct frame *from)
{
    const struct frame *keeper = NULL;
    EACH (item, trace->stack) {
        const struct frame *frame = *item;
        if (frame != from && (!keeper || !frame->mine))
            continue;
        keeper = frame;
        if (frame->python || !returns_block(accounting, trace, frame))
            break;
    }
    return keeper ?: from;
}
