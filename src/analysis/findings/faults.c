/* A kernel's sticky error, at the first call that was seen to fail with it. */
#include "analysis/findings/findings.h"

#include "common/units.h"

#include <inttypes.h>

static const char *fault_phrase(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } faults[] = {
        {214, "met an uncorrectable ECC error"},     {700, "made an illegal memory access"},
        {702, "ran into the watchdog's time limit"}, {710, "failed a device-side assert"},
        {714, "overflowed or corrupted its stack"},  {715, "ran an illegal instruction"},
        {716, "accessed a misaligned address"},      {717, "accessed the wrong address space"},
        {718, "jumped to an invalid address"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (faults[i].status == status)
            return faults[i].phrase;
    return "failed";
}

static void add_fault(struct accounting *accounting, const struct rec_fault *fault)
{
    struct finding model = {
        .kind = KIND_CONTEXT_FAULT,
        .resource = RESOURCE_CONTEXT,
        .device = fault->device,
        .count = 1,
        .trace = *accounting_trace(accounting, fault->event.where, fault->event.call),
        .hint = accounting_printf(accounting,
                                  "an earlier kernel %s (status %d), and this call only met its "
                                  "error; to find the kernel, run under compute-sanitizer, or with "
                                  "CUDA_LAUNCH_BLOCKING=1",
                                  fault_phrase(fault->status), fault->status),
    };
    bool is_new;
    struct finding *finding = add_finding(accounting, &model, &is_new);
    note_time(finding, fault->event.time);
    uint64_t frees = fault->failed_frees.count;
    if (frees)
        add_note(accounting, finding,
                 accounting_printf(
                     accounting, "%" PRIu64 " %s of %s failed for the same reason, and %s.", frees,
                     frees == 1 ? "free" : "frees", format_size(fault->failed_frees.bytes).text,
                     frees == 1 ? "is no leak" : "are no leaks"));
}

void find_faults(struct accounting *accounting)
{
    EACH (fault, accounting->recording->faults)
        if (fault->status)
            add_fault(accounting, fault);
}
