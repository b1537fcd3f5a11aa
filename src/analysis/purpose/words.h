/* The words that names in source code are made of. */
#ifndef CMT_WORDS_H
#define CMT_WORDS_H

#include <stdbool.h>
#include <stddef.h>

#define WORDS(...)        \
    (const char *const[]) \
    {                     \
        __VA_ARGS__, NULL \
    }

/* A word counts in either case, and in the plural. The text may be null. */
bool has_word(const char *text, const char *const *words);
/* A piece counts wherever it stands. */
bool has_text(const char *text, const char *const *pieces);
/* Whether its first whole name is one of these. */
bool begins_with(const char *text, const char *const *words);

#endif
