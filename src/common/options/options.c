#include "common/options/options.h"

#include "common/text.h"
#include "common/units.h"
#include "common/util.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define OPTION_ROW(field, name, letter, type, fallback, value_name, group, meaning) \
    {name,       letter,        OPTION_##type, fallback,                            \
     value_name, GROUP_##group, meaning,       offsetof(struct options, field)},
const struct option_row option_rows[OPTION_ROWS] = {OPTION_TABLE(OPTION_ROW)};

/* Those that a handler can catch and return from, and that the kernel does not send for faults. */
static const struct {
    const char *name;
    int number;
} signals[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"HUP", SIGHUP},     {"INT", SIGINT},
               {"QUIT", SIGQUIT}, {"TERM", SIGTERM}, {"ALRM", SIGALRM},   {"URG", SIGURG},
               {"PROF", SIGPROF}, {"PWR", SIGPWR},   {"WINCH", SIGWINCH}, {"none", 0}};

static const char *without_sig(const char *text)
{
    return text + (strncasecmp(text, "SIG", 3) == 0 ? 3 : 0);
}

static bool parse_signal(const char *text, int *number)
{
    text = without_sig(text);
    uint64_t given = 0;
    bool numeric = parse_count(text, &given);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        *number = signals[i].number;
        if (numeric ? given == (uint64_t)*number : strcasecmp(text, signals[i].name) == 0)
            return true;
    }
    if (strncasecmp(text, "RTMIN", 5) == 0) {
        numeric = !text[5] || (text[5] == '+' && parse_count(text + 6, &given));
        given = MIN(given, NSIG) + (uint64_t)SIGRTMIN;
    }
    *number = (int)given;
    return numeric && given >= (uint64_t)SIGRTMIN && given <= (uint64_t)SIGRTMAX;
}

static bool set_signal(int *field, const char *text, struct error *error)
{
    int number;
    if (parse_signal(text, &number)) {
        *field = number;
        return true;
    }
    const char *names[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        names[i] = signals[i].name;
    return fail(error, "is not a signal that can ask for a report; did you mean %s?",
                nearest_word(without_sig(text), names, COUNT_OF(names)));
}

static bool set_flag(bool *field, const char *text, struct error *error)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *field = i % 2;
            return true;
        }
    return fail(error, "is neither 1 nor 0; did you mean %s?",
                nearest_word(text, words, COUNT_OF(words)));
}

static bool set_number(uint64_t *field, enum option_type type, const char *text,
                       struct error *error)
{
    static const struct {
        bool (*parse)(const char *, uint64_t *);
        uint64_t least, most;
        const char *expected;
    } kinds[] = {
        [OPTION_COUNT] = {parse_count, 0, INT64_MAX, "a whole number, such as 3"},
        [OPTION_DEPTH] = {parse_count, 1, OPTION_MAX_DEPTH, "a number from 1 to 256"},
        [OPTION_STATUS] = {parse_count, 0, 255, "a status from 0 to 255"},
        [OPTION_SIZE] = {parse_size, 0, INT64_MAX, "a size, such as 64MiB"},
        [OPTION_DURATION] = {parse_duration, 0, INT64_MAX, "a time, such as 30s, 10m or 1h"},
    };
    uint64_t value;
    if (!kinds[type].parse(text, &value) || value < kinds[type].least || value > kinds[type].most)
        return fail(error, "is not %s", kinds[type].expected);
    *field = value;
    return true;
}

static bool set_injection(struct injection_option *field, const char *text, struct error *error)
{
    struct injection_option value = {.each = strcasecmp(text, "each") == 0};
    const char *key = strchrnul(text, '@');
    char count[32], *end = NULL;
    snprintf(count, sizeof count, "%.*s", (int)MIN(key - text, 31), text);
    if (*key && isxdigit((unsigned char)key[1]))
        value.stack = strtoull(key + 1, &end, 16);
    if (!value.each && (!parse_count(count, &value.nth) || value.nth > INT64_MAX ||
                        (*key && (!value.stack || *end || !value.nth))))
        return fail(error,
                    "is not a whole number such as 3, each, or N@STACK as a report gives it");
    *field = value;
    return true;
}

static bool set_text(char **field, const char *text, struct error *error)
{
    free(*field);
    *field = *text ? strdup(text) : NULL;
    return *field || !*text || fail(error, "does not fit in memory");
}

static void list_clear(struct option_list *list)
{
    EACH (item, *list)
        free(*item);
    free((void *)list->items);
    *list = (struct option_list){0};
}

static bool list_add(struct option_list *list, const char *item, size_t length)
{
    char **items = reallocarray((void *)list->items, list->count + 1, sizeof *items);
    if (!items)
        return false;
    list->items = items;
    items[list->count] = strndup(item, length);
    return items[list->count] && ++list->count;
}

/* A comma in a template's or a function's arguments belongs to the pattern. */
static size_t pattern_length(const char *text)
{
    size_t length = 0;
    for (int open = 0; text[length] && (text[length] != ',' || open > 0); length++)
        open += (strchr("<(", text[length]) != NULL) - (strchr(">)", text[length]) != NULL);
    return length;
}

static bool set_list(struct option_list *list, enum option_type type, const char *text,
                     enum option_source source, struct error *error)
{
    const char *separators = source == FROM_FLAG    ? ""
                             : strchr(text, '\n')   ? "\n"
                             : type == OPTION_PATHS ? ":,"
                                                    : NULL;
    while (*text) {
        size_t length = separators ? strcspn(text, separators) : pattern_length(text);
        if (length && !list_add(list, text, length))
            return fail(error, "does not fit in memory");
        text += length;
        if (*text && *text++ == ',')
            text += strspn(text, " ");
    }
    return true;
}

static bool is_list(enum option_type type)
{
    return type == OPTION_PATHS || type == OPTION_PATTERNS;
}

static bool set_field(void *field, enum option_type type, const char *text,
                      enum option_source source, struct error *error)
{
    if (is_list(type))
        return set_list(field, type, text, source, error);
    switch (type) {
    case OPTION_FLAG:
        return set_flag(field, text, error);
    case OPTION_SIGNAL:
        return set_signal(field, text, error);
    case OPTION_INJECTION:
        return set_injection(field, text, error);
    case OPTION_TEXT:
        return set_text(field, text, error);
    default:
        return set_number(field, type, text, error);
    }
}

bool options_set(struct options *options, enum option_id id, const char *text,
                 enum option_source source, struct error *error)
{
    const struct option_row *row = &option_rows[id];
    void *field = (char *)options + row->offset;
    if (is_list(row->type) && options->source[id] != source)
        list_clear(field);
    struct error why;
    if (set_field(field, row->type, text, source, &why)) {
        options->source[id] = source;
        return true;
    }
    char variable[OPTION_VARIABLE_SIZE];
    option_variable(id, variable);
    return fail(error, "%s%s: '%.200s' %.200s", source == FROM_FLAG ? "--" : "",
                source == FROM_FLAG ? row->name : variable, text, why.message);
}

bool options_init(struct options *options)
{
    *options = (struct options){0};
    struct error error;
    bool whole = true;
    for (enum option_id id = 0; id < OPTION_ROWS; id++)
        if (*option_rows[id].fallback)
            whole &= options_set(options, id, option_rows[id].fallback, FROM_DEFAULT, &error);
    return whole;
}

void options_free(struct options *options)
{
    for (const struct option_row *row = option_rows; row < option_rows + OPTION_ROWS; row++) {
        void *field = (char *)options + row->offset;
        if (is_list(row->type))
            list_clear(field);
        else if (row->type == OPTION_TEXT)
            free(*(char **)field);
    }
    *options = (struct options){0};
}

enum option_id option_find(const char *name)
{
    enum option_id id = 0;
    while (id < OPTION_ROWS && strcmp(option_rows[id].name, name) != 0)
        id++;
    return id;
}

enum option_id option_nearest(const char *name)
{
    const char *names[OPTION_ROWS];
    for (size_t i = 0; i < OPTION_ROWS; i++)
        names[i] = option_rows[i].name;
    return option_find(nearest_word(name, names, OPTION_ROWS));
}

void option_variable(enum option_id id, char name[OPTION_VARIABLE_SIZE])
{
    snprintf(name, OPTION_VARIABLE_SIZE, OPTION_PREFIX "%s", option_rows[id].name);
    /* Not toupper, which follows the traced program's locale. */
    for (char *c = name; *c; c++)
        *c = (char)(*c == '-' ? '_' : *c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
}

static bool read_variable(struct options *options, const char *entry, struct error *error)
{
    size_t length = strcspn(entry, "=");
    char name[2 * OPTION_VARIABLE_SIZE], nearest[OPTION_VARIABLE_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)MIN(length, sizeof name), entry);
    if (strcmp(name, OPTION_RUN_ID) == 0 || strcmp(name, OPTION_RUN_KEY) == 0 || !entry[length])
        return true;
    enum option_id id = option_nearest(name + strlen(OPTION_PREFIX));
    option_variable(id, nearest);
    if (strcmp(name, nearest) != 0)
        return fail(error, "%s is not an option; did you mean %s?", name, nearest);
    /* Scripts write NAME= to mean that it is not set. */
    const char *value = entry + length + 1;
    return !*value || options_set(options, id, value, FROM_VARIABLE, error);
}

size_t options_read_environment(struct options *options, char *const *environment,
                                void (*complain)(const char *message))
{
    size_t bad = 0;
    for (; environment && *environment; environment++) {
        struct error error;
        if (starts_with(*environment, OPTION_PREFIX) &&
            !read_variable(options, *environment, &error)) {
            complain(error.message);
            bad++;
        }
    }
    return bad;
}
