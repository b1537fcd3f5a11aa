#include "analysis/holders/keep_line.h"

#include "analysis/holders/carried_state.h"
#include "analysis/holders/keep_statement.h"
#include "analysis/holders/python_scope.h"
#include "common/text.h"

#include <string.h>

enum {
    MOST_BASES = 4, /* levels of them */
};

struct source {
    const char *path, *text;
    statements statements;
};

struct candidate {
    const struct source *source;
    const struct statement *statement;
    struct keeping keeping;
    enum hold_way way;
    bool is_rival; /* It may fill the container under another name, which is too unsure to say. */
};

typedef LIST(struct candidate) candidates;

/* A state that carries the graph of a path from pass to pass. */
struct carrier {
    const struct source *source;
    struct carried_state state;
    enum {
        RANK_NONE,
        RANK_OTHER,
        RANK_SET_TOGETHER, /* by the statement that sets the path's name */
        RANK_SAME,         /* It is the path's name. */
    } rank;
};

struct keep_search {
    struct accounting *accounting;
    LIST(struct source) sources; /* the user's files that the recording names */
    bool has_sources;
    struct {
        bool is_known;
        candidates list;
        struct carrier carrier;
    } * of_path;
};

/* The name that is looked for, and where it is defined. */
struct target {
    struct keep_question question;
    enum rec_name_kind kind;
    const struct source *home; /* or null */
    const char *class;
    const struct statement *function;
};

static struct keep_search *search_of(struct accounting *accounting)
{
    if (accounting->keep_search)
        return accounting->keep_search;
    struct keep_search *search = ARENA_NEW(&accounting->scratch, struct keep_search);
    accounting->keep_search = search;
    search->accounting = accounting;
    search->of_path = arena_alloc(&accounting->scratch, accounting->recording->paths.count,
                                  sizeof *search->of_path);
    return search;
}

static void read_sources(struct keep_search *search)
{
    struct accounting *accounting = search->accounting;
    struct map files = {0};
    search->has_sources = true;
    EACH (line, accounting->recording->python_lines) {
        const char *path = recording_text(accounting->recording, line->file);
        const char *text = *path && map_add(&files, path)
                               ? resolver_users_python(accounting->resolver, path)
                               : NULL;
        if (!text)
            continue;
        *ARENA_PUSH(&accounting->scratch, search->sources) =
            (struct source){path, text, accounting_statements(accounting, path)};
    }
    map_free(&files);
}

static const struct source *source_at(const struct keep_search *search, const char *path)
{
    EACH (source, search->sources)
        if (same_text(source->path, path))
            return source;
    return NULL;
}

/* The first statement that reaches the line. */
static const struct statement *statement_at(const struct source *source, uint32_t line)
{
    const struct statement *statement = source ? statement_from(&source->statements, line) : NULL;
    return statement && statement->line <= line ? statement : NULL;
}

/* A function's first line is that of its first decorator. A lambda counts as the function that it
 * is written in. */
static const struct statement *function_at(const struct source *source, uint32_t line)
{
    const struct statement *statement = statement_at(source, line);
    while (statement && statement->text[0] == '@' &&
           statement + 1 < source->statements.items + source->statements.count)
        statement++;
    return !statement || defined_name(statement, "def") ? statement : statement->function;
}

/* Whose name is it? */

/* Says whether some call hands the name to the function, which has a parameter of that name. */
static bool is_handed_to(struct keep_search *search, const struct target *target,
                         const struct statement *function)
{
    const char *callee = name_in(&search->accounting->scratch, defined_name(function, "def"));
    if (!target->home || !is_parameter(function, target->question.name))
        return false;
    EACH (statement, target->home->statements) {
        const char *call = find_word(statement->text, statement->text, callee);
        if (call && !defined_name(statement, "def") && is_inside(statement, target->function) &&
            find_word(statement->text, call, target->question.name))
            return true;
    }
    return false;
}

static bool imports(const struct source *source, const char *module, const char *name)
{
    EACH (statement, source->statements)
        if (starts_with_word(statement->text, "from") &&
            find_word(statement->text, statement->text, module) &&
            find_word(statement->text, statement->text, name))
            return true;
    return false;
}

static bool is_that_variable(struct keep_search *search, const struct target *target,
                             const struct candidate *candidate)
{
    const char *name = target->question.name, *owner = candidate->keeping.owner;
    if (!target->home)
        return false;
    const char *module = name_in(&search->accounting->scratch, base_name(target->home->path));
    if (owner)
        return target->kind == NAME_GLOBAL && starts_with_word(owner, module);
    const struct statement *function = candidate->statement->function;
    for (; function && function != target->function; function = function->function)
        if (is_own(&candidate->source->statements, function, name))
            return is_handed_to(search, target, function);
    if (candidate->source != target->home)
        return target->kind == NAME_GLOBAL && imports(candidate->source, module, name);
    return function == target->function;
}

static bool inherits(struct keep_search *search, const char *class, const char *base, int levels)
{
    if (same_text(class, base))
        return true;
    EACH (source, search->sources)
        EACH (statement, source->statements) {
            const char *head = levels ? defined_name(statement, "class") : NULL;
            if (!head || !starts_with_word(head, class))
                continue;
            for (const char *at = head + 1; *at; at++)
                if (is_word_character(*at) && !is_word_character(at[-1]) &&
                    inherits(search, name_in(&search->accounting->scratch, at), base, levels - 1))
                    return true;
        }
    return false;
}

static bool binds_result_of_call(const char *statement, const char *name, const void *unused)
{
    (void)name, (void)unused;
    const char *assignment = find_assignment(statement);
    return assignment && statement[strlen(statement) - 1] == ')';
}

/* A path begins at the nearest global. So one that has an object of its own, and is not on the
 * path, has another object than the path's. */
static bool is_other_global(struct keep_search *search, const struct target *target,
                            const struct candidate *candidate)
{
    const statements *all = &candidate->source->statements;
    const char *owner = candidate->keeping.owner, *path = target->question.path;
    const char *name = name_in(&search->accounting->scratch, owner);
    return (owner == candidate->statement->text || owner[-1] != '.') &&
           !find_word(path, path, name) && !scope_of(all, candidate->statement, name) &&
           is_only_bound_by(all, NULL, name, binds_result_of_call, NULL);
}

static bool is_that_attribute(struct keep_search *search, const struct target *target,
                              const struct candidate *candidate)
{
    const char *owner = candidate->keeping.owner;
    const struct statement *class = candidate->statement->class;
    if (!owner || !class || !(starts_with_word(owner, "self") || starts_with_word(owner, "cls")))
        return owner && !is_other_global(search, target, candidate);
    const char *name = name_in(&search->accounting->scratch, defined_name(class, "class"));
    return inherits(search, target->class, name, MOST_BASES);
}

/* The candidates of a path. */

static candidates find_decorator(struct keep_search *search, const struct source *source,
                                 uint32_t line)
{
    candidates found = {0};
    const struct statement *function = function_at(source, line);
    for (const struct statement *statement = statement_at(source, line);
         statement && function && statement < function; statement++)
        if (find_word(statement->text, statement->text, "lru_cache") ||
            find_word(statement->text, statement->text, "cache"))
            *ARENA_PUSH(&search->accounting->scratch, found) =
                (struct candidate){source, statement, .keeping = {.strength = KEEPS_SURELY}};
    return found;
}

/* What a class Model writes as `__cache` is stored as `_Model__cache`. */
static void unmangle(struct arena *arena, struct keep_question *question)
{
    const char *name = question->name, *path = question->path;
    const char *written = name[0] == '_' && name[1] != '_' ? strstr(name, "__") : NULL;
    const char *at = written ? find_word(path, path, name) : NULL;
    if (!at)
        return;
    question->path = arena_printf(arena, "%.*s%s", (int)(at - path), path, at + (written - name));
    question->name = written;
}

static struct target target_of(const struct keep_search *search, const struct rec_path *path,
                               size_t which)
{
    const struct recording *recording = search->accounting->recording;
    const struct rec_name *name = &path->names[which];
    const struct rec_python_line *scope = &recording->python_lines.items[name->scope];
    struct target target = {
        .question = {.name = recording_text(recording, name->text),
                     .path = recording_text(recording, path->text),
                     .way = path->way,
                     .is_attribute = name->kind == NAME_ATTRIBUTE,
                     .is_outer = which > 0},
        .kind = name->kind,
        .home = source_at(search, recording_text(recording, scope->file)),
        .class = recording_text(recording, scope->function),
    };
    if (name->kind == NAME_ATTRIBUTE)
        unmangle(&search->accounting->scratch, &target.question);
    if (name->kind == NAME_LOCAL || name->kind == NAME_ENCLOSED)
        target.function = function_at(target.home, scope->line);
    while (name->kind == NAME_ENCLOSED && target.function && target.function->function &&
           !is_own(&target.home->statements, target.function, target.question.name))
        target.function = target.function->function;
    return target;
}

/* Rivals. */

static struct keeping adding_to(struct keep_search *search, const struct statement *statement,
                                const char *name, enum hold_way way)
{
    const char *path = arena_printf(&search->accounting->scratch, "%s[*]", name);
    struct keeping keeping =
        keeping_in(statement->text, &(struct keep_question){.name = name, path, way});
    return keeping.strength == KEEPS_SURELY && !keeping.owner ? keeping : (struct keeping){0};
}

/* `alias = name`, and then `alias.append(...)`; or `add = name.append`, and then `add(...)`. */
static void add_alias_rivals(struct keep_search *search, struct candidate rival, candidates *found)
{
    const struct statement *first = rival.statement;
    const struct statement *end = rival.source->statements.items + rival.source->statements.count;
    const char *alias = name_in(&search->accounting->scratch, first->text);
    for (rival.statement++; rival.statement < end; rival.statement++) {
        const char *text = rival.statement->text;
        if (!is_inside(rival.statement, first->function))
            return;
        rival.keeping = adding_to(search, rival.statement, alias, rival.way);
        if (starts_with(text, alias) && text[strlen(alias)] == '(')
            rival.keeping = (struct keeping){KEEPS_SURELY, .value = text + strlen(alias)};
        if (rival.keeping.strength)
            *ARENA_PUSH(&search->accounting->scratch, *found) = rival;
    }
}

/* Says whether the function adds to a parameter of another name than the target's. */
static bool fills_parameter(struct keep_search *search, const struct source *source,
                            const struct statement *function, const struct target *target)
{
    statements body = body_of(&source->statements, function);
    EACH (statement, body) {
        const char *name = name_in(&search->accounting->scratch, statement->text);
        if (!same_text(name, target->question.name) && is_parameter(function, name) &&
            adding_to(search, statement, name, target->question.way).strength)
            return true;
    }
    return false;
}

/* Says whether the statement hands the name to a function of the user's that may fill it. */
static bool hands_to_filler(struct keep_search *search, const struct target *target,
                            const char *text)
{
    const char *name = find_word(text, strchr(text, '(') ?: text, target->question.name);
    const char *after = name ? name + strlen(target->question.name) : "";
    if (*after != ',' && *after != ')')
        return false;
    EACH (source, search->sources)
        EACH (function, source->statements) {
            const char *head = defined_name(function, "def");
            size_t length = head ? strcspn(head, "(") + 1 : 0;
            const char *call = head ? memmem(text, (size_t)(name - text), head, length) : NULL;
            if (call && text != function->text && (call == text || !is_word_character(call[-1])) &&
                fills_parameter(search, source, function, target))
                return true;
        }
    return false;
}

static void add_rivals(struct keep_search *search, const struct target *target, candidates *found)
{
    EACH (source, search->sources)
        EACH (statement, source->statements) {
            struct candidate rival = {
                source, statement, {.value = statement->text}, target->question.way, true};
            if (is_aliased_in(statement->text, target->question.name))
                add_alias_rivals(search, rival, found);
            else if (hands_to_filler(search, target, statement->text))
                *ARENA_PUSH(&search->accounting->scratch, *found) = rival;
        }
}

static bool binds_no_memory(const char *statement, const char *name, const void *way)
{
    return binds_harmless(statement, name, *(const enum hold_way *)way);
}

/* What the statement keeps, if that is just a name or an attribute of one; or null. */
static const char *plain_value(struct arena *arena, const struct candidate *candidate)
{
    const char *value = candidate->keeping.value ?: "", *end = value;
    while (is_word_character(*end) || *end == '.')
        end++;
    bool is_plain = end > value && (!*end || *end == ')');
    return is_plain ? arena_printf(arena, "%.*s", (int)(end - value), value) : NULL;
}

/* Says whether it keeps a variable that only ever has a count, an item() or the like. */
static bool keeps_no_memory(struct keep_search *search, const struct candidate *candidate)
{
    const statements *all = &candidate->source->statements;
    const char *name = plain_value(&search->accounting->scratch, candidate);
    const char *text = candidate->statement->text;
    return name && !find_word(text, text, "lambda") &&
           is_only_bound_by(all, scope_of(all, candidate->statement, name), name, binds_no_memory,
                            &candidate->way);
}

static bool only_reworks(struct keep_search *search, const struct target *target,
                         const struct candidate *candidate)
{
    return candidate->way == HOLD_GRAPH && candidate->keeping.carries_itself &&
           target->kind != NAME_ATTRIBUTE &&
           starts_afresh(&search->accounting->scratch, &candidate->source->statements,
                         candidate->statement, target->question.name);
}

static candidates find_candidates(struct keep_search *search, const struct rec_path *path,
                                  size_t which)
{
    struct target target = target_of(search, path, which);
    if (target.kind == NAME_CACHED)
        return find_decorator(
            search, target.home,
            search->accounting->recording->python_lines.items[path->names[which].scope].line);
    candidates found = {0};
    EACH (source, search->sources) {
        if (!strstr(source->text, target.question.name))
            continue;
        EACH (statement, source->statements) {
            struct candidate candidate = {
                source, statement, keeping_in(statement->text, &target.question), path->way, false};
            if (!candidate.keeping.strength ||
                (found.count && candidate.keeping.strength < found.items[0].keeping.strength) ||
                !(target.kind == NAME_ATTRIBUTE ? is_that_attribute
                                                : is_that_variable)(search, &target, &candidate) ||
                keeps_no_memory(search, &candidate) || only_reworks(search, &target, &candidate))
                continue;
            if (found.count && candidate.keeping.strength > found.items[0].keeping.strength)
                found.count = 0;
            *ARENA_PUSH(&search->accounting->scratch, found) = candidate;
        }
    }
    if (found.count && path->flags & PATH_PILES)
        add_rivals(search, &target, &found);
    return found;
}

/* Choosing among them. */

static bool keeps_name(const struct candidate *candidate, const char *name)
{
    const char *value = candidate->keeping.value;
    for (const char *at = find_word(value, value, name); at; at = find_word(value, at + 1, name))
        if (!conversion_at(at + strlen(name), candidate->way))
            return true;
    return false;
}

static bool uses_result_of(struct arena *arena, const struct candidate *candidate,
                           const struct statement *made)
{
    const char *value = candidate->keeping.value, *end = find_assignment(made->text);
    for (const char *at = made->text; value && end && at < end; at++)
        if (is_word_character(*at) && (at == made->text || !is_word_character(at[-1])) &&
            !starts_with_word(at, "self") && keeps_name(candidate, name_in(arena, at)))
            return true;
    return false;
}

/* The result may reach it under another name, as after `kept = output.detach()`. */
static bool may_get_result_of(struct arena *arena, const struct candidate *candidate,
                              const struct statement *made, int renamings)
{
    if (uses_result_of(arena, candidate, made))
        return true;
    for (const struct statement *step = made + 1; renamings && step < candidate->statement;
         step++) {
        const char *sign = find_assignment(step->text);
        struct candidate renaming = {.keeping.value = sign ? sign + 1 : NULL,
                                     .way = candidate->way};
        if (uses_result_of(arena, &renaming, made) &&
            may_get_result_of(arena, candidate, step, renamings - 1))
            return true;
    }
    return false;
}

/* How close it is to the lines that allocated the blocks. */
static int closeness(struct keep_search *search, const struct candidate *candidate,
                     const struct trace *made)
{
    int best = 0;
    for (size_t i = 0; made && i < made->stack.count; i++) {
        const struct frame *frame = made->stack.items[i];
        const struct statement *statement = same_text(frame->file, candidate->source->path)
                                                ? statement_at(candidate->source, frame->line)
                                                : NULL;
        if (!statement || statement->function != candidate->statement->function)
            continue;
        int score = 0;
        if (frame->line >= candidate->statement->line &&
            frame->line <= candidate->statement->last_line)
            score = 2;
        else if (may_get_result_of(&search->accounting->scratch, candidate, statement, 2))
            score = 1;
        best = MAX(best, score);
    }
    return best;
}

static const struct candidate *choose(struct keep_search *search, const candidates *all,
                                      const struct trace *made)
{
    const struct candidate *chosen = NULL;
    int best = -1;
    EACH (candidate, *all) {
        int score = all->count > 1 ? closeness(search, candidate, made) : 0;
        /* A line that is known to handle the blocks beats a rival that is as close. */
        score = 2 * score + (score && !candidate->is_rival);
        if (score >= best)
            chosen = score > best ? candidate : NULL;
        best = MAX(best, score);
    }
    return chosen;
}

/* A graph of many passes, under a name that no line adds to. */

static struct carrier carrier_at(struct keep_search *search, const struct target *target,
                                 const struct frame *frame)
{
    struct arena *arena = &search->accounting->scratch;
    const struct source *source = frame->python ? source_at(search, frame->file) : NULL;
    const struct statement *statement = statement_at(source, frame->line);
    if (!statement)
        return (struct carrier){0};
    struct carried_state state = state_carried_by(arena, &source->statements, statement);
    if (!state.name)
        return (struct carrier){0};
    const char *name = target->question.name;
    if (state.is_attribute) {
        bool is_same =
            target->kind == NAME_ATTRIBUTE && same_text(strrchr(state.name, '.') + 1, name);
        return (struct carrier){source, state, is_same ? RANK_SAME : RANK_OTHER};
    }
    /* Another function's local is gone after each call, as in a loop over a model's layers. */
    const struct statement *scope = scope_of(&source->statements, statement, state.name);
    bool is_beside =
        target->kind != NAME_ATTRIBUTE && source == target->home && scope == target->function;
    if (!is_beside)
        return (struct carrier){source, state, scope ? RANK_NONE : RANK_OTHER};
    return (struct carrier){source, state,
                            same_text(state.name, name)          ? RANK_SAME
                            : assigns_to(arena, statement, name) ? RANK_SET_TOGETHER
                                                                 : RANK_OTHER};
}

/* It is looked for on the lines that allocated the path's blocks. None is given for a tie. */
static struct carrier find_carrier(struct keep_search *search, uint32_t path)
{
    const struct accounting *accounting = search->accounting;
    const struct rec_path *record = &accounting->recording->paths.items[path];
    struct carrier best = {0};
    if (record->way != HOLD_GRAPH || !record->names[0].kind ||
        record->passes <= 2 * MAX(record->entries, 1))
        return best;
    struct target target = target_of(search, record, 0);
    bool is_tied = false;
    EACH (holding, accounting->recording->holdings) {
        const struct trace *made = holding->path == path && holding->account
                                       ? accounting->accounts.items[holding->account].trace
                                       : NULL;
        for (size_t i = 0; made && i < made->stack.count; i++) {
            struct carrier carrier = carrier_at(search, &target, made->stack.items[i]);
            if (carrier.rank > best.rank) {
                best = carrier;
                is_tied = false;
            } else if (carrier.rank && carrier.rank == best.rank) {
                is_tied |= !same_text(carrier.state.name, best.state.name);
            }
        }
    }
    return is_tied ? (struct carrier){0} : best;
}

static const struct frame *site_of(struct keep_search *search, const struct source *source,
                                   const struct statement *statement)
{
    struct accounting *accounting = search->accounting;
    const struct statement *function = statement->function;
    const char *scope =
        function ? name_in(&accounting->scratch, defined_name(function, "def")) : "<module>";
    return &resolve_python_line(accounting->resolver, source->path, scope, statement->line)->frame;
}

static struct keep_line line_of_carrier(struct keep_search *search, const struct rec_path *path,
                                        const struct carrier *carrier)
{
    struct accounting *accounting = search->accounting;
    const struct carried_state *state = &carrier->state;
    struct keep_line line = {.site = site_of(search, carrier->source, state->store),
                             .carries_itself = true};
    if (carrier->rank == RANK_SAME) {
        /* The parts of a tuple are one state. */
        const char *text = recording_text(accounting->recording, path->text);
        const char *part = ends_with(text, "]") ? strrchr(text, '[') : NULL;
        line.path = part && path->names[0].kind != NAME_ENCLOSED
                        ? accounting_printf(accounting, "%.*s", (int)(part - text), text)
                        : accounting_text(accounting, path->text);
        line.function = accounting_text(accounting, path->function);
    } else {
        const char *root = name_in(&accounting->scratch, state->name);
        const struct statement *scope = scope_of(&carrier->source->statements, state->store, root);
        line.path = accounting_printf(accounting, "%s", state->name);
        line.function =
            scope ? name_in(&accounting->report->arena, defined_name(scope, "def")) : NULL;
    }
    return line;
}

static void search_path(struct keep_search *search, uint32_t path)
{
    const struct rec_path *record = &search->accounting->recording->paths.items[path];
    candidates *all = &search->of_path[path].list;
    for (size_t i = 0; i < COUNT_OF(record->names); i++) {
        if (record->names[i].kind && !search->has_sources)
            read_sources(search);
        if (record->names[i].kind && !all->count && (i == 0 || record->flags & PATH_PILES))
            *all = find_candidates(search, record, i);
    }
    bool is_added_to = false;
    EACH (candidate, *all)
        is_added_to |=
            candidate->keeping.strength == KEEPS_SURELY && !candidate->keeping.carries_itself;
    if (!is_added_to)
        search->of_path[path].carrier = find_carrier(search, path);
    search->of_path[path].is_known = true;
}

struct keep_line keep_line_find(struct accounting *accounting, uint32_t path,
                                const struct trace *made)
{
    struct keep_search *search = search_of(accounting);
    const struct rec_path *record = &accounting->recording->paths.items[path];
    if (!search->of_path[path].is_known)
        search_path(search, path);
    if (search->of_path[path].carrier.rank)
        return line_of_carrier(search, record, &search->of_path[path].carrier);
    const struct candidate *chosen = choose(search, &search->of_path[path].list, made);
    if (!chosen || chosen->is_rival)
        return (struct keep_line){0};
    const char *name = recording_text(accounting->recording, record->names[0].text);
    return (struct keep_line){
        .site = site_of(search, chosen->source, chosen->statement),
        .value = plain_value(&accounting->scratch, chosen),
        .carries_itself = chosen->keeping.carries_itself,
        .is_endless_iterator = chosen->keeping.is_endless_iterator,
        .is_returned =
            record->names[0].kind == NAME_LOCAL &&
            is_returned_by(&chosen->source->statements, chosen->statement->function, name),
    };
}
