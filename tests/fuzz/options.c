/* Each line of the input is an entry of the environment, and a word of a command line. */
#include "support.h"

#include "cli/arguments.h"

#include <stdlib.h>
#include <string.h>

static void complain(const char *message)
{
    if (!*message)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *words[64] = {0}, *rest = text;
    for (size_t i = 0; rest && i < COUNT_OF(words) - 1; i++)
        words[i] = strsep(&rest, "\n");
    for (const struct command *command = commands; command->name; command++) {
        struct invocation invocation = {.command = command};
        struct error error = {""};
        options_init(&invocation.options);
        if (command == commands)
            options_read_environment(&invocation.options, words, complain);
        if (!arguments_parse(&invocation, words, &error))
            expect_reason(&error);
        options_free(&invocation.options);
        arena_free(&invocation.arena);
    }
    free(text);
    return 0;
}
