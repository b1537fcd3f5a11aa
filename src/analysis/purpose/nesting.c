#include "analysis/purpose/nesting.h"

#include "analysis/holders/python_source.h"
#include "analysis/purpose/words.h"
#include "common/text.h"

static bool has_comprehension(const char *text)
{
    const char *loop = strstr(text, " for ");
    return loop && loop < text + strcspn(text, "#") && strstr(loop, " in ");
}

/* A loop around a function's definition does not run the function. */
static bool begins_function(const char *text)
{
    return begins_with(text, WORDS("def", "async def", "class")) || strstr(text, "](") ||
           strstr(text, "] {");
}

/* Whether a line that begins with `if` has no statement that could have made the call. */
static bool calls_in_condition(const char *text)
{
    return starts_with_word(text, "if") && (strchr(":{)", text[strlen(text) - 1]) ||
                                            strstr(text, ") return") || strstr(text, ") exit("));
}

/* `if step % 20: return` makes all that follows it a branch. */
static bool skips_most_calls(struct accounting *accounting, const struct frame *frame,
                             uint32_t line)
{
    const char *text = past_blanks(line_of(accounting, frame, line));
    const char *next = line_of(accounting, frame, line + 1) ?: "";
    return starts_with_word(text, "if") && strstr(text, " % ") &&
           (has_word(text, WORDS("return")) || starts_with_word(past_blanks(next), "return"));
}

static void add_loop(struct nesting *nesting, uint32_t line)
{
    if (nesting->depth < MOST_NESTED_LOOPS)
        nesting->loop_lines[nesting->depth++] = line;
}

static struct nesting read_nesting(struct accounting *accounting, const struct frame *frame)
{
    struct nesting nesting = {0};
    if (!frame->file || !line_of(accounting, frame, frame->line))
        return nesting;
    size_t inside = SIZE_MAX; /* A line with less indentation than this encloses the frame's. */
    for (uint32_t line = frame->line; line > 0 && inside > 0; line--) {
        const char *text = line_of(accounting, frame, line);
        size_t indent = text ? indent_of(text) : SIZE_MAX;
        nesting.is_conditional[nesting.depth] |=
            indent == inside && skips_most_calls(accounting, frame, line);
        if (indent >= inside || strchr("#/*", text[indent]))
            continue;
        text += indent;
        if (line == frame->line && frame->python && has_comprehension(text))
            add_loop(&nesting, line);
        if (is_lambda(frame)) /* Its definition begins on its own line. */
            break;
        /* The statement that such a line belongs to began further up, as far to the left. */
        inside = strchr("{)]", *text) ? indent + 1 : indent;
        if (begins_with(text, WORDS("for", "async for", "while", "do")))
            add_loop(&nesting, line);
        else if (begins_with(text,
                             WORDS("if", "elif", "else", "} else", "case", "switch", "except")))
            nesting.is_conditional[nesting.depth] |=
                line != frame->line || !calls_in_condition(text);
        else if (line != frame->line && begins_function(text)) {
            nesting.is_in_coroutine = starts_with_word(text, "async");
            break;
        }
    }
    return nesting;
}

struct nesting nesting_in_any_file(struct accounting *accounting, const struct frame *frame)
{
    bool is_new;
    const uintptr_t address = (uintptr_t)frame;
    struct nesting *nesting = MAP_AT(&accounting->nestings, address, struct nesting, &is_new);
    return is_new ? *nesting = read_nesting(accounting, frame) : *nesting;
}
