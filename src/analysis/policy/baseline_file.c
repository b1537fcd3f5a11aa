#include "analysis/policy/baseline_file.h"

#include "analysis/policy/fingerprint.h"
#include "common/files/text_file.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const char *const rise_words[] = {
    [RISE_NONE] = "", [RISE_REPEATS] = "repeats", [RISE_GROWS] = "grows"};

char *squeeze(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++)
        if (*in != ' ' && !iscntrl((unsigned char)*in))
            *out++ = *in;
        else if (out > text && out[-1] != ' ')
            *out++ = ' ';
    *out = '\0';
    return trim(text);
}

static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, " ");
    *rest = word + strcspn(word, " ");
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

static bool parse_fingerprint(char *word, const char **fingerprint, struct error *error)
{
    for (char *c = word; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    *fingerprint = word;
    return (strlen(word) == FINGERPRINT_DIGITS && !word[strspn(word, "0123456789abcdef")]) ||
           fail(error, "'%.100s' is not a fingerprint, which has %d hexadecimal digits", word,
                FINGERPRINT_DIGITS);
}

/* Takes the word callers=NAMES out of the text, and returns the names or null. */
static const char *take_callers(struct arena *arena, char *text)
{
    char *word = strcasestr(text, " callers=");
    if (!word)
        return NULL;
    char *names = word + strlen(" callers=");
    size_t length = strcspn(names, " ");
    const char *callers = length ? arena_printf(arena, "%.*s", (int)length, names) : NO_CALLERS;
    memmove(word, names + length, strlen(names + length) + 1);
    return callers;
}

static bool parse_rise(const char *word, enum rise *rise, struct error *error)
{
    for (*rise = RISE_NONE; *rise <= RISE_GROWS; ++*rise)
        if (strcasecmp(word, rise_words[*rise]) == 0)
            return true;
    return fail(
        error,
        "expected grows, repeats, callers=NAMES, count=N, bytes=SIZE or a # comment, not '%.100s'",
        word);
}

static bool parse_entry(struct baseline_entry *entry, struct arena *arena, char *text,
                        struct error *error)
{
    char *comment = strchr(text, '#');
    if (comment)
        *comment++ = '\0';
    entry->description = comment ? squeeze(comment) : "";
    entry->callers = take_callers(arena, text);
    return take_limits(text, "bytes", &entry->amount, error) &&
           parse_kind(next_word(&text), &entry->kind, error) &&
           parse_resource(next_word(&text), &entry->resource, error) &&
           parse_fingerprint(next_word(&text), &entry->fingerprint, error) &&
           parse_rise(trim(text), &entry->rise, error);
}

static bool parse_version(char *text, struct error *error)
{
    uint64_t version;
    text[strcspn(text, "#")] = '\0';
    if (!parse_count(trim(text), &version))
        return fail(error, "expected 'version %d'", BASELINE_VERSION);
    return (version >= 1 && version <= BASELINE_VERSION) ||
           fail(error,
                "this baseline has version %" PRIu64 ", and this cumemtrace reads versions 1 to %d",
                version, BASELINE_VERSION);
}

static bool parse_line(struct baseline *baseline, struct arena *arena, char *text,
                       struct error *error)
{
    if (strspn(text, "<=>|") >= 7)
        return fail(error, "a merge conflict is left here");
    if (text[strcspn(text, ": ")] == ':')
        return fail(error, "this looks like a rule for --suppressions, not a baseline's entry");
    if (strncasecmp(text, "version", strlen("version")) == 0)
        return parse_version(text + strlen("version"), error);
    return parse_entry(ARENA_PUSH(arena, *baseline), arena, text, error);
}

bool baseline_read(struct baseline *baseline, struct arena *arena, const char *path,
                   struct error *error)
{
    struct text_lines lines;
    if (!text_file_lines(arena, path, &lines, error))
        return false;
    struct error why;
    EACH (line, lines)
        if (!parse_line(baseline, arena, line->text, &why))
            return fail(error, "%s:%u: %s", path, line->number, why.message);
    return true;
}

/* An entry that was written by hand may have no limit. */
static void write_limit(FILE *out, const char *key, uint64_t limit)
{
    if (limit != UINT64_MAX)
        fprintf(out, " %s=%" PRIu64, key, limit);
}

void baseline_write(FILE *out, const struct baseline *baseline)
{
    fprintf(out,
            "# Findings that cumemtrace accepts for now: an entry for each blamed line and its\n"
            "# callers. Delete an entry once it is fixed, or run with --update-baseline.\n"
            "version %d\n",
            BASELINE_VERSION);
    EACH (entry, *baseline) {
        fprintf(out, "%s %s %s", kind_names[entry->kind], resource_names[entry->resource],
                entry->fingerprint);
        if (entry->rise != RISE_NONE)
            fprintf(out, " %s", rise_words[entry->rise]);
        if (entry->callers)
            fprintf(out, " callers=%s", entry->callers);
        write_limit(out, "count", entry->amount.count);
        write_limit(out, "bytes", entry->amount.bytes);
        fprintf(out, "  # %s\n", entry->description);
    }
}
