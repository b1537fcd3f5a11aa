#include "analysis/purpose/words.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Words end where the letters do, and before a capital as in loadModel. */
static size_t word_length(const char *text)
{
    size_t length = isalpha((unsigned char)*text) != 0;
    while (length && islower((unsigned char)text[length]))
        length++;
    while (length && isupper((unsigned char)text[length - 1]) &&
           isupper((unsigned char)text[length]) && !islower((unsigned char)text[length + 1]))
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
