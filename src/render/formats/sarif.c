/* SARIF 2.1.0, for code scanning. A finding's history is a code flow. */
#include "render/formats.h"

#include "render/buffer.h"
#include "render/escape.h"
#include "render/formats/repository.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "render/wording/verdict.h"
#include "report/json.h"

#include <ctype.h>
#include <string.h>

#define ROOT_ID "%SRCROOT%"

enum {
    MOST_FRAMES = 12,   /* Code scanning limits the size of an upload. */
    MOST_RESULTS = 5000 /* It shows no more, and refuses a file with five times as many. */
};

struct sarif {
    struct arena arena;
    const struct report *report;
    const char *root;
    size_t accepted, surplus; /* the findings that are left out */
};

static json_t *plain(struct sarif *sarif, const char *text)
{
    return json_of_text(printable(&sarif->arena, text));
}

/* In a message, "{0}" is a placeholder and "[text](target)" a link. */
static json_t *message(struct sarif *sarif, const char *text)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    for (const char *c = printable(&sarif->arena, text); *c; c++) {
        fputc(*c, out);
        if (*c == '{' || *c == '}')
            fputc(*c, out);
        else if (*c == ']' && c[1] == '(')
            fputc(' ', out);
    }
    return json_pack("{s:o}", "text", json_of_text(buffer_close(&buffer, &sarif->arena)));
}

static const char *uri_of(struct sarif *sarif, const char *path)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    fputs(*path == '/' ? "file://" : "", out);
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        fprintf(out, (*c < 0x80 && isalnum(*c)) || strchr("/-._~", *c) ? "%c" : "%%%02X", *c);
    return buffer_close(&buffer, &sarif->arena);
}

/* GitHub refuses a result without a file, so a frame that has none is placed in its module. */
static json_t *location(struct sarif *sarif, const struct frame *frame, const char *remark)
{
    static const struct frame unknown;
    frame = frame ? frame : &unknown;
    const char *path = repository_path(&sarif->arena, sarif->root,
                                       or_else(frame->file, or_else(frame->module, "unknown")));
    json_t *artifact = json_pack("{s:s, s:s*}", "uri", uri_of(sarif, path), "uriBaseId",
                                 *path == '/' ? NULL : ROOT_ID);
    json_t *region = frame->file && frame->line
                         ? json_pack("{s:o}", "startLine", json_of_count(frame->line))
                         : NULL;
    json_t *function = frame->function
                           ? json_pack("[{s:o, s:s}]", "fullyQualifiedName",
                                       plain(sarif, frame->function), "kind", "function")
                           : NULL;
    return json_pack("{s:{s:o, s:o*}, s:o*, s:o*}", "physicalLocation", "artifactLocation",
                     artifact, "region", region, "logicalLocations", function, "message",
                     remark ? message(sarif, remark) : NULL);
}

static json_t *annotated(struct sarif *sarif, const struct trace *trace, const char *remark)
{
    return location(sarif, frame_to_annotate(&sarif->arena, sarif->root, trace), remark);
}

/* The site and the user's nearest callers. */
static json_t *stack(struct sarif *sarif, const struct trace *trace)
{
    json_t *frames = json_array();
    for (size_t i = site_depth(trace); i < trace->stack.count; i++) {
        const struct frame *frame = trace->stack.items[i];
        if ((frame->mine || !json_array_size(frames)) && json_array_size(frames) < MOST_FRAMES)
            json_push(frames, json_pack("{s:o}", "location", location(sarif, frame, NULL)));
    }
    return json_pack("{s:o}", "frames", frames);
}

static json_t *code_flows(struct sarif *sarif, const struct finding *finding)
{
    json_t *steps = json_array();
    EACH (entry, finding->history) {
        const struct trace *trace = entry->trace.site ? &entry->trace : &finding->trace;
        const char *remark =
            joined(&sarif->arena, event_label(entry), ": ", or_else(entry->trace.call, ""));
        json_push(steps, json_pack("{s:o, s:o}", "location", annotated(sarif, trace, remark),
                                   "stack", stack(sarif, &entry->trace)));
    }
    if (json_array_size(steps))
        return json_pack("[{s:[{s:o}]}]", "threadFlows", "locations", steps);
    json_decref(steps);
    return NULL;
}

static const char *result_text(struct sarif *sarif, const struct finding *finding)
{
    struct arena *arena = &sarif->arena;
    const struct trace *failed = finding->failed_allocation;
    const char *parts[] = {
        failed ? arena_printf(arena, "after a failure of %s", call_text(arena, failed)) : "",
        growth_text(arena, finding), owners_text(arena, sarif->report, finding),
        or_else(finding->hint, "")};
    const char *text =
        joined(arena, kind_names[finding->kind], ": ", finding_headline(arena, finding));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        text = joined(arena, text, "; ", parts[i]);
    return text;
}

static json_t *result(struct sarif *sarif, const struct finding *finding)
{
    const char *level = finding->failing              ? "error"
                        : deserves_attention(finding) ? "warning"
                                                      : "note";
    json_t *fingerprints = finding->fingerprint ? json_pack("{s:o}", "cumemtrace/v1",
                                                            plain(sarif, finding->fingerprint))
                                                : NULL;
    json_t *properties =
        json_pack("{s:s, s:o, s:o}", "resource", resource_names[finding->resource], "count",
                  json_of_count(finding->count), "bytes", json_of_count(finding->bytes));
    return json_pack("{s:s, s:i, s:s, s:o, s:[o], s:[o], s:o*, s:o*, s:o}", "ruleId",
                     kind_names[finding->kind], "ruleIndex", (int)finding->kind, "level", level,
                     "message", message(sarif, result_text(sarif, finding)), "locations",
                     location(sarif, line_to_change(&sarif->arena, sarif->root, finding), NULL),
                     "stacks", stack(sarif, &finding->trace), "codeFlows",
                     code_flows(sarif, finding), "partialFingerprints", fingerprints, "properties",
                     properties);
}

static json_t *rule(struct arena *arena, enum kind kind)
{
    bool fails = kind_has(kind, FAILS_BY_DEFAULT);
    const char *description = kind_rows[kind].description;
    const char *full = arena_printf(
        arena, "%s cumemtrace saw this while the program ran. A finding of this kind %s.",
        description, fails ? "fails the check by default" : "fails only if --fail-on names it");
    const char *help = arena_printf(
        arena,
        "%s The alert stands on your line that made the call, and its path shows the calls that "
        "led there. To see the whole stack, run 'cumemtrace check --verbose -- COMMAND'. To accept "
        "the finding, add the line that --gen-suppressions prints to a file for --suppressions, or "
        "record it with --baseline FILE --update-baseline.",
        description);
    return json_pack("{s:s, s:{s:s}, s:{s:s}, s:{s:s}, s:{s:s}}", "id", kind_names[kind],
                     "shortDescription", "text", description, "fullDescription", "text", full,
                     "help", "text", help, "defaultConfiguration", "level",
                     fails ? "error" : "note");
}

static json_t *tool(struct arena *arena)
{
    json_t *rules = json_array();
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        json_push(rules, rule(arena, kind));
    return json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "cumemtrace", "version", CMT_VERSION,
                     "rules", rules);
}

static void note_left_out(struct sarif *sarif, json_t *notifications, size_t count, const char *why)
{
    if (!count)
        return;
    const char *text = arena_printf(&sarif->arena, "%s left out: %s",
                                    counted(&sarif->arena, (double)count, "finding"), why);
    json_push(notifications,
              json_pack("{s:s, s:o}", "level", "note", "message", message(sarif, text)));
}

static json_t *invocation(struct sarif *sarif)
{
    const struct report *report = sarif->report;
    json_t *notifications = json_array();
    EACH (notice, report->notices)
        json_push(notifications,
                  json_pack("{s:s, s:o}", "level", notice->blocking ? "error" : "note", "message",
                            message(sarif, notice->message)));
    note_left_out(sarif, notifications, sarif->accepted,
                  "accepted by a suppression, the baseline or --max-leak");
    note_left_out(sarif, notifications, sarif->surplus, "code scanning shows no more");
    return json_pack("{s:b, s:o, s:{s:o}}", "executionSuccessful",
                     report->verdict != VERDICT_INCOMPLETE, "toolExecutionNotifications",
                     notifications, "properties", "verdict",
                     plain(sarif, verdict_line(&sarif->arena, report)));
}

/* GitHub ignores a result's "suppressions" and would open an alert, so what was accepted is left
 * out. */
static void write_results(FILE *out, struct sarif *sarif)
{
    size_t written = 0;
    EACH (finding, sarif->report->findings) {
        if (!concerns_ci(finding))
            continue;
        if (!finding->failing && finding->excuse != EXCUSE_NONE) {
            sarif->accepted++;
        } else if (written == MOST_RESULTS) {
            sarif->surplus++;
        } else {
            fputs(written++ ? ",\n " : "\n ", out);
            json_print(out, result(sarif, finding));
            arena_free(&sarif->arena);
        }
    }
}

void render_sarif(FILE *out, const struct report *report, const struct render_settings *settings)
{
    struct sarif sarif = {.report = report, .root = settings->source_root};
    fputs(
        "{\"$schema\": \"https://json.schemastore.org/sarif-2.1.0.json\", \"version\": \"2.1.0\", "
        "\"runs\": [{\n\"tool\": ",
        out);
    json_print(out, tool(&sarif.arena));
    if (sarif.root) {
        const char *root = repository_path(&sarif.arena, NULL, sarif.root);
        fputs(",\n\"originalUriBaseIds\": ", out);
        json_print(out, json_pack("{s:{s:s}}", ROOT_ID, "uri",
                                  uri_of(&sarif, arena_printf(&sarif.arena, "%s/", root))));
    }
    fputs(",\n\"results\": [", out);
    write_results(out, &sarif);
    fputs("],\n\"invocations\": ", out);
    json_print(out, json_pack("[o]", invocation(&sarif)));
    fputs("}]}\n", out);
    arena_free(&sarif.arena);
}
