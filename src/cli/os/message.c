#include "cli/os/message.h"

#include "cli/command.h"
#include "render/escape.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list arguments)
{
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    struct arena arena = {0};
    fprintf(stderr, "cumemtrace: %s\n", printable(&arena, line));
    arena_free(&arena);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

int refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    return STATUS_CANNOT_JUDGE;
}

int give_up(const struct error *error)
{
    return refuse("%s", error->message);
}

void complain(const char *message)
{
    say("%s", message);
}

void keep_quiet(const char *message)
{
    (void)message;
}
