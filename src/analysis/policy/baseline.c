#include "analysis/policy/baseline.h"

#include "analysis/map.h"
#include "analysis/policy/fingerprint.h"
#include "analysis/policy/text_file.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NOTE_PREFIX "the baseline "

/* The places in a baseline of the entries that have one fingerprint. */
typedef LIST(size_t) namesakes;

/* The findings that blame one line, whoever called it. */
struct site {
    struct baseline_entry entry;
    LIST(struct finding *) findings;
    const namesakes *candidates;
    const struct baseline_entry *match;
};

struct sites {
    struct site *items;
    size_t count;
};

/* One line of text with single spaces, so that indenting code anew changes no entry. */
static char *squeeze(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++)
        if (*in != ' ' && !iscntrl((unsigned char)*in))
            *out++ = *in;
        else if (out > text && out[-1] != ' ')
            *out++ = ' ';
    *out = '\0';
    return trim(text);
}

static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, " ");
    *rest = word + strcspn(word, " ");
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

static bool parse_fingerprint(char *word, const char **fingerprint, struct error *error)
{
    for (char *c = word; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    *fingerprint = word;
    return (strlen(word) == FINGERPRINT_DIGITS && !word[strspn(word, "0123456789abcdef")]) ||
           fail(error, "'%.100s' is not a fingerprint, which has %d hexadecimal digits", word,
                FINGERPRINT_DIGITS);
}

static bool parse_entry(struct baseline_entry *entry, char *text, struct error *error)
{
    char *comment = strchr(text, '#');
    if (comment)
        *comment++ = '\0';
    entry->description = comment ? squeeze(comment) : "";
    if (!take_limits(text, "bytes", &entry->amount, error) ||
        !parse_kind(next_word(&text), &entry->kind, error) ||
        !parse_resource(next_word(&text), &entry->resource, error) ||
        !parse_fingerprint(next_word(&text), &entry->fingerprint, error))
        return false;
    return !*trim(text) ||
           fail(error, "expected count=N, bytes=SIZE or a # comment, not '%.100s'", trim(text));
}

static bool parse_version(char *text, struct error *error)
{
    uint64_t version;
    text[strcspn(text, "#")] = '\0';
    if (!parse_count(trim(text), &version))
        return fail(error, "expected 'version %d'", BASELINE_VERSION);
    return version == BASELINE_VERSION ||
           fail(error,
                "this baseline has version %" PRIu64 ", and this cumemtrace reads version %d",
                version, BASELINE_VERSION);
}

static bool parse_line(struct baseline *baseline, struct arena *arena, char *text,
                       struct error *error)
{
    if (strspn(text, "<=>|") >= 7)
        return fail(error, "a merge conflict is left here");
    if (text[strcspn(text, ": ")] == ':')
        return fail(error, "this looks like a rule for --suppressions, not a baseline's entry");
    if (strncasecmp(text, "version", strlen("version")) == 0)
        return parse_version(text + strlen("version"), error);
    return parse_entry(ARENA_PUSH(arena, *baseline), text, error);
}

bool baseline_read(struct baseline *baseline, struct arena *arena, const char *path,
                   struct error *error)
{
    struct text_lines lines;
    if (!text_file_lines(arena, path, &lines, error))
        return false;
    struct error why;
    EACH (line, lines)
        if (!parse_line(baseline, arena, line->text, &why))
            return fail(error, "%s:%u: %s", path, line->number, why.message);
    return true;
}

/* With no debug information, the address of the call stands for its line. */
static uint64_t position(const struct finding *finding)
{
    const struct frame *site = finding->trace.site;
    return !site ? 0 : site->line ? site->line : site->offset;
}

static int by_site(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
    int order = strcmp(a->fingerprint, b->fingerprint);
    if (order)
        return order;
    /* Files of one name in two folders share their fingerprints, but not their lines. */
    const char *a_file = a->trace.site ? a->trace.site->file : NULL;
    const char *b_file = b->trace.site ? b->trace.site->file : NULL;
    order = a_file && b_file ? strcmp(a_file, b_file) : COMPARE(!a_file, !b_file);
    return order ? order : COMPARE(position(a), position(b));
}

static struct baseline_entry entry_for(struct arena *arena, const struct finding *finding)
{
    const char *source = finding->trace.site ? finding->trace.site->source : NULL;
    char *description = arena_printf(arena, "%s%s%s", fingerprint_place(arena, finding),
                                     source ? " | " : "", source ? source : "");
    return (struct baseline_entry){.kind = finding->kind,
                                   .resource = finding->resource,
                                   .fingerprint = finding->fingerprint,
                                   .description = squeeze(description)};
}

static struct sites sites_of(struct report *report, bool only_failing)
{
    struct arena *arena = &report->arena;
    LIST(struct finding *) findings = {0};
    EACH (finding, report->findings)
        if (finding->failing || !only_failing)
            *ARENA_PUSH(arena, findings) = finding;
    if (findings.count)
        qsort((void *)findings.items, findings.count, sizeof *findings.items, by_site);
    struct sites sites = {0};
    EACH (finding, findings) {
        if (finding == findings.items || by_site((void *)(finding - 1), (void *)finding) != 0)
            ARENA_PUSH(arena, sites)->entry = entry_for(arena, *finding);
        struct site *site = &sites.items[sites.count - 1];
        *ARENA_PUSH(arena, site->findings) = *finding;
        site->entry.amount.count += (*finding)->failing ? (*finding)->count : 0;
        site->entry.amount.bytes += (*finding)->failing ? (*finding)->bytes : 0;
    }
    return sites;
}

/* An entry that was written by hand may have no limit. */
static void write_limit(FILE *out, const char *key, uint64_t limit)
{
    if (limit != UINT64_MAX)
        fprintf(out, " %s=%" PRIu64, key, limit);
}

void baseline_write(FILE *out, const struct baseline *baseline)
{
    fprintf(out,
            "# Findings that cumemtrace accepts for now, an entry for each line that is blamed.\n"
            "# Delete an entry once it is fixed. --update-baseline writes this file anew.\n"
            "version %d\n",
            BASELINE_VERSION);
    EACH (entry, *baseline) {
        fprintf(out, "%s %s %s", kind_names[entry->kind], resource_names[entry->resource],
                entry->fingerprint);
        write_limit(out, "count", entry->amount.count);
        write_limit(out, "bytes", entry->amount.bytes);
        fprintf(out, "  # %s\n", entry->description);
    }
}

/* Handles and wild frees have no size. */
static bool exceeds(struct limits now, struct limits allowed)
{
    return now.bytes ? now.bytes > allowed.bytes : now.count > allowed.count;
}

static int compare_amounts(struct limits a, struct limits b)
{
    return COMPARE(a.bytes, b.bytes) ?: COMPARE(a.count, b.count);
}

enum {
    WITHIN_AMOUNT = 1,
    SAME_AMOUNT = 2,
    SAME_SOURCE = 4,
    FAILING = 8,
    BEST_LIKENESS = WITHIN_AMOUNT | SAME_AMOUNT | SAME_SOURCE | FAILING
};

/* Which of a function's lines an entry stands for, or -1. One that fails comes first, since an
 * entry spent on a suppressed line would be of no use. */
static int likeness(const struct site *site, const struct baseline_entry *entry)
{
    const struct baseline_entry *seen = &site->entry;
    if (seen->kind != entry->kind || seen->resource != entry->resource)
        return -1;
    bool failing = false;
    EACH (finding, site->findings)
        failing |= (*finding)->failing;
    bool same_amount = compare_amounts(seen->amount, entry->amount) == 0;
    bool same_source = strcmp(seen->description, entry->description) == 0;
    return FAILING * failing + SAME_SOURCE * same_source + SAME_AMOUNT * same_amount +
           WITHIN_AMOUNT * !exceeds(seen->amount, entry->amount);
}

static namesakes *entries_with(struct map *index, const char *fingerprint)
{
    bool is_new;
    return map_at(index, fingerprint, strlen(fingerprint), sizeof(namesakes), &is_new);
}

static void find_candidates(const struct baseline *baseline, struct sites sites, struct map *index)
{
    for (size_t i = 0; i < baseline->count; i++) {
        namesakes *entries = entries_with(index, baseline->items[i].fingerprint);
        *ARENA_PUSH(&index->arena, *entries) = i;
    }
    EACH (site, sites)
        site->candidates = entries_with(index, site->entry.fingerprint);
}

/* Of equally alike entries, the one nearest in amount: the smallest that is enough, which leaves
 * the larger ones to the lines that need them, or else the largest. */
static const struct baseline_entry *nearest_entry(const struct baseline *baseline,
                                                  const struct site *site, const bool *taken,
                                                  int wanted)
{
    const struct baseline_entry *nearest = NULL;
    int nearer = wanted & WITHIN_AMOUNT ? -1 : 1;
    EACH (place, *site->candidates) {
        const struct baseline_entry *entry = &baseline->items[*place];
        if (!taken[*place] && likeness(site, entry) == wanted &&
            (!nearest || compare_amounts(entry->amount, nearest->amount) == nearer))
            nearest = entry;
    }
    return nearest;
}

/* Returns, for each entry, whether a site took it. The sites' candidates live in `index`. */
static const bool *pair_up(const struct baseline *baseline, struct sites sites, struct map *index)
{
    bool *taken = arena_alloc(&index->arena, baseline->count, sizeof *taken);
    find_candidates(baseline, sites, index);
    for (int wanted = BEST_LIKENESS; wanted >= 0; wanted--)
        EACH (site, sites) {
            if (site->match)
                continue;
            site->match = nearest_entry(baseline, site, taken, wanted);
            if (site->match)
                taken[site->match - baseline->items] = true;
        }
    return taken;
}

static int by_description(const void *left, const void *right)
{
    const struct baseline_entry *a = left, *b = right;
    int order = strcmp(a->description, b->description);
    order = order ? order : strcmp(a->fingerprint, b->fingerprint);
    return order ? order : compare_amounts(a->amount, b->amount);
}

/* Returns whether anything of `old` was kept that `seen` lacked. Where their texts differ, the line
 * was edited, or it is new and the old one was not seen. A second entry would let some new leak
 * pass in the first case, and a raised one in the second. So the old entry stays as it is, and a
 * whole run decides. */
static bool keep_old(struct baseline_entry *seen, const struct baseline_entry *old)
{
    if (strcmp(seen->description, old->description) != 0) {
        *seen = *old;
        return true;
    }
    bool kept = seen->amount.count < old->amount.count || seen->amount.bytes < old->amount.bytes;
    seen->amount.count = MAX(seen->amount.count, old->amount.count);
    seen->amount.bytes = MAX(seen->amount.bytes, old->amount.bytes);
    return kept;
}

struct baseline baseline_of(struct report *report, const struct baseline *least, size_t *kept)
{
    struct baseline baseline = {0};
    struct sites sites = sites_of(report, true);
    struct map index = {0};
    const bool *taken = pair_up(least, sites, &index);
    *kept = 0;
    EACH (site, sites) {
        *kept += site->match && keep_old(&site->entry, site->match);
        *ARENA_PUSH(&report->arena, baseline) = site->entry;
    }
    EACH (entry, *least)
        if (!taken[entry - least->items]) {
            *ARENA_PUSH(&report->arena, baseline) = *entry;
            ++*kept;
        }
    map_free(&index);
    if (baseline.count)
        qsort(baseline.items, baseline.count, sizeof *baseline.items, by_description);
    return baseline;
}

static const char *note_if_larger(struct arena *arena, struct limits now, struct limits before)
{
    if (!exceeds(now, before))
        return NULL;
    if (now.bytes)
        return arena_printf(arena, NOTE_PREFIX "allows this line %" PRIu64 " bytes, not %" PRIu64,
                            before.bytes, now.bytes);
    return arena_printf(arena, NOTE_PREFIX "allows this line %" PRIu64 ", not %" PRIu64,
                        before.count, now.count);
}

static const char *note_if_known(const struct baseline *baseline, const struct site *site)
{
    EACH (place, *site->candidates)
        if (likeness(site, &baseline->items[*place]) >= 0)
            return NOTE_PREFIX "has fewer such lines in this function; this one seems new";
    return NULL;
}

static void judge_site(const struct baseline *baseline, const struct site *site,
                       struct arena *arena, bool sizes)
{
    const char *note = !site->match ? note_if_known(baseline, site)
                       : sizes      ? note_if_larger(arena, site->entry.amount, site->match->amount)
                                    : NULL;
    EACH (each, site->findings) {
        struct finding *finding = *each;
        if (finding->failing && note) {
            *ARENA_PUSH(arena, finding->notes) = note;
        } else if (finding->failing && site->match) {
            finding->failing = false;
            finding->excuse = EXCUSE_BASELINE;
        }
    }
}

void baseline_apply(const struct baseline *baseline, struct report *report, bool sizes)
{
    struct arena *arena = &report->arena;
    struct sites sites = sites_of(report, false);
    struct map index = {0};
    const bool *taken = pair_up(baseline, sites, &index);
    EACH (site, sites)
        judge_site(baseline, site, arena, sizes);
    EACH (entry, *baseline)
        if (!taken[entry - baseline->items])
            *ARENA_PUSH(arena, report->fixed) = (struct fixed_finding){
                entry->fingerprint,
                arena_printf(arena, "%s (%s) %s", kind_names[entry->kind],
                             resource_names[entry->resource], entry->description)};
    map_free(&index);
}

bool baseline_wrote_note(const char *note)
{
    return starts_with(note, NOTE_PREFIX);
}
