#include "common/units.h"

#include "common/util.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *spellings; /* with spaces between; the first is the one printed */
    uint64_t factor;
};

static const struct unit size_units[] = {
    {"B byte bytes", 1},
    {"KiB k kb ki", UINT64_C(1) << 10},
    {"MiB m mb mi", UINT64_C(1) << 20},
    {"GiB g gb gi", UINT64_C(1) << 30},
    {"TiB t tb ti", UINT64_C(1) << 40},
};

static const struct unit time_units[] = {
    {"ms msec", NS_PER_SECOND / 1000},
    {"s sec secs second seconds", NS_PER_SECOND},
    {"min m mins minute minutes", 60 * NS_PER_SECOND},
    {"h hr hrs hour hours", 3600 * NS_PER_SECOND},
    {"d day days", 86400 * NS_PER_SECOND},
};

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool is_spelling(const char *spellings, const char *word, size_t length)
{
    while (*spellings) {
        size_t span = strcspn(spellings, " ");
        if (span == length && strncasecmp(spellings, word, length) == 0)
            return true;
        spellings = skip_spaces(spellings + span);
    }
    return false;
}

/* Reads one number with its unit. By hand, since strtod follows the traced program's locale. */
static bool read_term(const char **cursor, const struct unit *units, size_t count, uint64_t bare,
                      uint64_t *value)
{
    const char *text = skip_spaces(*cursor);
    unsigned __int128 digits = 0, scale = 1;
    int length = 0;
    bool fraction = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        if (++length > 20)
            return false;
        digits = digits * 10 + (unsigned)(*text - '0');
        scale *= fraction ? 10 : 1;
    }
    const char *word = text = skip_spaces(text);
    while (isalpha((unsigned char)*text))
        text++;
    uint64_t factor = text == word ? bare : 0;
    for (size_t i = 0; i < count && !factor; i++)
        if (is_spelling(units[i].spellings, word, (size_t)(text - word)))
            factor = units[i].factor;
    if (!length || !factor || (factor == 1 && digits % scale) ||
        digits * factor / scale > UINT64_MAX)
        return false;
    *value = (uint64_t)(digits * factor / scale);
    *cursor = skip_spaces(text);
    return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
    return read_term(&text, size_units, COUNT_OF(size_units), 1, bytes) && !*text;
}

bool parse_count(const char *text, uint64_t *count)
{
    return read_term(&text, NULL, 0, 1, count) && !*text;
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
    /* Only a lone number may go without a unit: 1h30 is ambiguous. */
    uint64_t bare = strpbrk(text, "smhdSMHD") ? 0 : NS_PER_SECOND;
    *nanoseconds = 0;
    do {
        uint64_t term;
        if (!read_term(&text, time_units, COUNT_OF(time_units), bare, &term) ||
            __builtin_add_overflow(*nanoseconds, term, nanoseconds))
            return false;
        bare = 0;
    } while (*text);
    return true;
}

static uint64_t tenths_of(uint64_t value, uint64_t factor)
{
    return (uint64_t)(((unsigned __int128)value * 10 + factor / 2) / factor);
}

static struct quantity format_in(uint64_t value, const struct unit *units, size_t count)
{
    const struct unit *unit = units;
    while (unit + 1 < units + count &&
           (value >= unit[1].factor ||
            tenths_of(value, unit->factor) >= unit[1].factor / unit->factor * 10))
        unit++;
    uint64_t tenths = tenths_of(value, unit->factor);
    char decimal[3] = {tenths % 10 ? '.' : '\0', (char)('0' + tenths % 10), '\0'};
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%s %.*s", tenths / 10, decimal,
             (int)strcspn(unit->spellings, " "), unit->spellings);
    return result;
}

struct quantity format_size(uint64_t bytes)
{
    return format_in(bytes, size_units, COUNT_OF(size_units));
}

struct quantity format_duration(uint64_t nanoseconds)
{
    return format_in(nanoseconds, time_units, COUNT_OF(time_units));
}
