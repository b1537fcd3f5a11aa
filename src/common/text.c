#include "common/text.h"

#include "common/util.h"

#include <ctype.h>
#include <string.h>

bool pattern_matches(const char *pattern, const char *text)
{
    if (!text || !*text)
        return false;
    const char *end = pattern + strlen(pattern);
    bool tied_to_start = *pattern == '^';
    bool tied_to_end = end > pattern && end[-1] == '$';
    pattern += tied_to_start;
    end -= tied_to_end;
    for (;;) {
        const char *star = memchr(pattern, '*', (size_t)(end - pattern));
        size_t length = (size_t)((star ? star : end) - pattern), left = strlen(text);
        if (length > left)
            return false;
        if (!star && tied_to_end)
            return (!tied_to_start || left == length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        const char *found = memmem(text, tied_to_start ? length : left, pattern, length);
        if (!found || !star)
            return found != NULL;
        text = found + length;
        pattern = star + 1;
        tied_to_start = false;
    }
}

static int folded(char c)
{
    return c == '_' ? '-' : tolower((unsigned char)c);
}

size_t edit_distance(const char *a, const char *b)
{
    enum {
        LONGEST = 64
    };
    size_t width = strnlen(b, LONGEST), row[LONGEST + 1];
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (folded(a[i]) != folded(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

const char *nearest_word(const char *typed, const char *const *words, size_t count)
{
    const char *best = words[0];
    for (size_t i = 1; i < count; i++)
        if (edit_distance(typed, words[i]) < edit_distance(typed, best))
            best = words[i];
    return best;
}

bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

uint64_t stable_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

size_t put_utf8(char *out, uint32_t code)
{
    static const uint8_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(lead[length] | code);
    return length;
}
