#include "analysis/holders/keep_statement.h"

#include "common/text.h"

#include <string.h>

static bool is_one_of(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (starts_with_word(text, words[i]))
            return true;
    return false;
}

static bool is_adding_method(const char *name, const char *path)
{
    static const char *const methods[] = {"append", "appendleft", "extend", "extendleft",
                                          "insert", "add",        "update", "setdefault",
                                          "put",    "put_nowait"};
    return is_one_of(name, methods, COUNT_OF(methods)) ||
           (starts_with(name, "register_") && starts_with(skip_word(name) - 4, "hook") &&
            strstr(path, "_hooks"));
}

size_t conversion_at(const char *text, enum hold_way way)
{
    static const struct {
        const char *text;
        bool drops_block, drops_graph; /* A copy on the host still has its graph. */
    } conversions[] = {
        {".item()", true, true},         {".tolist()", true, true}, {".numpy()", true, true},
        {".get()", true, true},          {".shape", true, true},    {".size()", true, true},
        {".size(0)", true, true},        {".numel()", true, true},  {".dtype", true, true},
        {".detach().cpu()", true, true}, {".cpu()", true, false},   {".to('cpu')", true, false},
        {".detach()", false, true},
    };
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        size_t length = strlen(conversions[i].text);
        if ((way == HOLD_GRAPH ? conversions[i].drops_graph : conversions[i].drops_block) &&
            starts_with(text, conversions[i].text) && !is_word_character(text[length]))
            return length;
    }
    return 0;
}

/* A product counts by its first factor too, as in `loss.item() * count`. */
static bool is_converted(const char *value, const char *end, enum hold_way way)
{
    bool is_product = false;
    for (const char *at = value; at < end; at = strchr("([{", *at) ? skip_brackets(at) : at + 1) {
        size_t length = conversion_at(at, way);
        if (length && at + length == end)
            return true;
        if (strchr("+-,", *at))
            is_product = false;
        else if (length && at[length] && strchr("*/", *past_blanks(at + length)))
            is_product = !memchr(value, ' ', (size_t)(at - value));
    }
    return is_product;
}

/* Says whether a value plainly holds no GPU memory. It ends at `end`. */
static bool is_harmless(const char *value, const char *end, enum hold_way way)
{
    static const char *const whole[] = {"None", "[]", "{}", "()", "True", "False"};
    static const char *const calls[] = {"float", "int", "len", "str", "repr", "bool", "round"};
    end = MAX(end, value);
    while (end > value && strchr(" ,", end[-1]))
        end--;
    size_t length = (size_t)(end - value);
    const char *condition = find_word(value, value, "if");
    if (condition && condition < end)
        return false;
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        if (length == strlen(whole[i]) && starts_with(value, whole[i]))
            return true;
    const char *after = skip_word(value);
    if (is_converted(value, end, way) || (*after == '\'' && strchr(after + 1, '\'') == end - 1))
        return true;
    if (is_one_of(value, calls, COUNT_OF(calls)) && *after == '(')
        return skip_brackets(after) == end;
    return strspn(value, "0123456789.-e") >= length && (!length || *value != 'e');
}

bool binds_harmless(const char *statement, const char *name, enum hold_way way)
{
    if (starts_with_word(statement, "for")) {
        const char *in = find_word(statement, statement, "in");
        const char *source = in ? past_blanks(skip_word(in)) : "";
        bool is_first = starts_with_word(past_blanks(skip_word(statement)), name);
        return starts_with(source, "range(") || (is_first && starts_with(source, "enumerate("));
    }
    const char *assignment = find_assignment(statement);
    if (!assignment || memchr(statement, ',', (size_t)(assignment - statement)))
        return false;
    /* An empty container may be filled later. */
    const char *value = past_blanks(assignment + 1);
    return !strchr("[{", *value) && is_harmless(value, statement + strlen(statement), way);
}

/* What follows the name on the path, or null if it is not written there. */
static const char *rest_of_path(const struct keep_question *question)
{
    const char *rest = NULL;
    size_t length = strlen(question->name);
    for (const char *at = strstr(question->path, question->name); at;
         at = strstr(at + 1, question->name))
        if ((at == question->path || !is_word_character(at[-1])) &&
            !is_word_character(at[length]) && (!rest || question->way != HOLD_CYCLE))
            rest = at + length + (starts_with(at + length, "']") ? 2 : 0);
    return rest;
}

/* history['loss'] is not history['accuracy']. */
static bool has_other_key(const char *subscript, const char *path)
{
    if (!starts_with(subscript, "['") || !starts_with(path, "['"))
        return false;
    for (subscript += 2, path += 2; *subscript != '\'' && *path && *path != '\'';
         subscript++, path++)
        if (*subscript != (is_word_character(*path) ? *path : '_'))
            return true;
    return *subscript != '\'' ? true : subscript[1] == ']' && *path != '\'';
}

static struct keeping of_value(const char *value, const char *end, enum keep_strength strength,
                               const struct keep_question *question)
{
    value = past_blanks(value);
    return (struct keeping){is_harmless(value, end, question->way) ? KEEPS_NOT : strength,
                            .value = value};
}

static struct keeping of_arguments(const char *bracket, const struct keep_question *question)
{
    return of_value(bracket + 1, MAX(skip_brackets(bracket) - 1, bracket + 1), KEEPS_SURELY,
                    question);
}

static bool follows_call_of(const char *statement, const char *name, const char *function)
{
    size_t length = strlen(function);
    const char *start = name;
    while (start > statement && (is_word_character(start[-1]) || start[-1] == '.'))
        start--;
    return (size_t)(start - statement) >= length && starts_with(start - length, function);
}

/* `name.append(...)`, `name[key] = ...` and the like. */
static struct keeping as_container(const char *statement, const char *name, const char *rest,
                                   const struct keep_question *question)
{
    const char *at = name + strlen(question->name), *assignment = find_assignment(statement);
    const char *end = statement + strlen(statement);
    if (has_other_key(at, rest))
        return (struct keeping){0};
    bool has_subscript = *at == '[';
    while (*at == '[' || (starts_with(at, ".setdefault(") && *skip_brackets(at + 11) == '.'))
        at = skip_brackets(*at == '[' ? at : at + 11);
    if (*at == '.' && is_adding_method(at + 1, question->path) && *skip_word(at + 1) == '(')
        return of_arguments(skip_word(at + 1), question);
    if (*at == ',' && (follows_call_of(statement, name, "heappush(") ||
                       follows_call_of(statement, name, "insort(")))
        return of_value(at + 1, end - 1, KEEPS_SURELY, question);
    at = past_blanks(at);
    if (question->is_outer || !assignment || (at != assignment && at + 1 != assignment))
        return (struct keeping){0};
    const char *value = assignment + 1;
    bool holds_itself = find_word(value, value, question->name);
    if (has_subscript) {
        /* `history[key] = []` only makes the container that the path goes on into. */
        bool goes_deeper = *rest == '[' && *skip_brackets(rest) == '[';
        struct keeping keeping = of_value(
            value, end, goes_deeper && at == assignment ? KEEPS_PERHAPS : KEEPS_SURELY, question);
        /* As in `states[layer] = cell(x, states[layer])`, and not in a sum. */
        size_t length = (size_t)(skip_brackets(name + strlen(question->name)) - name);
        keeping.carries_itself =
            at == assignment && memmem(value, strlen(value), name, length) && !strchr(value, '+');
        return keeping;
    }
    if (at != assignment || (holds_itself && strpbrk(value, "+*|")))
        return of_value(value, end, KEEPS_SURELY, question);
    if (starts_with(past_blanks(value), "itertools.cycle(") ||
        starts_with(past_blanks(value), "cycle("))
        return (struct keeping){KEEPS_SURELY, .value = value, .is_endless_iterator = true};
    bool is_comprehension = strchr("[{", *past_blanks(value)) && find_word(value, value, "for");
    return of_value(value, end, is_comprehension ? KEEPS_PERHAPS : KEEPS_NOT, question);
}

/* `name += ...`, `name = f(name)` and the like, where the name holds the tensor itself. */
static struct keeping as_variable(const char *statement, const char *name,
                                  const struct keep_question *question)
{
    const char *at = past_blanks(name + strlen(question->name));
    const char *assignment = find_assignment(statement), *end = statement + strlen(statement);
    /* To change a tensor in place keeps nothing but a graph. */
    bool is_graph = question->way == HOLD_GRAPH;
    if (is_graph && starts_with(at, ".add_("))
        return of_arguments(at + strlen(".add_"), question);
    if (!assignment || at > assignment || strchr(".[(]", *at))
        return (struct keeping){0};
    const char *value = assignment + 1;
    if (strchr("+-*/@", assignment[-1]))
        return of_value(value, end, is_graph ? KEEPS_SURELY : KEEPS_NOT, question);
    const char *again = find_word(value, value, question->name);
    if (again && (again[-1] == '.') == question->is_attribute &&
        !(is_graph && starts_with(again + strlen(question->name), ".detach("))) {
        struct keeping keeping = of_value(value, end, KEEPS_SURELY, question);
        /* `total = total + loss` is a += in other words. */
        const char *after = past_blanks(again + strlen(question->name));
        keeping.carries_itself = *after != '+';
        keeping.value = keeping.carries_itself ? keeping.value : past_blanks(after + 1);
        return keeping;
    }
    return of_value(value, end, question->is_attribute ? KEEPS_PERHAPS : KEEPS_NOT, question);
}

static const char *owner_before(const char *statement, const char *name)
{
    if (name == statement || name[-1] != '.')
        return NULL;
    const char *owner = name - 1;
    while (owner > statement && is_word_character(owner[-1]))
        owner--;
    return owner;
}

/* Where the step before a name begins, if it is an attribute or a key in quotes; or null. */
static const char *step_before(const char *text, const char *name)
{
    const char *owner = owner_before(text, name);
    if (!owner || owner == text)
        return NULL;
    if (is_word_character(*owner))
        return owner[-1] == '.' ? owner - 1 : NULL;
    const char *bracket = owner[-1] == ']' ? memrchr(text, '[', (size_t)(owner - text)) : NULL;
    return bracket && bracket[1] == '\'' ? bracket : NULL;
}

/* self.train.values is not trainer.val.values. A property's name may lack the underscore. */
static bool has_other_owner(const char *written, const char *found)
{
    if (!written || !found || *written != *found)
        return false;
    if (*written == '[')
        return has_other_key(written, found);
    written += strspn(written, "._");
    found += strspn(found, "._");
    return strncmp(written, found, (size_t)(skip_word(written) - written) + 1) != 0;
}

struct keeping keeping_in(const char *statement, const struct keep_question *question)
{
    const char *name = find_word(statement, statement, question->name);
    const char *rest = name ? rest_of_path(question) : NULL;
    const char *owner = rest && question->is_attribute
                            ? step_before(question->path, rest - strlen(question->name))
                            : NULL;
    for (; rest && name; name = find_word(statement, name + 1, question->name)) {
        if (has_other_owner(step_before(statement, name), owner))
            continue;
        struct keeping keeping = *rest == '[' || question->is_outer
                                     ? as_container(statement, name, rest, question)
                                     : as_variable(statement, name, question);
        keeping.owner = owner_before(statement, name);
        if (keeping.strength)
            return keeping;
    }
    return (struct keeping){0};
}

bool is_aliased_in(const char *statement, const char *name)
{
    const char *assignment = find_assignment(statement);
    const char *at = assignment ? find_word(statement, assignment, name) : NULL;
    if (!at || past_blanks(skip_word(statement)) != assignment ||
        strcspn(past_blanks(assignment + 1), " ([{") < (size_t)(at - past_blanks(assignment + 1)))
        return false;
    for (at += strlen(name); *at == '[';)
        at = skip_brackets(at);
    return !*at || (*at == '.' && is_adding_method(at + 1, "") && !*skip_word(at + 1));
}
