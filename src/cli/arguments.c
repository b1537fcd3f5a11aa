#include "cli/arguments.h"

#include "common/util.h"

#include <string.h>

/* Takes the value from the next word if it needs one and has none. */
static bool set_option(struct invocation *invocation, enum option_id id, const char *value,
                       char ***words, struct error *error)
{
    const struct option_row *row = &option_rows[id];
    if (!command_takes(invocation->command, id))
        return fail(error, "%s does not take --%s; see 'cumemtrace %s --help'",
                    invocation->command->name, row->name, invocation->command->name);
    if (!value && row->type == OPTION_FLAG)
        value = "1";
    const char *next = (*words)[1];
    if (!value && next && strncmp(next, "--", 2) != 0)
        value = *++*words;
    /* An empty value is most often a script's unset variable, and would weaken a gate unseen. */
    if (!value || !*value)
        return fail(error, "--%s needs a value: --%s %s", row->name, row->name,
                    *row->value_name ? row->value_name : "1");
    return options_set(&invocation->options, id, value, FROM_FLAG, error);
}

static bool parse_long(struct invocation *invocation, char ***words, struct error *error)
{
    char *name = arena_strdup(&invocation->arena, **words + 2), *value = strchr(name, '=');
    if (value)
        *value++ = '\0';
    enum option_id id = option_find(name);
    if (id == OPTION_ROWS)
        return fail(error, "--%.100s is not an option; did you mean --%s?", name,
                    option_rows[option_nearest(name)].name);
    return set_option(invocation, id, value, words, error);
}

static enum option_id option_with_letter(char letter)
{
    enum option_id id = 0;
    while (id < OPTION_ROWS && option_rows[id].letter != letter)
        id++;
    return id;
}

static bool parse_short(struct invocation *invocation, char ***words, struct error *error)
{
    const char *word = **words;
    if (option_find(word + 1) != OPTION_ROWS)
        return fail(error, "%s is not an option; did you mean -%s?", word, word);
    for (const char *letter = word + 1; *letter; letter++) {
        enum option_id id = option_with_letter(*letter);
        if (id == OPTION_ROWS)
            return fail(error, "%.100s is not an option; see 'cumemtrace %s --help'", word,
                        invocation->command->name);
        if (option_rows[id].type != OPTION_FLAG)
            return set_option(invocation, id, letter[1] ? letter + 1 + (letter[1] == '=') : NULL,
                              words, error);
        if (!set_option(invocation, id, NULL, words, error))
            return false;
    }
    return true;
}

bool arguments_parse(struct invocation *invocation, char **words, struct error *error)
{
    for (; *words; words++) {
        const char *word = *words;
        bool is_option = word[0] == '-' && word[1];
        if (strcmp(word, "--") == 0 && !(invocation->command->groups & GROUP_BIT(GROUP_TRACER))) {
            while (*++words)
                *ARENA_PUSH(&invocation->arena, invocation->operands) = *words;
            return true;
        }
        /* run has no operands, so its "--" may be left out. */
        if (strcmp(word, "--") == 0 || (!is_option && invocation->command->main == run_main)) {
            invocation->program = words + is_option;
            return true;
        }
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            invocation->wants_help = true;
            return true;
        }
        if (!is_option)
            *ARENA_PUSH(&invocation->arena, invocation->operands) = *words;
        else if (!(word[1] == '-' ? parse_long : parse_short)(invocation, &words, error))
            return false;
    }
    return true;
}
