#include "analysis/purpose/words.h"

#include "analysis/holders/python_source.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Words end where the letters do, and before a capital as in loadModel. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isupper((unsigned char)text[length]) && !islower((unsigned char)text[length + 1]))
        length++;
    if (length)
        return length;
    length = isupper((unsigned char)*text) != 0;
    while (islower((unsigned char)text[length]))
        length++;
    return length;
}

bool has_word(const char *text, const char *const *words)
{
    for (size_t length; text && *text; text += length ?: 1) {
        length = word_length(text);
        for (const char *const *word = words; *word; word++) {
            size_t own = strlen(*word);
            if ((length == own || (length == own + 1 && tolower(text[own]) == 's')) &&
                strncasecmp(text, *word, own) == 0)
                return true;
        }
    }
    return false;
}

bool has_text(const char *text, const char *const *pieces)
{
    while (*pieces && !strstr(text, *pieces))
        pieces++;
    return *pieces;
}

bool begins_with(const char *text, const char *const *words)
{
    while (*words && !starts_with_word(text, *words))
        words++;
    return *words;
}
