/* Markdown for a job summary or a comment. It is bounded, since GitHub drops a summary over 1 MiB.
 */
#include "render/formats.h"

#include "render/escape.h"
#include "render/formats/repository.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "render/wording/verdict.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_ROWS = 50,
    MOST_DETAILS = 20
};

/* In the middle of a line, where no block can start. A bare address would become a link. */
static bool is_markup(const char *start, const char *c)
{
    if (*c == '_')
        return c == start || !isalnum((unsigned char)c[-1]) || !isalnum((unsigned char)c[1]);
    if (*c == '.')
        return c - start >= 3 && strncasecmp(c - 3, "www", 3) == 0;
    return strchr("\\`*[]<>&|~$", *c) || (*c == ':' && c[1] == '/');
}

/* Punctuation is inert behind a backslash, but for what GitHub finds afterwards in the rendered
 * text: mentions, addresses and references to issues. A code span hides those. */
static void write_inline(FILE *out, struct arena *arena, const char *text)
{
    const char *start = printable(arena, text);
    for (const char *c = start; *c; c++) {
        size_t signs = strspn(c, "@#");

        if (signs) {
            fprintf(out, "`%.*s`", (int)signs, c);
            c += signs - 1;
        } else {
            fprintf(out, is_markup(start, c) ? "\\%c" : "%c", *c);
        }
    }
}

static void write_fenced(FILE *out, struct arena *arena, const char *lines)
{
    size_t longest = 2;
    for (const char *c = lines; (c = strchr(c, '`')); c += strspn(c, "`"))
        longest = MAX(longest, strspn(c, "`"));
    const char *fence = memset(arena_alloc(arena, longest + 2, 1), '`', longest + 1);
    fprintf(out, "%stext\n%s%s\n", fence, lines, fence);
}

static const char *where_text(struct arena *arena, const struct frame *site, const char *root)
{
    if (!site || !site->file)
        return site_text(arena, site);
    return joined(
        arena, arena_printf(arena, "%s:%u", repository_path(arena, root, site->file), site->line),
        " in ", or_else(site->function, ""));
}

static void write_row(FILE *out, struct arena *arena, const struct report *report,
                      const struct finding *finding, const char *root)
{
    const char *cells[] = {
        joined(arena, finding_headline(arena, finding), "; ", owners_text(arena, report, finding)),
        where_text(arena, finding->trace.site, root), growth_text(arena, finding),
        finding->failing ? "fails" : or_else(excuse_text(finding), "does not fail")};
    fprintf(out, finding->failing ? "| **%s** |" : "| %s |", kind_names[finding->kind]);
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        fputc(' ', out);
        write_inline(out, arena, cells[i]);
        fputs(" |", out);
    }
    fputc('\n', out);
}

static void write_table(FILE *out, struct arena *arena, const struct report *report,
                        const char *root)
{
    size_t count = 0;
    EACH (finding, report->findings) {
        if (!concerns_ci(finding))
            continue;
        if (!count)
            fputs("\n| Kind | What | Where | How fast | Gate |\n|---|---|---|---|---|\n", out);
        if (count++ < MOST_ROWS)
            write_row(out, arena, report, finding, root);
    }
    if (count > MOST_ROWS)
        fprintf(out, "\nAnd %zu more.\n", count - MOST_ROWS);
}

static void write_details(FILE *out, struct arena *arena, const struct report *report)
{
    size_t count = 0;
    EACH (finding, report->findings) {
        if (!concerns_ci(finding) || !deserves_attention(finding) || count == MOST_DETAILS)
            continue;
        fprintf(out, "\n<details%s><summary><code>", count++ ? "" : " open");
        write_xml(out, printable(arena, finding_title(arena, finding)));
        fputs("</code></summary>\n\n", out);
        write_fenced(out, arena, finding_as_text(arena, report, finding));
        fputs("\n</details>\n", out);
    }
}

static void write_remark(FILE *out, struct arena *arena, size_t *count, const char *label,
                         const char *text)
{
    if (++*count > MOST_ROWS)
        return;
    fprintf(out, "%s- **%s:** ", *count == 1 ? "\n" : "", label);
    write_inline(out, arena, text);
    fputc('\n', out);
}

static void write_remarks(FILE *out, struct arena *arena, const struct report *report)
{
    size_t count = 0;
    EACH (notice, report->notices)
        if (notice != deciding_notice(report))
            write_remark(out, arena, &count, notice->blocking ? "Incomplete" : "Note",
                         notice->message);
    EACH (fixed, report->fixed)
        write_remark(out, arena, &count, "Fixed since the baseline", fixed->description);
    EACH (use, report->suppressions)
        if (use->exceeded || !use->findings)
            write_remark(out, arena, &count,
                         use->exceeded ? "Suppression over its limit"
                                       : "Suppression that matched nothing",
                         use->text);
    if (count > MOST_ROWS)
        fprintf(out, "- and %zu more\n", count - MOST_ROWS);
}

void render_markdown(FILE *out, const struct report *report, const struct render_settings *settings)
{
    struct arena arena = {0};
    fprintf(out, "## cumemtrace: %s\n\n**Result:** ", verdict_word(report));
    write_inline(out, &arena, verdict_text(&arena, report));
    fputc('\n', out);
    write_table(out, &arena, report, settings->source_root);
    write_details(out, &arena, report);
    write_remarks(out, &arena, report);
    arena_free(&arena);
}
