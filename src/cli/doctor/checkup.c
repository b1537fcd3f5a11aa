#include "cli/doctor/checkup.h"

#include <stdarg.h>

enum {
    HEALTH_WIDTH = 8,
    SUBJECT_WIDTH = 13
};

void diagnose(struct checkup *checkup, enum health health, const char *subject, const char *format,
              ...)
{
    static const char *const words[] = {"ok", "note", "FAILED"};
    static const enum style styles[] = {GOOD, DOUBTFUL, BAD};
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put(&checkup->page, styles[health], "%-*s", HEALTH_WIDTH, words[health]);
    put_line(&checkup->page, PLAIN, "%-*s%s", SUBJECT_WIDTH, subject, text);
    checkup->counts[health]++;
    fflush(checkup->page.out);
}

void advise(struct checkup *checkup, const char *advice)
{
    put_line(&checkup->page, FAINT, "%*s%s", HEALTH_WIDTH + SUBJECT_WIDTH, "", advice);
}
