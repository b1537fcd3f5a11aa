#include "analysis/policy/suppression_matches.h"

#include "analysis/map.h"
#include "analysis/policy/checkout.h"
#include "analysis/policy/pattern_index.h"
#include "common/text.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

struct matcher {
    struct arena *arena;
    const struct suppressions *suppressions;
    struct checkout checkout;
    struct pattern_index *index;
    struct map frames, calls; /* These hold the patterns that match each frame and each call. */
    finding_numbers *matches;
};

/* A pattern with no '/' sees the path below the checkout. One with a '/' may also begin above it,
 * provided that it does not end there. */
static bool path_matches(const struct checkout *checkout, const char *pattern, const char *path)
{
    bool has_slash = strchr(pattern, '/');
    size_t above = shared_folders(has_slash ? checkout->root : checkout->deepest, path);
    if (pattern_matches(pattern, path + above) || pattern_matches(pattern, base_name(path)))
        return true;
    if (!has_slash || !pattern_matches(pattern, path))
        return false;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)above, path);
    return !pattern_matches(pattern, folder);
}

/* Only a pattern such as net.cu:41 is tried on lines, and it must match the whole number. */
static bool line_matches(const struct checkout *checkout, const char *pattern, const char *line)
{
    const char *colon = strrchr(pattern, ':');
    if (!colon || !isdigit((unsigned char)colon[1]))
        return false;
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s%s", pattern, ends_with(pattern, "$") ? "" : "$");
    return path_matches(checkout, whole, line);
}

/* LeakSanitizer's patterns may give a function's parameters, which a frame's name lacks. */
static bool signature_matches(const char *pattern, const char *function)
{
    const char *open = strchr(pattern, '(');
    while (open && starts_with(open, "(anonymous"))
        open = strchr(open + 1, '(');
    if (!open || open == pattern || strstr(open, ")::") ||
        !(isalnum((unsigned char)open[-1]) || strchr("_>", open[-1])))
        return false;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s$", (int)(open - pattern), pattern);
    return pattern_matches(name, function);
}

static pattern_numbers patterns_matching(struct matcher *matcher, const struct frame *frame)
{
    char line[PATH_MAX] = "";
    if (frame->file)
        snprintf(line, sizeof line, "%s:%u", frame->file, frame->line);
    const char *texts[] = {frame->function, frame->module, line};
    pattern_numbers candidates = pattern_candidates(matcher->index, texts, COUNT_OF(texts));
    pattern_numbers matching = {0};
    EACH (number, candidates) {
        const char *pattern = matcher->suppressions->items[*number].pattern;
        if (pattern_matches(pattern, frame->function) || pattern_matches(pattern, frame->module) ||
            signature_matches(pattern, frame->function) ||
            (frame->file && (path_matches(&matcher->checkout, pattern, frame->file) ||
                             line_matches(&matcher->checkout, pattern, line))))
            *ARENA_PUSH(matcher->arena, matching) = *number;
    }
    return matching;
}

static void add_matches(struct matcher *matcher, pattern_numbers patterns, enum kind kind,
                        size_t finding)
{
    EACH (number, patterns) {
        const struct suppression *suppression = &matcher->suppressions->items[*number];
        finding_numbers *matches = &matcher->matches[*number];
        if ((suppression->any_kind || suppression->kind == kind) &&
            (!matches->count || matches->items[matches->count - 1] != finding))
            *ARENA_PUSH(matcher->arena, *matches) = finding;
    }
}

static pattern_numbers patterns_of_frame(struct matcher *matcher, const struct frame *frame)
{
    bool is_new;
    pattern_numbers *known = MAP_AT(&matcher->frames, frame, pattern_numbers, &is_new);
    if (is_new)
        *known = patterns_matching(matcher, frame);
    return *known;
}

static pattern_numbers patterns_of_call(struct matcher *matcher, const char *call)
{
    bool is_new;
    pattern_numbers *known = map_at(&matcher->calls, call, strlen(call), sizeof *known, &is_new);
    if (is_new)
        *known = patterns_matching(matcher, &(struct frame){.function = call});
    return *known;
}

finding_numbers *suppression_matches(struct arena *arena, const struct suppressions *suppressions,
                                     const struct report *report, const char *source_root)
{
    LIST(const char *) patterns = {0};
    EACH (suppression, *suppressions)
        *ARENA_PUSH(arena, patterns) = suppression->pattern;
    struct matcher matcher = {
        .arena = arena,
        .suppressions = suppressions,
        .checkout = checkout_of(arena, report, source_root),
        .index = pattern_index_of(arena, patterns.items, patterns.count),
        .matches = arena_alloc(arena, suppressions->count, sizeof *matcher.matches),
    };
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct trace *trace = &report->findings.items[i].trace;
        enum kind kind = report->findings.items[i].kind;
        /* A finding with no call and no frame must still match the pattern "*". */
        add_matches(&matcher, patterns_of_call(&matcher, trace->call ?: "?"), kind, i);
        if (trace->site)
            add_matches(&matcher, patterns_of_frame(&matcher, trace->site), kind, i);
        EACH (frame, trace->stack)
            add_matches(&matcher, patterns_of_frame(&matcher, *frame), kind, i);
    }
    map_free(&matcher.frames);
    map_free(&matcher.calls);
    return matcher.matches;
}
