/* cumemtrace run */
#include "cli/launch/session.h"
#include "cli/os/message.h"

int run_main(struct invocation *invocation)
{
    if (invocation->options.fail_alloc.each)
        return refuse("--fail-alloc each is for 'cumemtrace check'");
    return session_run(invocation, invocation->options.source[OPT_exit_code] != FROM_DEFAULT);
}
