#include "analysis/policy/suppressions.h"

#include "analysis/map.h"
#include "analysis/policy/suppression_matches.h"
#include "common/files/text_file.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* "make_cache 64MiB" would match nothing, and the user would be left to wonder why. */
static bool has_misspelt_limit(const char *pattern)
{
    uint64_t size;
    for (const char *space = pattern; (space = strchr(space, ' ')); space++)
        if (parse_size(space + 1, &size))
            return true;
    return strcasestr(pattern, "max=") || strcasestr(pattern, "count=") ||
           strcasestr(pattern, " max:") || strcasestr(pattern, " count:");
}

static bool parse_suppression(struct suppression *suppression, char *text, struct error *error)
{
    char *colon = strchr(text, ':');
    if (!colon || colon[1] == ':')
        return fail(error, "expected KIND:PATTERN, such as leak:make_cache, but found '%.100s'",
                    text);
    *colon = '\0';
    const char *kind = trim(text);
    suppression->any_kind = strcmp(kind, "*") == 0;
    if (!suppression->any_kind && !parse_kind(kind, &suppression->kind, error))
        return false;
    if (!take_limits(colon + 1, "max", &suppression->limits, error))
        return false;
    suppression->pattern = trim(colon + 1);
    if (!suppression->pattern[strspn(suppression->pattern, "^$")])
        return fail(error, "the pattern is empty; write %s:* to match everything", kind);
    if (has_misspelt_limit(suppression->pattern))
        return fail(error, "a limit is written max=SIZE or count=N, after the pattern");
    return true;
}

bool suppressions_read(struct suppressions *suppressions, struct arena *arena, const char *path,
                       struct error *error)
{
    struct text_lines lines;
    if (!text_file_lines(arena, path, &lines, error))
        return false;
    EACH (line, lines) {
        /* A '#' with no space before it is part of a name, as in {lambda()#1}. */
        char *comment = strstr(line->text, " #");
        if (comment)
            *comment = '\0';
        struct suppression *suppression = ARENA_PUSH(arena, *suppressions);
        *suppression = (struct suppression){
            .file = path, .line = line->number, .text = arena_strdup(arena, trim(line->text))};
        struct error why;
        if (!parse_suppression(suppression, line->text, &why))
            return fail(error, "%s:%u: %s", path, line->number, why.message);
    }
    return true;
}

static struct limits most_in_one_process(struct arena *arena, const struct report *report,
                                         finding_numbers matches)
{
    struct limits most = {0};
    if (!matches.count)
        return most;
    struct limits *sums = arena_alloc(arena, report->processes.count, sizeof *sums);
    EACH (number, matches) {
        const struct finding *finding = &report->findings.items[*number];
        if (!finding->shares.count) {
            most.count += finding->count;
            most.bytes += finding->bytes;
        }
        EACH (share, finding->shares) {
            struct limits *sum = &sums[share->process];
            sum->count += share->count;
            sum->bytes += share->bytes;
            most = (struct limits){MAX(most.count, sum->count), MAX(most.bytes, sum->bytes)};
        }
    }
    return most;
}

/* A finding belongs to the first suppression that accepts it, and counts toward no later one. */
static finding_numbers not_yet_accepted(finding_numbers matches, const bool *accepted)
{
    finding_numbers left = {matches.items, 0};
    EACH (number, matches)
        if (!accepted[*number])
            left.items[left.count++] = *number;
    return left;
}

static struct suppression_use use_of(struct arena *arena, const struct suppression *suppression,
                                     const struct report *report, finding_numbers matches)
{
    struct limits most = most_in_one_process(arena, report, matches);
    struct suppression_use use = {
        .file = suppression->file,
        .text = suppression->text,
        .line = suppression->line,
        .findings = matches.count,
        .exceeded =
            most.count > suppression->limits.count || most.bytes > suppression->limits.bytes,
    };
    EACH (number, matches) {
        use.count += report->findings.items[*number].count;
        use.bytes += report->findings.items[*number].bytes;
    }
    return use;
}

void suppressions_apply(const struct suppressions *suppressions, struct report *report,
                        const char *source_root)
{
    if (!suppressions->count)
        return;
    struct arena scratch = {0};
    finding_numbers *all = suppression_matches(&scratch, suppressions, report, source_root);
    bool *accepted = arena_alloc(&scratch, report->findings.count, sizeof *accepted);
    for (size_t i = 0; i < suppressions->count; i++) {
        finding_numbers matches = not_yet_accepted(all[i], accepted);
        struct suppression_use use = use_of(&scratch, &suppressions->items[i], report, matches);
        *ARENA_PUSH(&report->arena, report->suppressions) = use;
        if (use.exceeded)
            continue;
        EACH (number, matches) {
            accepted[*number] = true;
            report->findings.items[*number].excuse = EXCUSE_SUPPRESSED;
            report->findings.items[*number].failing = false;
        }
    }
    arena_free(&scratch);
}

/* Every stack of a program passes through these, so a pattern that named one would hide everything.
 */
static bool is_outermost(const char *function)
{
    return strcmp(function, "main") == 0 || strcmp(function, "<module>") == 0;
}

static char *pattern_for(struct arena *arena, const struct trace *trace)
{
    const struct frame *site = trace->site;
    if (site && site->file && (!site->function || is_outermost(site->function)))
        return arena_printf(arena, "^%s:%u$", base_name(site->file), site->line);
    const char *name = !site ? trace->call : site->function ? site->function : site->module;
    return name && *name ? arena_printf(arena, "^%s$", name) : arena_printf(arena, "*");
}

/* What would be read back as a comment, a limit or another line becomes a wildcard. */
static struct suppression suppression_for(struct arena *arena, const struct finding *finding)
{
    char *pattern = pattern_for(arena, &finding->trace);
    for (char *c = pattern; *c; c++)
        if (iscntrl((unsigned char)*c) || (*c == '=' && !strstr(pattern, "operator")) ||
            (*c == ' ' && (c[1] == '#' || strpbrk(c, "=:"))))
            *c = '*';
    return (struct suppression){
        .kind = finding->kind,
        .pattern = pattern,
        .text = arena_printf(arena, "%s:%s", kind_names[finding->kind], pattern)};
}

/* A pattern may match more findings than the one that it was made for. So the limits are taken from
 * all that it will match when the lines are read back in this order. */
void suppressions_generate(FILE *out, const struct report *report, const char *source_root)
{
    struct map texts = {0};
    struct arena *arena = &texts.arena;
    struct suppressions made = {0};
    bool *accepted = arena_alloc(arena, report->findings.count, sizeof *accepted);
    EACH (finding, report->findings) {
        accepted[finding - report->findings.items] = finding->excuse == EXCUSE_SUPPRESSED;
        if (!finding->failing || finding->kind == KIND_PEAK)
            continue;
        struct suppression suppression = suppression_for(arena, finding);
        if (map_add(&texts, suppression.text))
            *ARENA_PUSH(arena, made) = suppression;
    }
    finding_numbers *all = suppression_matches(arena, &made, report, source_root);
    for (size_t i = 0; i < made.count; i++) {
        finding_numbers matches = not_yet_accepted(all[i], accepted);
        struct limits most = most_in_one_process(arena, report, matches);
        if (matches.count)
            fprintf(out, "%s max=%" PRIu64 " count=%" PRIu64 "\n", made.items[i].text, most.bytes,
                    most.count);
        EACH (number, matches)
            accepted[*number] = true;
    }
    map_free(&texts);
}
