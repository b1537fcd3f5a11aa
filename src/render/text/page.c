#include "render/text/page.h"

#include "render/escape.h"
#include "render/phrase.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *const style_codes[] = {[STRONG] = "1",      [FAINT] = "2",   [BAD] = "1;31",
                                          [DOUBTFUL] = "1;33", [GOOD] = "1;32", [ACCENT] = "36"};

__attribute__((format(printf, 3, 0))) static void
put_formatted(struct page *page, enum style style, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    if (!page->in_line)
        fprintf(page->out, "%s%*s", page->gap_pending ? "\n" : "", page->margin, "");
    page->gap_pending = false;
    page->in_line = page->written = true;
    if (page->color && style != PLAIN && *text)
        fprintf(page->out, "\033[%sm%s\033[0m", style_codes[style], printable(page->arena, text));
    else
        fputs(printable(page->arena, text), page->out);
    free(text);
}

void put(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_formatted(page, style, format, arguments);
    va_end(arguments);
}

void put_line(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_formatted(page, style, format, arguments);
    va_end(arguments);
    end_line(page);
}

void end_line(struct page *page)
{
    fputc('\n', page->out);
    page->in_line = false;
}

void new_paragraph(struct page *page)
{
    page->gap_pending = page->written;
}

size_t page_limit(const struct page *page, size_t count, size_t most)
{
    /* The line that says "1 more" might as well show it. */
    return page->verbose || count <= most + 1 ? count : most;
}

void put_rest(struct page *page, size_t count, const char *noun)
{
    if (count)
        put_line(page, FAINT, "  and %zu more %s (--verbose shows all)", count,
                 count == 1 ? noun : plural(page->arena, noun));
}

void add_row(struct page *page, struct table *table, enum style style, ...)
{
    struct table_row *row = ARENA_PUSH(page->arena, table->rows);
    row->style = style;
    va_list cells;
    va_start(cells, style);
    for (size_t i = 0; table->alignment[i]; i++)
        row->cells[i] = printable(page->arena, va_arg(cells, const char *));
    va_end(cells);
}

void put_table(struct page *page, const struct table *table)
{
    size_t widths[MOST_COLUMNS] = {0}, columns = strlen(table->alignment);
    EACH (row, table->rows)
        for (size_t i = 0; i < columns; i++)
            widths[i] = MAX(widths[i], text_width(row->cells[i]));
    EACH (row, table->rows) {
        size_t owed = 0; /* spaces, written only if more text follows */
        for (size_t i = 0; i < columns; i++) {
            size_t padding = widths[i] - text_width(row->cells[i]);
            bool right = table->alignment[i] == 'r';
            owed += (widths[i] ? 2 : 0) + (right ? padding : 0);
            if (*row->cells[i]) {
                put(page, row->style, "%*s%s", (int)owed, "", row->cells[i]);
                owed = 0;
            }
            owed += right ? 0 : padding;
        }
        end_line(page);
    }
}
