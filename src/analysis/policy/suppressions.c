#include "analysis/policy/suppressions.h"

#include "analysis/map.h"
#include "analysis/policy/text_file.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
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

static bool parse_rule(struct suppression *rule, char *text, struct error *error)
{
    char *colon = strchr(text, ':');
    if (!colon || colon[1] == ':')
        return fail(error, "expected KIND:PATTERN, such as leak:make_cache, but found '%.100s'",
                    text);
    *colon = '\0';
    const char *kind = trim(text);
    rule->any_kind = strcmp(kind, "*") == 0;
    if (!rule->any_kind && !parse_kind(kind, &rule->kind, error))
        return false;
    if (!take_limits(colon + 1, "max", &rule->limits, error))
        return false;
    rule->pattern = trim(colon + 1);
    if (!rule->pattern[strspn(rule->pattern, "^$")])
        return fail(error, "the pattern is empty; write %s:* to match everything", kind);
    if (has_misspelt_limit(rule->pattern))
        return fail(error, "a limit is written max=SIZE or count=N, after the pattern");
    return true;
}

bool suppressions_read(struct suppressions *rules, struct arena *arena, const char *path,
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
        struct suppression *rule = ARENA_PUSH(arena, *rules);
        *rule = (struct suppression){
            .file = path, .line = line->number, .text = arena_strdup(arena, trim(line->text))};
        struct error why;
        if (!parse_rule(rule, line->text, &why))
            return fail(error, "%s:%u: %s", path, line->number, why.message);
    }
    return true;
}

/* Only a pattern such as net.cu:41 is tried on lines, and it must match the whole number. */
static bool line_matches(const char *pattern, const struct frame *frame)
{
    const char *colon = strrchr(pattern, ':');
    if (!colon || !isdigit((unsigned char)colon[1]) || !frame->file)
        return false;
    char place[PATH_MAX], whole[PATH_MAX];
    snprintf(place, sizeof place, "%s:%u", frame->file, frame->line);
    snprintf(whole, sizeof whole, "%s%s", pattern, ends_with(pattern, "$") ? "" : "$");
    return pattern_matches(whole, place) || pattern_matches(whole, base_name(place));
}

/* LeakSanitizer's rules may give a function's parameters, which a frame's name lacks. */
static bool signature_matches(const char *pattern, const struct frame *frame)
{
    const char *open = strchr(pattern, '(');
    while (open && starts_with(open, "(anonymous"))
        open = strchr(open + 1, '(');
    if (!open || open == pattern || strstr(open, ")::") ||
        !(isalnum((unsigned char)open[-1]) || strchr("_>", open[-1])))
        return false;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s$", (int)(open - pattern), pattern);
    return pattern_matches(name, frame->function);
}

static bool frame_matches(const char *pattern, const struct frame *frame)
{
    return pattern_matches(pattern, frame->function) || pattern_matches(pattern, frame->module) ||
           pattern_matches(pattern, frame->file) ||
           (frame->file && pattern_matches(pattern, base_name(frame->file))) ||
           line_matches(pattern, frame) || signature_matches(pattern, frame);
}

static bool rule_matches(const struct suppression *rule, const struct finding *finding)
{
    if (finding->excuse || (!rule->any_kind && rule->kind != finding->kind))
        return false;
    const struct trace *trace = &finding->trace;
    EACH (frame, trace->stack)
        if (frame_matches(rule->pattern, *frame))
            return true;
    return (trace->site && frame_matches(rule->pattern, trace->site)) ||
           pattern_matches(rule->pattern, trace->call) || strcmp(rule->pattern, "*") == 0;
}

struct matches {
    struct finding **items;
    size_t count;
};

static struct limits most_in_one_process(struct report *report, const struct matches *matches)
{
    struct limits *sums = arena_alloc(&report->arena, report->processes.count, sizeof *sums);
    struct limits most = {0};
    EACH (match, *matches) {
        if (!(*match)->shares.count) {
            most.count += (*match)->count;
            most.bytes += (*match)->bytes;
        }
        EACH (share, (*match)->shares) {
            struct limits *sum = &sums[share->process];
            sum->count += share->count;
            sum->bytes += share->bytes;
            most = (struct limits){MAX(most.count, sum->count), MAX(most.bytes, sum->bytes)};
        }
    }
    return most;
}

static void apply_rule(const struct suppression *rule, struct report *report)
{
    struct arena *arena = &report->arena;
    struct suppression_use *use = ARENA_PUSH(arena, report->suppressions);
    *use = (struct suppression_use){.file = rule->file, .text = rule->text, .line = rule->line};
    struct matches matches = {0};
    EACH (finding, report->findings)
        if (rule_matches(rule, finding)) {
            *ARENA_PUSH(arena, matches) = finding;
            use->findings++;
            use->count += finding->count;
            use->bytes += finding->bytes;
        }
    struct limits most = most_in_one_process(report, &matches);
    use->exceeded = most.count > rule->limits.count || most.bytes > rule->limits.bytes;
    if (use->exceeded)
        return;
    EACH (match, matches) {
        (*match)->excuse = EXCUSE_SUPPRESSED;
        (*match)->failing = false;
    }
}

void suppressions_apply(const struct suppressions *rules, struct report *report)
{
    EACH (rule, *rules)
        apply_rule(rule, report);
}

/* Every stack of a program passes through these, so a rule that named one would hide everything. */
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
static const char *rule_for(struct arena *arena, const struct finding *finding)
{
    char *pattern = pattern_for(arena, &finding->trace);
    for (char *c = pattern; *c; c++)
        if (iscntrl((unsigned char)*c) || (*c == '=' && !strstr(pattern, "operator")) ||
            (*c == ' ' && (c[1] == '#' || strpbrk(c, "=:"))))
            *c = '*';
    return arena_printf(arena, "%s:%s", kind_names[finding->kind], pattern);
}

void suppressions_generate(FILE *out, const struct report *report)
{
    struct map written = {0};
    EACH (finding, report->findings) {
        const char *rule = finding->failing ? rule_for(&written.arena, finding) : NULL;
        if (rule && map_add(&written, rule))
            fprintf(out, "%s\n", rule);
    }
    map_free(&written);
}
