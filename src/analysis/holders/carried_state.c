#include "analysis/holders/carried_state.h"

#include "analysis/holders/keep_statement.h"
#include "analysis/holders/python_scope.h"
#include "common/text.h"

#include <string.h>

typedef LIST(const char *) name_list;

/* The variables, attributes and entries that an assignment or a `for` gives a value. */
static name_list targets_of(struct arena *arena, const struct statement *statement)
{
    name_list names = {0};
    const char *at = statement->text, *end = find_assignment(at);
    if (starts_with_word(at, "for")) {
        end = find_word(at, at, "in");
        at = skip_word(at);
    }
    while (end && at < end && *at != ':') {
        const char *start = at;
        while (is_word_character(*at) || *at == '.')
            at++;
        while (at > start && *at == '[')
            at = skip_brackets(at);
        if (at > start)
            *ARENA_PUSH(arena, names) = arena_printf(arena, "%.*s", (int)(at - start), start);
        else
            at++;
    }
    return names;
}

bool assigns_to(struct arena *arena, const struct statement *statement, const char *name)
{
    name_list targets = targets_of(arena, statement);
    EACH (target, targets)
        if (same_text(*target, name))
            return true;
    return false;
}

/* Says whether what the statement assigns is computed from the name, graph and all. */
static bool builds_on(const struct statement *statement, const char *name)
{
    const char *text = statement->text, *value = find_assignment(text);
    for (const char *at = value ? find_word(text, value, name) : NULL; at;
         at = find_word(text, at + 1, name)) {
        const char *after = at + strlen(name);
        while (*after == '[')
            after = skip_brackets(after);
        bool is_keyword = after[0] == '=' && after[1] != '=';
        if (at[-1] != '.' && !is_keyword && *after != '(' && !conversion_at(after, HOLD_GRAPH))
            return true;
    }
    return false;
}

static bool cuts_graph(const struct statement *statement)
{
    const char *text = statement->text, *data = strstr(text, ".data");
    return strstr(text, "detach") || (data && starts_with_word(data, ".data"));
}

/* The head of the innermost loop around the statement in its function, or null. */
static const struct statement *loop_around(const statements *all, const struct statement *statement)
{
    uint32_t indent = statement->indent;
    for (const struct statement *head = statement; head-- > all->items;) {
        if (head == statement->function)
            break;
        if (head->indent >= indent)
            continue;
        if (starts_with_word(head->text, "for") || starts_with_word(head->text, "while"))
            return head;
        indent = head->indent;
    }
    return NULL;
}

/* The body of the statement's loop, or else of its function. */
static statements pass_of(const statements *all, const struct statement *statement)
{
    return body_of(all, loop_around(all, statement) ?: statement->function);
}

/* Says whether the one statement stands directly in a block that has the other in it. */
static bool runs_with(const struct statement *one, const struct statement *other)
{
    for (const struct statement *at = MIN(one, other); at <= MAX(one, other); at++)
        if (at->indent < one->indent)
            return false;
    return true;
}

/* As in `hidden = repackage(hidden)`, which is how a state of many parts is mostly detached. */
static bool is_repackaging(const struct statement *statement, const char *name)
{
    const char *call = skip_word(past_blanks(find_assignment(statement->text) + 1));
    return *call == '(' && starts_with(call + 1, name) && same_text(call + 1 + strlen(name), ")");
}

bool starts_afresh(struct arena *arena, const statements *all, const struct statement *store,
                   const char *name)
{
    statements pass = pass_of(all, store);
    EACH (statement, pass)
        if (statement != store && assigns_to(arena, statement, name) &&
            runs_with(statement, store) &&
            (cuts_graph(statement) || !builds_on(statement, name) ||
             is_repackaging(statement, name)))
            return true;
    return false;
}

/* Says whether the store passes on what the reader has computed. */
static bool hands_on(struct arena *arena, const struct statement *reader,
                     const struct statement *store)
{
    if (store == reader)
        return true;
    name_list results = targets_of(arena, reader);
    EACH (result, results)
        if (builds_on(store, *result) && !cuts_graph(store))
            return true;
    return false;
}

static struct carried_state state_stored_by(struct arena *arena, const statements *all,
                                            const struct statement *reader,
                                            const struct statement *store)
{
    const struct statement *loop = loop_around(all, reader);
    name_list targets = targets_of(arena, store);
    EACH (name, targets) {
        const char *whole = arena_printf(arena, "%.*s", (int)strcspn(*name, "["), *name);
        struct carried_state state = {whole, store, strchr(whole, '.') != NULL};
        bool outlives_call =
            reader->function && (state.is_attribute || !is_own(all, reader->function, whole));
        if ((loop || outlives_call) && builds_on(reader, *name) &&
            !(loop && assigns_to(arena, loop, *name)) &&
            (store == reader || !is_repackaging(store, *name)) &&
            !starts_afresh(arena, all, store, *name))
            return state;
    }
    return (struct carried_state){0};
}

struct carried_state state_carried_by(struct arena *arena, const statements *all,
                                      const struct statement *statement)
{
    statements pass = pass_of(all, statement);
    for (const struct statement *store = statement; store < pass.items + pass.count; store++) {
        if (store->function != statement->function || !hands_on(arena, statement, store))
            continue;
        struct carried_state state = state_stored_by(arena, all, statement, store);
        if (state.name)
            return state;
    }
    return (struct carried_state){0};
}
