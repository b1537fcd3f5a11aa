/* cumemtrace detach */
#include "cli/attach/job.h"
#include "cli/os/message.h"

int detach_main(struct invocation *invocation)
{
    struct job job;
    struct error error;
    if (!job_open(&job, invocation, &error))
        return give_up(&error);
    size_t count = job_detach(&job);
    if (!count && !job.has_failed)
        return refuse("neither process %d nor a child of it is attached", job.pid);
    return job.has_failed ? STATUS_CANNOT_JUDGE : 0;
}
