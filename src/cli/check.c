/* cumemtrace check */
#include "cli/message.h"
#include "cli/review.h"
#include "cli/session.h"

#include <unistd.h>

int check_main(struct invocation *invocation)
{
    const struct options *options = &invocation->options;
    if (invocation->program && invocation->operands.count)
        return refuse("%s stands before the --; check takes a command or inputs, not both",
                      invocation->operands.items[0]);
    if (invocation->program)
        return session_run(invocation, true);
    if (!invocation->operands.count && options->source[OPT_pid] == FROM_DEFAULT)
        return refuse("check needs a command after --, or a recording, a folder or a JSON report");
    return review(invocation, STDERR_FILENO, true);
}
