#include "analysis/policy/peak_limit.h"

#include "analysis/policy/fingerprint.h"
#include "common/units.h"

void peak_limit_forget(struct report *report)
{
    size_t kept = 0;
    EACH (finding, report->findings)
        if (finding->kind != KIND_PEAK)
            report->findings.items[kept++] = *finding;
    report->findings.count = kept;
}

/* The stack that held most. A pool's segments stand for it only if nothing else does. */
static const struct usage *largest_use(const struct report *report, size_t process, int device)
{
    const struct usage *largest = NULL;
    EACH (usage, report->usage) {
        if (usage->process != process || usage->device != device || !is_gpu_memory(usage->resource))
            continue;
        if (!largest || (COMPARE(largest->is_segment, usage->is_segment)
                             ?: COMPARE(usage->peak_bytes, largest->peak_bytes)) > 0)
            largest = usage;
    }
    return largest;
}

static const struct device_use *fullest_device(const struct process *process)
{
    const struct device_use *fullest = process->devices.items;
    EACH (device, process->devices)
        fullest = device->peak_bytes > fullest->peak_bytes ? device : fullest;
    return fullest;
}

/* A run that ran out of memory and gave up would have needed its request on top of what it held.
 * Ranks that failed alike, each on its own device, share a finding that names no device. */
static uint64_t needed_at_failure(const struct report *report, const struct finding *failure,
                                  size_t process, const struct device_use *device)
{
    const struct oom *oom = failure->oom;
    bool is_own = false;
    EACH (share, failure->shares)
        is_own |= share->process == process;
    if (!oom || oom->recovered || oom->injected || !is_own || !is_gpu_memory(failure->resource) ||
        (failure->device == NO_DEVICE ? device != fullest_device(&report->processes.items[process])
                                      : failure->device != device->device))
        return 0;
    uint64_t held = 0;
    EACH (holder, oom->holders)
        held += is_gpu_memory(holder->resource) ? holder->bytes : 0;
    held = MIN(held, device->peak_bytes);
    return held + MIN(oom->requested, INT64_MAX - held);
}

static uint64_t most_needed(const struct report *report, size_t process,
                            const struct device_use *device)
{
    uint64_t most = device->peak_bytes;
    EACH (finding, report->findings)
        most = MAX(most, needed_at_failure(report, finding, process, device));
    return most;
}

void peak_limit_apply(struct report *report, uint64_t limit)
{
    struct finding finding = {.kind = KIND_PEAK, .count = 1, .limit = limit, .failing = true};
    size_t highest = 0;
    uint64_t reached = 0;
    EACH (process, report->processes) {
        struct share share = {.process = (size_t)(process - report->processes.items), .count = 1};
        EACH (device, process->devices) {
            uint64_t needed = most_needed(report, share.process, device);
            share.bytes = MAX(share.bytes, needed);
            if (needed > finding.bytes) {
                finding.bytes = needed;
                finding.device = device->device;
                highest = share.process;
                reached = device->peak_bytes;
            }
        }
        if (share.bytes > limit)
            *ARENA_PUSH(&report->arena, finding.shares) = share;
    }
    if (!finding.shares.count)
        return;
    const struct usage *largest = largest_use(report, highest, finding.device);
    EACH (failure, report->findings)
        if (failure->oom && !largest)
            finding.trace = failure->trace;
    if (largest)
        finding.trace = largest->trace;
    if (finding.bytes > reached)
        *ARENA_PUSH(&report->arena, finding.notes) = arena_printf(
            &report->arena, "that counts the request which failed; the peak before it was %s",
            format_size(reached).text);
    finding.fingerprint = fingerprint_of(&report->arena, &finding);
    *ARENA_PUSH(&report->arena, report->findings) = finding;
}
