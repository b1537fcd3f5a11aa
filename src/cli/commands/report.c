/* cumemtrace report */
#include "cli/commands/review.h"

#include <unistd.h>

int report_main(struct invocation *invocation)
{
    return review(invocation, STDOUT_FILENO,
                  invocation->options.source[OPT_exit_code] == FROM_FLAG);
}
