#include "render/text/page.h"

#include "render/escape.h"
#include "render/wording/phrase.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_LAST_COLUMN = 24
};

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
    page->lines += page->gap_pending && !page->in_line;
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
    page->lines++;
    fputc('\n', page->out);
    page->in_line = false;
}

void new_paragraph(struct page *page)
{
    page->gap_pending = page->written;
}

bool has_room(const struct page *page, size_t lines)
{
    size_t notices = page->report->notices.count;
    return !page->is_brief || page->lines + lines + notices + (notices != 0) + 3 <= BRIEF_LINES;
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

/* Source text loses its end. Any other loses its middle, since a row's ends say most. */
static const char *cut_to(struct arena *arena, const char *text, size_t width, bool is_source)
{
    size_t length = strlen(text), head = is_source ? width - 3 : width / 2;
    if (text_width(text) <= width || length <= width)
        return text;
    size_t tail = length - (width - head - 3);
    while (head && ((unsigned char)text[head] & 0xC0) == 0x80)
        head--;
    while (((unsigned char)text[tail] & 0xC0) == 0x80)
        tail++;
    return arena_printf(arena, "%.*s...%s", (int)head, text, text + tail);
}

void put_table(struct page *page, const struct table *table)
{
    size_t widths[MOST_COLUMNS] = {0}, columns = strlen(table->alignment);
    EACH (row, table->rows)
        for (size_t i = 0; i < columns; i++)
            widths[i] = MAX(widths[i], text_width(row->cells[i]));
    size_t used = (size_t)page->margin + 2;
    for (size_t i = 0; i + 1 < columns; i++)
        used += widths[i] ? widths[i] + 2 : 0;
    size_t room = MAX(PAGE_WIDTH - MIN(used, PAGE_WIDTH), LEAST_LAST_COLUMN);
    EACH (row, table->rows) {
        if (!page->verbose)
            row->cells[columns - 1] =
                cut_to(page->arena, row->cells[columns - 1], room, table->ends_in_source);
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
