#include "analysis/purpose/pointers.h"

#include "analysis/holders/python_source.h"
#include "analysis/purpose/nesting.h"
#include "analysis/purpose/words.h"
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
    if (!trace->site || !trace->site->source || !trace->call)
        return NULL;
    const char *call = find_name(trace->site->source, trace->call) ?: "";
    const char *name = call + strcspn(call, "&,");
    if (*name++ != '&' || !strchr(",)", *skip_word(name)))
        return NULL;
    return accounting_printf(accounting, "%.*s", (int)(skip_word(name) - name), name);
}

/* Whether it is declared as a pointer further up in the same block. */
static bool is_local(struct accounting *accounting, const struct frame *site, const char *name,
                     const char *own)
{
    for (uint32_t line = site->line - 1; line > 0; line--) {
        const char *text = line_of(accounting, site, line);
        if (!text)
            continue;
        if (indent_of(text) < indent_of(own))
            break;
        const char *at = find_name(text, name);
        if (at && memchr(text, '*', (size_t)(at - text)) && !strchr(text, '('))
            return true;
    }
    return false;
}

bool loses_pointer(struct accounting *accounting, const struct trace *trace)
{
    const char *name = receiver_of(accounting, trace);
    if (!name)
        return false;
    const struct frame *site = trace->site;
    const char *own = line_of(accounting, site, site->line);
    if (!own || strchr(own, '}') || !is_local(accounting, site, name, own))
        return false;
    for (uint32_t line = site->line + 1; line < site->line + LONGEST_FUNCTION; line++) {
        const char *text = line_of(accounting, site, line);
        if (!text)
            continue;
        if (indent_of(text) < indent_of(own))
            return true;
        if (find_name(text, name) && !strstr(text, "<<<") && !strstr(text, "cuda") &&
            !strstr(text, "cublas"))
            return false;
    }
    return false;
}

bool is_made_on_first_use(struct accounting *accounting, const struct trace *trace)
{
    const struct frame *site = trace->site;
    if (!site || !site->source || site->python)
        return false;
    /* The test is on the call's own line, or on one just above, perhaps with a brace between. */
    for (uint32_t above = 0; above <= 2; above++) {
        const char *text =
            past_blanks(line_of(accounting, site, site->line - MIN(site->line, above)) ?: "");
        const char *name = starts_with_word(text, "if") ? strchr(text, '(') : NULL;
        if (!name)
            continue;
        bool is_negated = *++name == '!';
        name += is_negated;
        int length = (int)strcspn(name, " =)");
        const char *other = name + length + strspn(name + length, " =");
        if ((is_negated || begins_with(other, WORDS("NULL", "nullptr", "0"))) &&
            has_text(site->source, WORDS(accounting_printf(accounting, "&%.*s", length, name),
                                         accounting_printf(accounting, "%.*s = ", length, name))))
            return true;
    }
    return false;
}

bool is_constructor(const char *function)
{
    const char *colons = function ? strrchr(function, ':') : NULL;
    const char *type = colons ? find_name(function, colons + 1) : NULL;
    return type && type < colons;
}

/* The `p` of p = make(size), or an empty name. */
static const char *assigned_by(struct accounting *accounting, const char *source)
{
    const char *end = strstr(source, " = ") ?: source, *name = end;
    while (name > source && is_word_character(name[-1]))
        name--;
    return accounting_printf(accounting, "%.*s", (int)(end - name), name);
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
    for (uint32_t line = frame->line; line < frame->line + LONGEST_WRAPPER; line++) {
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
