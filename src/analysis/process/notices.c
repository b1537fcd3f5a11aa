/* Says what a recording lacks, so that no report passes in silence. */
#include "analysis/process/process.h"

static void tell_note(struct accounting *accounting, const struct rec_note *note)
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
        [NOTE_UNKNOWN_PYTHON] = {NOTICE_INCOMPLETE,
                                 "Python's frames cannot be read, so a leak can be missed: ", ""},
        [NOTE_UNSEEN] = {NOTICE_INCOMPLETE, "", ""},
        [NOTE_REMARK] = {NOTICE_INFO, "", ""},
    };
    const char *before = wordings[note->kind].before, *after = wordings[note->kind].after;
    const char *text = recording_text(accounting->recording, note->text);
    if (note->kind == NOTE_KERNEL_SKIPPED)
        accounting->process->skipped_kernels += note->count;
    if (before)
        add_notice(accounting->report, wordings[note->kind].kind, "%s%s%s", before,
                   !after  ? ""
                   : *text ? text
                           : "something",
                   after ?: "");
}

/* A failure on the simulator need not be the program's fault. */
static void tell_simulators_part(struct accounting *accounting)
{
    const struct process *process = accounting->process;
    bool failed = process->ended == ENDED_EXIT && process->exit_status;
    bool unfinished = process->ended != ENDED_EXIT && process->ended != ENDED_EXEC;
    if (accounting_gave_up(accounting))
        add_notice(accounting->report, NOTICE_INFO,
                   "the program failed after a call that the simulator does not support, so what "
                   "it held is live and not judged a leak");
    else if (process->skipped_kernels && (failed || unfinished) && !process->stopped_by_parent)
        blame_skipped_kernels(accounting->report,
                              failed ? "the program failed" : "the program did not reach its end");
}

void give_notices(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    tell_of_joining(accounting);
    bool had_memory = recording->header.flags & REC_HAD_CONTEXT;
    EACH (note, recording->notes)
        if (note->count && !(had_memory && note->kind == NOTE_UNSEEN_FREE))
            tell_note(accounting, note);
    tell_simulators_part(accounting);
    if (recording->header.flags & REC_ABANDONED)
        add_notice(accounting->report, NOTICE_INCOMPLETE,
                   "%s could not grow, so it lacks the rest of the run; is its disk full?",
                   recording->path);
    if (recording->damage)
        add_notice(accounting->report, NOTICE_INCOMPLETE,
                   "%s is damaged, and parts of it were left out", recording->path);
}
