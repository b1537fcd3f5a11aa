#include "analysis/policy/pairing.h"

#include "analysis/map.h"
#include "analysis/sorted.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* A round pairs the paths and entries that have the same key, where the entry fits the path. */
enum key {
    KEY_EXACT,    /* The function, its callers and the text of the line are the same. */
    KEY_CALLERS,  /* The function and its callers are the same. */
    KEY_FUNCTION, /* The function is the same, and the callers are alike. */
    KEY_SOURCE,   /* The file and the text of the line are the same. This serves version 1. */
};

enum fit {
    FIT_EQUAL,
    FIT_WITHIN,
    FIT_LARGER, /* The path may be larger, but has not begun to grow. */
    FIT_ANY,
};

/* An entry stands for one path. The surest pairs are made first, and a path that differs from its
 * entry in more than size is paired only if it is no larger. */
static const struct round {
    enum key key;
    enum fit fit;
} rounds[] = {
    {KEY_EXACT, FIT_EQUAL},     {KEY_EXACT, FIT_WITHIN},   {KEY_EXACT, FIT_LARGER},
    {KEY_CALLERS, FIT_EQUAL},   {KEY_CALLERS, FIT_WITHIN}, {KEY_FUNCTION, FIT_EQUAL},
    {KEY_FUNCTION, FIT_WITHIN}, {KEY_CALLERS, FIT_LARGER}, {KEY_SOURCE, FIT_WITHIN},
    {KEY_EXACT, FIT_ANY},       {KEY_CALLERS, FIT_ANY},
};

typedef LIST(const struct baseline_entry *) entries;

struct pairing {
    struct arena *arena;
    const struct baseline *baseline;
    entries by_amount;
    bool *used;
    struct map callers; /* This is the set of "FINGERPRINT NAME" for every caller in an entry. */
};

int compare_amounts(struct limits a, struct limits b)
{
    return COMPARE(a.bytes, b.bytes) ?: COMPARE(a.count, b.count);
}

static bool is_within(struct limits amount, struct limits allowed)
{
    return amount.count <= allowed.count && amount.bytes <= allowed.bytes;
}

bool has_begun_to_grow(const struct call_path *path, const struct baseline_entry *entry)
{
    if (path->seen.rise <= entry->rise || is_within(path->seen.amount, entry->amount))
        return false;
    /* Version 1 does not say what grew. A leak that did had more than two iterations' blocks. */
    return entry->callers ||
           (entry->kind != KIND_GROWTH &&
            (double)entry->amount.count <= 2 * MAX(path->blocks_per_iteration, 1));
}

static const char *source_in(const struct baseline_entry *entry)
{
    return strstr(entry->description, SOURCE_MARK);
}

/* Returns null if the entry takes no part in rounds with this key. */
static const char *key_of(struct arena *arena, const struct baseline_entry *entry, enum key key)
{
    const char *text = entry->description;
    if (key == KEY_FUNCTION)
        return entry->callers ? entry->fingerprint : NULL;
    if (key != KEY_SOURCE)
        return arena_printf(arena, "%s %s %s", entry->fingerprint, entry->callers ?: "",
                            key == KEY_EXACT ? text : "");
    /* Version 1 has other names for OpenMP's regions and for Rust's functions. */
    return entry->callers || !source_in(entry)
               ? NULL
               : arena_printf(arena, "%.*s%s", (int)strcspn(text, " "), text, source_in(entry));
}

/* This is one name in a list of callers. Its text does not end with the name. */
struct name {
    const char *text;
    size_t length;
};

/* Moves `name`, which starts zeroed, to the next one in the list. Returns false at the end. */
static bool next_name(const char *list, struct name *name)
{
    if (!list || strcmp(list, NO_CALLERS) == 0 || (name->text && !name->text[name->length]))
        return false;
    name->text = name->text ? name->text + name->length + 1 : list;
    name->length = strcspn(name->text, ",");
    return true;
}

static const char *caller_key(struct arena *arena, const char *fingerprint, struct name name)
{
    return arena_printf(arena, "%s %.*s", fingerprint, (int)name.length, name.text);
}

static bool has_only_known_callers(struct pairing *pairing, const struct baseline_entry *seen)
{
    for (struct name name = {0}; next_name(seen->callers, &name);)
        if (!map_has(&pairing->callers, caller_key(pairing->arena, seen->fingerprint, name)))
            return false;
    return true;
}

static bool lists_name(const char *list, struct name wanted)
{
    for (struct name name = {0}; next_name(list, &name);)
        if (name.length == wanted.length && memcmp(name.text, wanted.text, name.length) == 0)
            return true;
    return false;
}

static bool lists_all(const char *list, const char *wanted)
{
    for (struct name name = {0}; next_name(wanted, &name);)
        if (!lists_name(list, name))
            return false;
    return true;
}

static bool fits(const struct call_path *path, const struct baseline_entry *entry,
                 struct round round)
{
    const struct baseline_entry *seen = &path->seen;
    if (seen->kind != entry->kind || seen->resource != entry->resource)
        return false;
    if (round.fit == FIT_EQUAL)
        return compare_amounts(seen->amount, entry->amount) == 0;
    if (round.fit == FIT_WITHIN)
        return is_within(seen->amount, entry->amount);
    bool is_other_line = round.key != KEY_EXACT && source_in(seen) && source_in(entry);
    return !is_other_line && (round.fit == FIT_ANY || !has_begun_to_grow(path, entry));
}

/* An optimiser drops the frame of a function that ends in a call, and merges equal functions. So
 * callers are alike if the baseline knows them all, or if they include all of the entry's. */
static void pair_path(struct pairing *pairing, struct call_path *path, entries *candidates,
                      struct round round)
{
    bool any_callers = round.key != KEY_FUNCTION || has_only_known_callers(pairing, &path->seen);
    EACH (candidate, *candidates) {
        const struct baseline_entry *entry = *candidate;
        bool *used = &pairing->used[entry - pairing->baseline->items];
        if (*used || !fits(path, entry, round) ||
            !(any_callers || lists_all(path->seen.callers, entry->callers)))
            continue;
        *used = true;
        path->match = entry;
        path->is_exact_match =
            round.key == KEY_EXACT ||
            (round.key == KEY_CALLERS && !(source_in(entry) && source_in(&path->seen)));
        break;
    }
    /* This keeps a round linear when thousands of paths have one key. */
    while (candidates->count && pairing->used[*candidates->items - pairing->baseline->items])
        *candidates = (entries){candidates->items + 1, candidates->count - 1};
}

static entries *entries_with(struct map *index, const char *key)
{
    bool is_new;
    return map_at(index, key, strlen(key), sizeof(entries), &is_new);
}

static void play_round(struct pairing *pairing, struct call_paths paths, struct round round)
{
    struct map index = {0};
    const char *key;
    EACH (entry, pairing->by_amount)
        if (!pairing->used[*entry - pairing->baseline->items] &&
            (key = key_of(&index.arena, *entry, round.key))) {
            entries *same_key = entries_with(&index, key);
            *ARENA_PUSH(&index.arena, *same_key) = *entry;
        }
    bool has_entries = index.entries;
    EACH (path, paths)
        if (has_entries && !(*path)->match &&
            (key = key_of(&index.arena, &(*path)->seen, round.key)))
            pair_path(pairing, *path, entries_with(&index, key), round);
    map_free(&index);
}

static int smaller_entry_first(const void *left, const void *right)
{
    const struct baseline_entry *a = *(const struct baseline_entry *const *)left;
    const struct baseline_entry *b = *(const struct baseline_entry *const *)right;
    return compare_amounts(a->amount, b->amount) ?: COMPARE(a, b);
}

static int smaller_path_first(const void *left, const void *right)
{
    const struct call_path *a = *(struct call_path *const *)left;
    const struct call_path *b = *(struct call_path *const *)right;
    return COMPARE(b->failing, a->failing)
               ?: compare_amounts(a->seen.amount, b->seen.amount)
                      ?: COMPARE(a->findings.items[0], b->findings.items[0]);
}

/* With both sides sorted, each path takes the smallest entry that is enough for it. Paths that fail
 * choose first, since an entry is of no use to one that is suppressed. */
static void play_rounds(struct pairing *pairing, struct call_paths paths)
{
    SORT(paths, smaller_path_first);
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        play_round(pairing, paths, rounds[i]);
}

/* A whole line is what an entry of version 1 stands for: all of its paths, taken together. */
struct whole_line {
    struct call_path sum;
    struct call_paths paths;
};

static bool has_same_block_size(struct limits a, struct limits b)
{
    return (unsigned __int128)a.bytes * b.count == (unsigned __int128)b.bytes * a.count;
}

static bool take_from(struct limits *left, struct limits amount)
{
    if (!is_within(amount, *left))
        return false;
    *left = (struct limits){left->count - amount.count, left->bytes - amount.bytes};
    return true;
}

static void give_entry(struct call_path *path, const struct call_path *line)
{
    path->match = line->match;
    path->is_exact_match = line->is_exact_match;
}

/* Such an entry does not name its callers, but its amount is the sum of theirs. So it goes to the
 * paths that fit into it, and the others are new callers. If no choice of paths explains it, and
 * only the sizes or only the number of blocks differ, the same callers ran on other input. */
static void share_entry(struct whole_line *line)
{
    struct limits allowed = line->sum.match->amount, left = allowed, total = line->sum.seen.amount;
    for (size_t i = line->paths.count; i-- > 0;) {
        struct call_path *path = line->paths.items[i];
        if (!path->failing || take_from(&left, path->seen.amount))
            give_entry(path, &line->sum);
    }
    size_t failing = 0;
    EACH (path, line->paths)
        failing += (*path)->failing;
    bool is_explained = !left.count && !left.bytes;
    bool ran_longer = failing <= allowed.count && has_same_block_size(total, allowed);
    if (failing == 1 || total.count == allowed.count || (ran_longer && !is_explained))
        EACH (path, line->paths)
            give_entry(*path, &line->sum);
}

static void add_to_line(struct arena *arena, struct whole_line *line, struct call_path *path)
{
    *ARENA_PUSH(arena, line->paths) = path;
    if (line->paths.count == 1) {
        line->sum = *path;
        line->sum.seen.callers = NULL;
    } else if (path->failing) {
        line->sum.seen.amount.count += path->seen.amount.count;
        line->sum.seen.amount.bytes += path->seen.amount.bytes;
    }
}

/* The paths must be sorted, so that a line's failing ones come first, from the smallest. */
static void pair_whole_lines(struct pairing *pairing, struct call_paths paths)
{
    struct map lines = {0};
    struct call_paths sums = {0};
    EACH (path, paths) {
        if ((*path)->match)
            continue;
        bool is_new;
        const char *key = (*path)->line;
        struct whole_line *line = map_at(&lines, key, strlen(key), sizeof *line, &is_new);
        add_to_line(pairing->arena, line, *path);
        if (is_new)
            *ARENA_PUSH(pairing->arena, sums) = &line->sum;
    }
    play_rounds(pairing, sums);
    EACH (sum, sums)
        if ((*sum)->match)
            share_entry((struct whole_line *)*sum);
    map_free(&lines);
}

const bool *pair_with_entries(struct arena *arena, const struct baseline *baseline,
                              struct call_paths paths)
{
    struct pairing pairing = {.arena = arena, .baseline = baseline};
    pairing.used = arena_alloc(arena, baseline->count, sizeof *pairing.used);
    EACH (entry, *baseline) {
        *ARENA_PUSH(arena, pairing.by_amount) = entry;
        for (struct name name = {0}; next_name(entry->callers, &name);)
            map_add(&pairing.callers, caller_key(arena, entry->fingerprint, name));
    }
    if (baseline->count)
        qsort((void *)pairing.by_amount.items, baseline->count, sizeof *pairing.by_amount.items,
              smaller_entry_first);
    play_rounds(&pairing, paths);
    pair_whole_lines(&pairing, paths);
    map_free(&pairing.callers);
    return pairing.used;
}
