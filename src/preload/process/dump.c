#include "preload/process/dump.h"

#include "common/units.h"
#include "preload/process/reporter.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/say.h"
#include "preload/system/thread.h"

#include <signal.h>
#include <time.h>

/* Whether anything but the timer has asked for the next dump. */
static bool was_requested;

/* Runs under the ledger's lock, in a signal handler or in the hook that the signal interrupted. */
static void take_dump(void)
{
    struct rec_header *header = tracer.writer.header;
    if (header->ending != END_NONE || !reporter_has_room())
        return;
    static uint32_t generation, taken;
    if (generation != tracer.generation)
        taken = 0;
    generation = tracer.generation;

    int saved = errno;
    struct rec_header *copy = writer_copy(&tracer.writer);
    if (copy) {
        bool is_periodic = !__atomic_exchange_n(&was_requested, false, __ATOMIC_RELAXED);
        copy->flags |= REC_DUMP | (is_periodic ? REC_PERIODIC : 0);
        copy->dump_number = ++taken;
        copy->ended_at = tracer_time() + 1; /* 0 would mean that it is not known */
        reporter_send_dump(copy);
    } else {
        say("no memory for a copy of the recording; try: cumemtrace report --pid %d", tracer.pid);
    }
    errno = saved;
}

void dump_now(void)
{
    __atomic_store_n(&was_requested, true, __ATOMIC_RELAXED);
    if (tracer_is_running_here())
        ledger_when_idle(tracer.ledger, take_dump);
}

static bool (*_Atomic take_over)(void);

void dump_hand_over_to(bool (*function)(void))
{
    take_over = function;
}

void dump_request(void)
{
    bool (*function)(void) = take_over;
    if (!function || !tracer_is_running_here() || !function())
        dump_now();
}

static void *dump_periodically(void *unused)
{
    (void)unused;
    uint64_t period = tracer.options->report_every;
    struct timespec pause = {(time_t)(period / NS_PER_SECOND), (long)(period % NS_PER_SECOND)};
    for (;;) {
        nanosleep(&pause, NULL);
        ledger_when_idle(tracer.ledger, take_dump);
        reporter_wait();
    }
    return NULL;
}

/* A thread, since a timer's signal would cut the program's own sleeps short. */
static void start_report_timer(void)
{
    if (!tracer.options->report_every || settings()->run_id)
        return;
    if (!thread_start(dump_periodically))
        say("cannot start a thread for --report-every");
}
ON_EVENT(TRACER_STARTED, start_report_timer);
