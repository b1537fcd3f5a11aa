#include "report/notice.h"

#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LONGEST_MESSAGE = 8192
};

struct notice *add_notice(struct report *report, enum notice_kind kind, const char *format, ...)
{
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    EACH (notice, report->notices)
        if (same_text(notice->message, message))
            return notice;
    struct notice *added = ARENA_PUSH(&report->arena, report->notices);
    *added = (struct notice){.kind = kind, .message = arena_strdup(&report->arena, message)};
    return added;
}

void blame_skipped_kernels(struct report *report, const char *trouble)
{
    const char *reason = "the simulator skips kernels, so their results mean nothing";
    EACH (notice, report->notices)
        if (notice->message && starts_with(notice->message, reason))
            return;
    add_notice(report, NOTICE_INFO, "%s; that may be why %s", reason, trouble);
}

bool report_leaves_out(const struct report *report)
{
    EACH (notice, report->notices)
        if (notice->partial)
            return true;
    return report->selection;
}

bool report_saw_every_end(const struct report *report)
{
    EACH (notice, report->notices)
        if (notice->kind != NOTICE_INFO)
            return false;
    EACH (process, report->processes)
        if (process->used_cuda && process->ended == ENDED_KILLED)
            return false;
    return !report_leaves_out(report);
}
