/* Lines and tables for a terminal. Everything that is put on a page is escaped. */
#ifndef CMT_PAGE_H
#define CMT_PAGE_H

#include "report/report.h"

#include <stdio.h>

enum {
    PAGE_WIDTH = 100,
    BRIEF_LINES = 20,
};

enum style {
    PLAIN,
    STRONG,
    FAINT,
    BAD,
    DOUBTFUL,
    GOOD,
    ACCENT
};

struct page {
    FILE *out;
    const struct report *report;
    struct arena *arena;
    bool color, verbose;
    int margin;
    size_t lines;       /* that have been ended */
    bool is_brief;      /* It reports one cause, and leaves out what would not fit with that. */
    bool is_of_failure; /* It leads with an allocation whose failure ended the program. */
    const struct finding *failure; /* that has given the hint for the cause which comes next */
    bool written;                  /* anything at all */
    bool in_line;                  /* a line is begun */
    bool gap_pending;              /* a blank line is due before the next */
};

/* Adds to the current line. */
__attribute__((format(printf, 3, 4))) void put(struct page *page, enum style style,
                                               const char *format, ...);
/* Adds to the current line and ends it. */
__attribute__((format(printf, 3, 4))) void put_line(struct page *page, enum style style,
                                                    const char *format, ...);
void end_line(struct page *page);
void new_paragraph(struct page *page);

/* Whether so many more lines, a blank one before them, the notices and the verdict still fit. */
bool has_room(const struct page *page, size_t lines);
/* How many of `count` items to show. */
size_t page_limit(const struct page *page, size_t count, size_t most);
/* Says that some were left out, if any were. */
void put_rest(struct page *page, size_t count, const char *noun);

enum {
    MOST_COLUMNS = 8
};

struct table_row {
    enum style style;
    const char *cells[MOST_COLUMNS];
};

struct table {
    const char *alignment; /* 'l' or 'r' for each column */
    bool ends_in_source;   /* Its last column ends in a line of source. */
    LIST(struct table_row) rows;
};

/* Takes a string for each column. */
void add_row(struct page *page, struct table *table, enum style style, ...);
/* Indented by two, without the columns that are empty. The last is cut to the page's width. */
void put_table(struct page *page, const struct table *table);

#endif
