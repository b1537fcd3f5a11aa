#include "cli/commands/review.h"

#include "cli/io/inputs.h"
#include "cli/io/output.h"
#include "cli/os/message.h"
#include "cli/os/progress.h"

#include <unistd.h>

static bool gives_policy(const struct options *options)
{
    for (enum option_id id = 0; id < OPTION_ROWS; id++)
        if (option_rows[id].group == GROUP_GATE && options->source[id] != FROM_DEFAULT &&
            id != OPT_exit_code && id != OPT_gen_suppressions)
            return true;
    return false;
}

int review(struct invocation *invocation, int descriptor, bool as_gate)
{
    const struct options *options = &invocation->options;
    struct inputs inputs = {.arena = &invocation->arena};
    struct output output;
    struct error error;
    /* Suppressions get stdout to themselves, so that it can be sent to a file. */
    if (!output_open(&output, invocation, options->gen_suppressions ? STDERR_FILENO : descriptor,
                     &error) ||
        !inputs_add_requested(&inputs, &invocation->operands, options, &error))
        return give_up(&error);
    output.suppressions_descriptor = STDOUT_FILENO;
    output.pid = options->pid ? (int)options->pid : output.pid;
    inputs_ask_for_holders(&inputs);
    progress_allow();
    struct report report = {0};
    bool done = inputs_analyse(&inputs, options, &report, &error);
    if (done) {
        /* Turning a saved report into another format must not change its verdict. */
        if (!as_gate && inputs_are_reports(&inputs) && !gives_policy(options))
            policy_conclude(&report);
        else
            done = output_judge(&output, &report, false);
        done &= output_publish(&output, &report);
    } else {
        give_up(&error);
    }
    int status = as_gate ? verdict_status(&report, options) : 0;
    bool saw_nothing = !as_gate && !report.processes.count && !inputs_are_reports(&inputs) &&
                       !report_is_complete(&report);
    arena_free(&report.arena);
    return done && !saw_nothing ? status : STATUS_CANNOT_JUDGE;
}
