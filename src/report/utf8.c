#include "report/utf8.h"

#include "common/text.h"

#include <stdbool.h>
#include <string.h>

enum {
    STAND_IN_BASE = 0xEF00,
    STAND_IN_LENGTH = 3
};

size_t utf8_decode(const char *text, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3Fu);
    }
    if (value < least[length] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 0;
    *character = value;
    return length;
}

static bool is_stand_in(uint32_t character)
{
    return character >= STAND_IN_BASE + 0x80 && character <= STAND_IN_BASE + 0xFF;
}

const char *utf8_from_bytes(struct arena *arena, const char *bytes)
{
    char *text = arena_alloc(arena, strlen(bytes) + 1, STAND_IN_LENGTH), *end = text;
    while (*bytes) {
        uint32_t character;
        size_t length = utf8_decode(bytes, &character);
        if (length && !is_stand_in(character)) {
            end = mempcpy(end, bytes, length);
            bytes += length;
            continue;
        }
        end += put_utf8(end, STAND_IN_BASE + (unsigned char)*bytes++);
    }
    return text;
}

const char *utf8_to_bytes(struct arena *arena, const char *text)
{
    char *bytes = arena_alloc(arena, strlen(text) + 1, 1), *end = bytes;
    while (*text) {
        uint32_t character;
        if (utf8_decode(text, &character) && is_stand_in(character)) {
            *end++ = (char)(character - STAND_IN_BASE);
            text += STAND_IN_LENGTH;
        } else {
            *end++ = *text++;
        }
    }
    return bytes;
}
