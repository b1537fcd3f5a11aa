/* cumemtrace check */
#include "cli/commands/review.h"
#include "cli/error_paths/each.h"
#include "cli/launch/session.h"
#include "cli/os/message.h"

#include <unistd.h>

int check_main(struct invocation *invocation)
{
    const struct options *options = &invocation->options;
    if (invocation->program && invocation->operands.count)
        return refuse("%s stands before the --; check takes a command or inputs, not both",
                      invocation->operands.items[0]);
    if (options->fail_alloc.each)
        return invocation->program ? check_each_error_path(invocation)
                                   : refuse("--fail-alloc each needs a command to run, after --");
    if (options->source[OPT_jobs] == FROM_FLAG || options->source[OPT_time_limit] == FROM_FLAG)
        return refuse("--jobs and --time-limit need --fail-alloc each");
    if (invocation->program)
        return session_run(invocation, true);
    if (!invocation->operands.count && options->source[OPT_pid] == FROM_DEFAULT)
        return refuse("check needs a command after --, or a recording, a folder or a JSON report");
    return review(invocation, STDERR_FILENO, true);
}
