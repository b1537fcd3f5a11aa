/* What a report says about a process that was already running when tracing began. */
#include "analysis/process/process.h"

#include "common/units.h"

#include <time.h>

/* The kernel gives a process's start in hundredths of a second since the machine's. */
static uint64_t age_when_joined(const struct rec_header *header)
{
    return less(header->began_tick, header->start_time * (NS_PER_SECOND / 100));
}

static const char *how_it_ended(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    if (recording->header.flags & REC_DETACHED)
        return accounting_printf(accounting, ", and was stopped %s later",
                                 format_duration(recording->now).text);
    return recording->state == STATE_KILLED ? ", so an _exit or an exec looks like a kill" : "";
}

void tell_of_joining(struct accounting *accounting)
{
    const struct rec_header *header = &accounting->recording->header;
    if (!(header->flags & REC_JOINED))
        return;
    char moment[64] = "an unknown time";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)(header->began / NS_PER_SECOND)}, &parts))
        strftime(moment, sizeof moment, "%F %T UTC", &parts);
    accounting->process->joined_late = true;
    add_notice(
        accounting->report, NOTICE_INFO,
        "tracing began at %s, when process %d had run for %s%s; what it allocated before has "
        "no stack and is not judged",
        moment, header->pid, format_duration(age_when_joined(header)).text,
        how_it_ended(accounting))
        ->partial = true;
}

/* The tracer took all that was charged when it joined for the context's cost. Some of that has been
 * freed since if the parts now add up to more than the charge. */
void set_earlier_memory_apart(const struct recording *recording, struct balance *balance)
{
    if (!(recording->header.flags & REC_HAD_CONTEXT))
        return;
    uint64_t freed = balance->remainder < 0 ? -(uint64_t)balance->remainder : 0;
    balance->earlier = less(balance->context, freed);
    balance->remainder += (int64_t)(balance->context - balance->earlier);
    balance->context = 0;
}
