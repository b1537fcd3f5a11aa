/* cumemtrace run */
#include "cli/session.h"

int run_main(struct invocation *invocation)
{
    return session_run(invocation, invocation->options.source[OPT_exit_code] != FROM_DEFAULT);
}
