#include "analysis/policy/peak_limit.h"

#include "analysis/policy/fingerprint.h"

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

/* A run that ran out of memory and gave up would have needed its request on top of what it held. */
static uint64_t needed_at_failure(const struct finding *failure, size_t process, int device)
{
    const struct oom *oom = failure->oom;
    bool is_own = false;
    EACH (share, failure->shares)
        is_own |= share->process == process;
    if (!oom || oom->recovered || oom->injected || !is_own || failure->device != device ||
        !is_gpu_memory(failure->resource))
        return 0;
    uint64_t needed = oom->requested;
    EACH (holder, oom->holders)
        needed += is_gpu_memory(holder->resource) && holder->device == device ? holder->bytes : 0;
    return needed;
}

/* The cache of the driver's own pools is no block, so only the balance sheet shows it. */
static uint64_t most_needed(const struct report *report, size_t process,
                            const struct device_use *device)
{
    uint64_t most = device->peak_bytes;
    if (device->balance)
        most = MAX(most, device->balance->blocks + device->balance->pool_cache);
    EACH (finding, report->findings)
        most = MAX(most, needed_at_failure(finding, process, device->device));
    return most;
}

void peak_limit_apply(struct report *report, uint64_t limit)
{
    struct finding finding = {.kind = KIND_PEAK, .count = 1, .limit = limit, .failing = true};
    size_t highest = 0;
    EACH (process, report->processes) {
        struct share share = {.process = (size_t)(process - report->processes.items), .count = 1};
        EACH (device, process->devices) {
            uint64_t needed = most_needed(report, share.process, device);
            share.bytes = MAX(share.bytes, needed);
            if (needed > finding.bytes) {
                finding.bytes = needed;
                finding.device = device->device;
                highest = share.process;
            }
        }
        if (share.bytes > limit)
            *ARENA_PUSH(&report->arena, finding.shares) = share;
    }
    if (!finding.shares.count)
        return;
    const struct usage *largest = largest_use(report, highest, finding.device);
    if (largest)
        finding.trace = largest->trace;
    finding.fingerprint = fingerprint_of(&report->arena, &finding);
    *ARENA_PUSH(&report->arena, report->findings) = finding;
}
