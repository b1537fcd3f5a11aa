/* A Python file as a list of simple statements, which is enough to see what each does to a name. */
#ifndef CMT_PYTHON_SOURCE_H
#define CMT_PYTHON_SOURCE_H

#include "common/arena.h"
#include "common/util.h"

#include <stdbool.h>
#include <stdint.h>

/* The head of a compound statement, such as `for x in y`, is one too. */
struct statement {
    /* On one line and without comments. Inside a string, all but letters and digits are '_', so
     * that nothing there looks like code. */
    const char *text;
    uint32_t line, last_line;
    uint32_t indent;
    const struct statement *function, *class; /* the innermost that it is in, or null */
};

typedef LIST(struct statement) statements;

/* The source is in UTF-8, and its lines end in line feeds. */
statements python_source_split(struct arena *arena, const char *source);
/* The first statement that ends at the line or after it, or null. */
const struct statement *statement_from(const statements *all, uint32_t line);

/* Helpers for the text of a statement. */

bool is_word_character(char character);
const char *past_blanks(const char *text);
const char *skip_word(const char *text);
/* A copy of the word that the text begins with. */
const char *name_in(struct arena *arena, const char *text);
/* Says whether the text begins with this whole word. */
bool starts_with_word(const char *text, const char *word);
/* The next place, from `from` on, where the word stands as a whole and outside strings; or null. */
const char *find_word(const char *text, const char *from, const char *word);
/* Given an opening bracket, what follows its closing one. */
const char *skip_brackets(const char *text);
/* The '=' that makes it an assignment, plain or augmented; or null. */
const char *find_assignment(const char *text);
/* Where the name that a `def` or a `class` defines begins; null for other statements. */
const char *defined_name(const struct statement *statement, const char *keyword);

#endif
