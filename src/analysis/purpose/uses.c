#include "analysis/purpose/uses.h"

#include "analysis/holders/python_scope.h"
#include "analysis/purpose/models.h"
#include "analysis/purpose/nesting.h"
#include "analysis/purpose/purpose.h"
#include "analysis/purpose/words.h"
#include "common/text.h"

#include <string.h>

/* A list, and the statements of a file in which it is looked for. */
struct search {
    const char *name;
    bool is_attribute;
    struct arena arena;
    statements all;
};

/* What the text assigns to the name, or an empty text. */
static const char *value_for(const char *text, const char *name)
{
    const char *sign = find_assignment(text) ?: text, *at = find_word(text, text, name);
    return at && at < sign ? past_blanks(sign + 1) : "";
}

/* The items of a comprehension end at its condition or its bracket. */
static const char *items_of(struct search *search, const char *loop)
{
    const char *start = find_word(loop, loop, "in") ?: "", *end = start;
    while (!strchr(")]}", *end) && !starts_with(end, " if "))
        end = skip_brackets(end); /* or one other character */
    return arena_printf(&search->arena, "%.*s ", (int)(end - start), start);
}

/* Any other function may take only some entries, or add to them. */
static bool only_passes_on(const char *items, const char *name)
{
    for (const char *at = items; at < name; at = skip_word(at) + 1)
        if (*skip_word(at) == '(' &&
            !begins_with(at, WORDS("enumerate", "zip", "reversed", "sorted", "list", "tqdm")))
            return false;
    return !strstr(name, ")[");
}

static bool takes_each_entry(struct search *search, const char *text)
{
    for (const char *loop = text; (loop = find_word(text, loop, "for")); loop++) {
        const char *items = items_of(search, loop);
        const char *name = find_word(items, items + 1, search->name);
        if (name && (name[-1] == '.' || !search->is_attribute) &&
            !strchr("[.", name[strlen(search->name)]) && only_passes_on(items, name))
            return true;
    }
    return false;
}

/* A sum of their sizes reads no entry. */
static bool reads_entries(const struct search *search, const struct statement *loop)
{
    statements body = starts_with_word(loop->text, "for")
                          ? body_of(&search->all, loop)
                          : (statements){(struct statement *)loop, 1};
    EACH (statement, body)
        if (!starts_with_word(statement->text, "del") &&
            !has_text(statement->text,
                      WORDS("len(", "numel(", "nelement(", "size(", ".nbytes", ".shape")))
            return true;
    return false;
}

/* A loop over a dictionary takes only its keys. */
static bool is_read_by(struct search *search, const struct statement *function)
{
    bool is_read = false;
    EACH (statement, search->all) {
        const char *value = value_for(statement->text, search->name);
        if (*value == '{' || has_text(value, WORDS("dict(", "Dict(")))
            return false;
        is_read |= statement->function == function && takes_each_entry(search, statement->text) &&
                   reads_entries(search, statement);
    }
    return is_read;
}

/* Fills the search with the frame's file, and gives the frame's own statement. */
static struct statement read_around(struct accounting *accounting, const struct frame *frame,
                                    struct search *search)
{
    search->all = accounting_statements(accounting, frame->file);
    struct statement own = {.text = ""};
    EACH (statement, search->all)
        if (statement->line <= frame->line)
            own = *statement;
    return own;
}

/* A function may know the list by another name than the caller that it returns it to. */
static bool is_read_in(struct accounting *accounting, const struct frame *frame,
                       struct search search, bool is_assigned)
{
    struct statement own = read_around(accounting, frame, &search);
    const char *end = skip_word(own.text);
    const char *name = name_in(&search.arena, own.text);
    if (is_assigned && starts_with(end, ".append(") &&
        is_returned_by(&search.all, own.function, name)) {
        search.name = name;
        search.is_attribute = false;
    }
    bool is_read = is_read_by(&search, own.function);
    arena_free(&search.arena);
    return is_read;
}

bool is_gone_through(struct accounting *accounting, const struct trace *trace,
                     const struct rec_path *path)
{
    const char *text = recording_text(accounting->recording, path->text);
    struct search search = {.name = container_of(accounting, path),
                            .is_attribute = strchr(text, '.')};
    if (!same_text(strstr(text, "[*]"), "[*]"))
        return false;
    /* A caller may have assigned it as a part of a result, as in result[0]. */
    const char *variable =
        accounting_printf(accounting, "%.*s", (int)strcspn(search.name, "["), search.name);
    bool is_assigned = false;
    for (size_t i = trace->stack.count; i-- > 0;) {
        const struct frame *frame = trace->stack.items[i];
        if (!frame->source)
            continue;
        if (is_read_in(accounting, frame, search, is_assigned))
            return true;
        is_assigned |= *value_for(frame->source, variable) != '\0';
    }
    return false;
}

static bool is_returned(struct accounting *accounting, const struct trace *trace, const char *name)
{
    EACH (frame, trace->stack) {
        struct search search = {0};
        if (!(*frame)->source)
            continue;
        struct statement own = read_around(accounting, *frame, &search);
        if (is_returned_by(&search.all, own.function, name))
            return true;
    }
    return false;
}

bool may_be_gone_through(struct accounting *accounting, const struct trace *trace,
                         const struct rec_path *path)
{
    /* The tasks of asyncio.gather() hold its results until it returns them. */
    const char *name = container_of(accounting, path);
    return path->way == HOLD_UNNAMED ||
           (path->way == HOLD_REFERENCE && name &&
            (same_text(name, "_children") || is_returned(accounting, trace, name) ||
             is_gone_through(accounting, trace, path)));
}

/* The user's innermost line outside a model, or null. */
static const struct frame *maker_of(const struct trace *trace)
{
    const struct frame *maker = NULL;
    for (size_t i = trace->stack.count; i-- > 0;) {
        if (same_text(trace->stack.items[i]->function, "_call_impl"))
            break;
        maker = trace->stack.items[i]->source ? trace->stack.items[i] : maker;
    }
    return maker;
}

bool is_itself_listed(struct accounting *accounting, const struct trace *trace)
{
    const struct frame *maker = maker_of(trace);
    if (!maker)
        return false;
    struct search search = {0};
    struct statement own = read_around(accounting, maker, &search);
    const char *append = arena_printf(&search.arena, ".append(%.*s)",
                                      (int)(skip_word(own.text) - own.text), own.text);
    bool is_listed = has_text(own.text, WORDS(".append(", " for "));
    EACH (statement, search.all)
        is_listed |= statement->function == own.function && strstr(statement->text, append);
    arena_free(&search.arena);
    return is_listed;
}

/* Only the target and the first operand name the buffer, and an index such as [key] does not. */
static bool extends_a_cache(struct accounting *accounting, const char *line)
{
    size_t call = strcspn(line, "(#"), length = call + strcspn(line + call, ",#");
    char *names = arena_printf(&accounting->scratch, "%.*s", (int)length, line);
    for (char *index = names; (index = strchr(index, '[')); index++)
        if (*skip_word(index + 1) == ']')
            memset(index, ' ', (size_t)(skip_word(index + 1) - index));
    return has_word(names, WORDS("kv", "past", "key", "value", "k", "v"));
}

bool is_kv_cache(struct accounting *accounting, const struct account *account)
{
    const struct rec_account_history *own = &account->record->history;
    /* A pool rounds sizes up, so a small cache may take a few tokens to get larger. */
    if (own->enlargements > MOST_TENSORS || !own->refill_serial ||
        account->record->allocated.count > 4 * own->enlargements * own->most_count)
        return false;
    EACH (frame, account->trace->stack)
        if ((*frame)->python)
            return is_inside_model(account->trace) &&
                   extends_a_cache(accounting, line_of(accounting, *frame, (*frame)->line) ?: "");
    return false;
}
