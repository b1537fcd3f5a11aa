/* Says what a recording lacks, so that no report passes in silence. */
#include "analysis/process/process.h"

static void tell_note(struct books *books, const struct rec_note *note)
{
    static const struct {
        enum notice_kind kind;
        const char *before, *after; /* the note's text */
    } wordings[NOTE_KINDS] = {
        [NOTE_LOST] = {NOTICE_INCOMPLETE,
                       "the tracer ran out of memory or room, so the recording lacks ", ""},
        [NOTE_BAD_OPTION] = {NOTICE_INCOMPLETE, "a setting was ignored: ", ""},
        [NOTE_UNSUPPORTED] = {NOTICE_INCOMPLETE, "the simulator does not support ", ""},
        [NOTE_UNTRACED] = {NOTICE_INCOMPLETE, "the CUDA calls of ",
                           " bypass the tracer, as it was loaded with RTLD_DEEPBIND"},
        [NOTE_UNSEEN_FREE] = {NOTICE_INCOMPLETE, "",
                              " freed memory that the tracer never saw allocated"},
        [NOTE_NO_SIGNAL] = {NOTICE_INFO,
                            "the program handles the report signal itself; use "
                            "cumemtrace report --pid, or choose another with --signal",
                            NULL},
        [NOTE_UNKNOWN_PYTHON] = {NOTICE_INFO, "stacks show no Python frames: ", ""},
        [NOTE_REMARK] = {NOTICE_INFO, "", ""},
    };
    const char *before = wordings[note->kind].before, *after = wordings[note->kind].after;
    const char *text = recording_text(books->recording, note->text);
    if (note->kind == NOTE_KERNEL_SKIPPED)
        books->process->skipped_kernels += note->count;
    if (before)
        add_notice(books->report, wordings[note->kind].kind, "%s%s%s", before,
                   !after  ? ""
                   : *text ? text
                           : "something",
                   after ?: "");
}

void give_notices(struct books *books)
{
    const struct recording *recording = books->recording;
    EACH (note, recording->notes)
        if (note->count)
            tell_note(books, note);
    if (recording->header.flags & REC_ABANDONED)
        add_notice(books->report, NOTICE_INCOMPLETE,
                   "%s could not grow, so it lacks the rest of the run; is its disk full?",
                   recording->path);
    if (recording->damage)
        add_notice(books->report, NOTICE_INCOMPLETE, "%s is damaged, and parts of it were left out",
                   recording->path);
}
