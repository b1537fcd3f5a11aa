/* Small helpers for text: patterns, the distance between a typo and a word, and UTF-8. */
#ifndef CMT_TEXT_H
#define CMT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* LeakSanitizer's patterns: found anywhere in the text, unless '^' or '$' ties them to an end; '*'
 * stands for any run of characters. Null or empty text never matches. */
bool pattern_matches(const char *pattern, const char *text);

/* Edits from one word to the other. Case does not count, nor '_' against '-'. */
size_t edit_distance(const char *a, const char *b);
/* The word that is the fewest edits from `typed`. */
const char *nearest_word(const char *typed, const char *const *words, size_t count);

/* Either may be null. */
bool same_text(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
/* What follows the last '/'. */
const char *base_name(const char *path);

/* FNV-1a: the same on every machine and in every version. */
uint64_t stable_hash(const char *text);

/* Writes a character in up to four bytes, and returns how many. */
size_t put_utf8(char *out, uint32_t code);

#endif
