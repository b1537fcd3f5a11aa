#include "analysis/memory/oom_cause.h"

#include "analysis/memory/oom_hints.h"
#include "analysis/memory/piles.h"
#include "analysis/purpose/models.h"
#include "analysis/sorted.h"
#include "common/text.h"
#include "common/units.h"

#include <inttypes.h>

#define MIB (UINT64_C(1) << 20)
#define SIZE(bytes) format_size(bytes).text

enum {
    PAGE_BYTES = 2 * MIB,
    CONTEXT_BYTES = 512 * MIB, /* about what a context takes, where none could be made */
    /* What the tracer cannot tell from a process's own use: its context and its kernels' code. */
    OWN_OVERHEAD = 1024 * MIB,
    LEAST_PART_OF_WORK = 20,
    USUAL_PART_IN_GAPS = 8,
};

struct inquiry {
    struct accounting *accounting;
    const struct failed_request *request;
    struct oom *oom;
    const struct pool_layout *own_pool; /* may be null */
    uint64_t needed;                    /* from the driver */
    uint64_t room;                      /* on the device, and under the cap */
    bool device_has_room, cap_binds;
    uint64_t work_bytes;
    const char *asked; /* "a request of 2 GiB" */
};

/* A cause that might have been it. */
struct suspect {
    enum oom_cause cause;
    uint64_t bytes;
    const char *explanation, *hint;
    const char *fact; /* "CuPy kept 2 GiB unused", for an explanation that names several */
};

typedef LIST(struct suspect) suspects;

/* PyTorch asks the driver for a segment, which may be far larger than the tensor. */
static uint64_t needed_for(const struct failed_request *request, const struct pool_layout *pool)
{
    uint64_t size = request->record->event.size;
    if (request->record->resource == RESOURCE_CONTEXT)
        return CONTEXT_BYTES;
    /* Its expandable segments are mapped in pieces of that size too. */
    if (request->record->pool && same_text(request->pool, "PyTorch") && size > MIB &&
        size < (pool && pool->is_mapped ? UINT64_MAX / 2 : 10 * MIB))
        return roundup(size, 20 * MIB);
    return size > UINT64_MAX - PAGE_BYTES ? size : MAX(roundup(size, 2 * MIB), PAGE_BYTES);
}

static uint64_t shortfall(const struct inquiry *inquiry, uint64_t room)
{
    return less(inquiry->needed, room) ?: MIN(inquiry->needed, PAGE_BYTES);
}

static void measure_room(struct inquiry *inquiry)
{
    struct oom *oom = inquiry->oom;
    uint64_t reserved = inquiry->own_pool ? inquiry->own_pool->reserved : 0;
    /* The driver keeps back a little of what it calls free. */
    uint64_t margin = MIN(32 * MIB, oom->total_bytes / 256);
    inquiry->needed = needed_for(inquiry->request, inquiry->own_pool);
    inquiry->device_has_room = less(oom->free_bytes, margin) >= inquiry->needed;
    inquiry->cap_binds =
        inquiry->device_has_room || (oom->cap && less(oom->cap, reserved) < inquiry->needed);
    inquiry->room = oom->cap                   ? MIN(less(oom->cap, reserved), oom->free_bytes)
                    : inquiry->device_has_room ? 0
                                               : oom->free_bytes;
    oom->missing_bytes = shortfall(inquiry, inquiry->room);
}

static uint64_t work_of(const struct inquiry *inquiry)
{
    const struct moment *moment = inquiry->request->moment;
    uint64_t bytes = 0;
    EACH_ACCOUNT (account, inquiry->accounting) {
        struct rec_amount held = moment->amounts[account_index(moment, account)];
        if (!account->is_segment &&
            (!is_set_aside(inquiry->oom, held) || is_inside_model(account->trace)))
            bytes += held.bytes;
    }
    return bytes;
}

static bool covers(const struct inquiry *inquiry, uint64_t bytes)
{
    return bytes >= inquiry->oom->missing_bytes;
}

/* Room inside a pool spares it the new segment, so it need be no larger than the request. */
static bool covers_in_pool(const struct inquiry *inquiry, uint64_t bytes)
{
    return covers(inquiry, bytes) ||
           (inquiry->own_pool && bytes && bytes >= inquiry->oom->requested);
}

/* Without something that is small beside the work, only a later request would have failed. */
static bool is_slight(const struct inquiry *inquiry, uint64_t bytes)
{
    return !bytes || bytes < inquiry->work_bytes / LEAST_PART_OF_WORK;
}

/* In its first step a program keeps coming to new stacks, and has yet to ask for much. This says
 * whether it came to one after that part of its allocations. */
static bool has_begun_lately(const struct inquiry *inquiry, uint64_t first_part)
{
    uint64_t now = inquiry->request->moment->record->serial;
    EACH_ACCOUNT (account, inquiry->accounting) {
        uint64_t first = account->record->first_serial;
        if (!account->is_segment && first > now / first_part && first <= now)
            return true;
    }
    return false;
}

/* The largest block that the stack which failed had been given. */
static uint64_t most_served(const struct inquiry *inquiry)
{
    uint64_t most = 0;
    EACH_ACCOUNT (account, inquiry->accounting)
        if (account->record->history.largest_size > most &&
            has_failed_itself(inquiry->request->moment, account))
            most = account->record->history.largest_size;
    return most;
}

/* Every pool has some gaps. They are only to blame once such work is known to fit without them. */
static bool is_slight_lot(const struct inquiry *inquiry, const struct suspect *lot)
{
    return is_slight(inquiry, lot->bytes) ||
           (lot->cause == OOM_FRAGMENTATION &&
            lot->bytes < inquiry->work_bytes / USUAL_PART_IN_GAPS &&
            (has_begun_lately(inquiry, 8) || most_served(inquiry) < inquiry->oom->requested / 2));
}

static bool matters(const struct inquiry *inquiry, const struct suspect *suspect)
{
    bool is_enough = suspect->cause == OOM_FRAGMENTATION ? covers_in_pool(inquiry, suspect->bytes)
                                                         : covers(inquiry, suspect->bytes);
    return is_enough && !is_slight_lot(inquiry, suspect);
}

/* "which left 1 GiB for a request of 2 GiB" */
static const char *left_text(const struct inquiry *inquiry)
{
    if (!inquiry->oom->total_bytes || (inquiry->cap_binds && !inquiry->oom->cap))
        return accounting_printf(inquiry->accounting, "and without it %s would have fitted",
                                 inquiry->asked);
    return accounting_printf(inquiry->accounting, "which left %s%s for %s", SIZE(inquiry->room),
                             inquiry->cap_binds ? " under the cap" : "", inquiry->asked);
}

static const struct trace *failed_trace(const struct inquiry *inquiry)
{
    return trace_of_failure(inquiry->accounting, inquiry->request->moment->record->failure);
}

/* Whether the stack that failed had been given as much before, so that the work is known to fit.
 * A model's layers share their stacks, so in a first step that shows nothing. */
static bool was_served_before(const struct inquiry *inquiry)
{
    return most_served(inquiry) >= inquiry->oom->requested &&
           !(inquiry->request->record->event.where.python && has_begun_lately(inquiry, 2));
}

/* "a leak: 2 GiB piled up, which left 1 GiB for a request of 2 GiB" */
static struct suspect accuse(const struct inquiry *inquiry, enum oom_cause cause, uint64_t bytes,
                             const char *fact, const char *hint)
{
    static const char *const names[] = {[OOM_LEAK] = "a leak",
                                        [OOM_FRAGMENTATION] = "fragmentation",
                                        [OOM_CACHE] = "another pool's cache",
                                        [OOM_OTHER_PROCESSES] = "other processes"};
    const char *explanation = accounting_printf(inquiry->accounting, "%s: %s, %s", names[cause],
                                                fact, left_text(inquiry));
    return (struct suspect){cause, bytes, explanation, hint, fact};
}

static bool is_cause(const struct inquiry *inquiry, const struct pile *pile)
{
    return covers_in_pool(inquiry, pile->needless_bytes) &&
           (!is_slight(inquiry, pile->bytes) || was_served_before(inquiry));
}

static struct suspect suspect_leak(const struct inquiry *inquiry, const struct pile *pile)
{
    return accuse(inquiry, OOM_LEAK, pile->bytes,
                  accounting_printf(inquiry->accounting, "%s piled up", SIZE(pile->bytes)),
                  pile->hint);
}

static struct suspect suspect_fragments(const struct inquiry *inquiry,
                                        const struct pool_layout *pool)
{
    uint64_t unused = pool->reserved - pool->in_use, requested = inquiry->oom->requested;
    bool is_own = pool == inquiry->own_pool, has_gap = pool->largest_gap >= requested;
    if (!is_own && inquiry->cap_binds)
        return (struct suspect){0};
    const char *but = !has_gap ? accounting_printf(inquiry->accounting, "but no gap over %s for %s",
                                                   SIZE(pool->largest_gap), inquiry->asked)
                      : is_own ? accounting_printf(inquiry->accounting,
                                                   "but none of it was open to %s", inquiry->asked)
                               : accounting_printf(inquiry->accounting, "between its blocks, %s",
                                                   left_text(inquiry));
    return (struct suspect){
        OOM_FRAGMENTATION, unused,
        accounting_printf(inquiry->accounting, "fragmentation: %s had %s free%s %s",
                          pool->name ?: "a pool", SIZE(unused), has_gap && !is_own ? "" : ",", but),
        has_gap && is_own ? unusable_gap_hint(pool)
                          : fragmentation_hint(inquiry->accounting, pool, is_own),
        accounting_printf(inquiry->accounting, "%s had %s free in pieces", pool->name ?: "a pool",
                          SIZE(unused))};
}

static struct suspect suspect_cache(const struct inquiry *inquiry, const char *pool, uint64_t bytes,
                                    const char *state)
{
    return accuse(
        inquiry, OOM_CACHE, inquiry->cap_binds ? 0 : bytes,
        accounting_printf(inquiry->accounting, "%s kept %s %s", pool ?: "it", SIZE(bytes), state),
        cache_hint(inquiry->accounting, pool));
}

static struct suspect suspect_pool(const struct inquiry *inquiry, const struct pool_layout *pool)
{
    if (pool == inquiry->own_pool)
        return suspect_fragments(inquiry, pool);
    uint64_t unused = pool->reserved - pool->in_use;
    if (covers(inquiry, pool->empty) || (!covers(inquiry, unused) && pool->empty > unused / 2))
        return suspect_cache(inquiry, pool->name, pool->empty, "unused");
    /* An arena that is taken in one piece is too large, however its blocks lie in it. */
    if (!gives_back_segments(pool->name) && pool->largest_gap >= inquiry->oom->requested)
        return suspect_cache(inquiry, pool->name, unused, "unused");
    return suspect_fragments(inquiry, pool);
}

static struct suspect suspect_others(const struct inquiry *inquiry)
{
    const struct oom *oom = inquiry->oom;
    const struct other_process *first = oom->others.items;
    uint32_t count = inquiry->request->moment->record->others_count;
    const char *who = "they";
    if (first && count == 1 && first->bytes == oom->others_bytes)
        who = accounting_printf(inquiry->accounting, first->name ? "pid %d (%s)" : "pid %d",
                                first->pid, first->name);
    struct suspect suspect =
        accuse(inquiry, OOM_OTHER_PROCESSES, inquiry->cap_binds ? 0 : oom->others_bytes,
               accounting_printf(inquiry->accounting, "%s held %s", who, SIZE(oom->others_bytes)),
               first ? "end them or wait for them, or choose another GPU with CUDA_VISIBLE_DEVICES"
                     : "nvidia-smi on the host lists them; end them, or choose another GPU with "
                       "CUDA_VISIBLE_DEVICES");
    suspect.fact =
        accounting_printf(inquiry->accounting, "other processes held %s", SIZE(oom->others_bytes));
    return suspect;
}

/* In a container, NVML may list none of them. They are then what nothing else accounts for. */
static void count_others(const struct inquiry *inquiry)
{
    struct oom *oom = inquiry->oom;
    const struct balance *balance = oom->balance;
    uint64_t used = less(oom->total_bytes, oom->free_bytes);
    uint64_t own = oom->memory->bytes;
    if (balance && !balance->whole_device)
        own = balance->charged;
    else if (balance)
        own += balance->rounding + balance->pool_cache + balance->streams + balance->local_memory;
    bool is_exact = (balance && !balance->whole_device) || !own;
    /* Of a process that was joined late, the ledger knows only a part. */
    if (inquiry->accounting->process->joined_late && (!balance || balance->whole_device))
        return;
    uint64_t unlisted = less(less(used, own), oom->others_bytes);
    if (unlisted > (is_exact ? OWN_OVERHEAD / 2 : 2 * (uint64_t)OWN_OVERHEAD))
        oom->others_bytes += unlisted - (is_exact ? 0 : OWN_OVERHEAD);
}

/* A leak comes first, since it would also use up whatever another cure had made free. */
static int leak_then_largest(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return COMPARE(b->cause == OOM_LEAK, a->cause == OOM_LEAK) ?: COMPARE(b->bytes, a->bytes);
}

/* Each lot of memory that the work had no use for. */
static suspects list_waste(const struct inquiry *inquiry, const struct pile *pile)
{
    const struct oom *oom = inquiry->oom;
    struct arena *scratch = &inquiry->accounting->scratch;
    suspects all = {0};
    struct suspect leak = suspect_leak(inquiry, pile);
    leak.bytes = pile->needless_bytes;
    *ARENA_PUSH(scratch, all) = leak;
    *ARENA_PUSH(scratch, all) = suspect_others(inquiry);
    EACH (pool, oom->memory->pools)
        *ARENA_PUSH(scratch, all) = suspect_pool(inquiry, pool);
    if (oom->balance && oom->balance->pool_cache)
        *ARENA_PUSH(scratch, all) =
            suspect_cache(inquiry, ASYNC_POOL, oom->balance->pool_cache, "unused");
    EACH (pool, inquiry->accounting->process->pools)
        EACH (part, oom->memory->parts)
            if (pool->opaque && part->pool == pool->name && pool->name != inquiry->request->pool &&
                takes_memory_ahead(pool->name))
                *ARENA_PUSH(scratch, all) =
                    suspect_cache(inquiry, pool->name, part->bytes, "reserved");
    SORT(all, leak_then_largest);
    return all;
}

/* Where no lot would have made room alone, several may together. The first names the cause. */
static struct suspect blame_several(const struct inquiry *inquiry, suspects waste)
{
    struct accounting *accounting = inquiry->accounting;
    struct suspect sum = {0};
    EACH (lot, waste) {
        if (is_slight_lot(inquiry, lot) || !lot->hint)
            continue;
        if (!sum.cause)
            sum = *lot;
        else
            sum = accuse(inquiry, sum.cause, sum.bytes + lot->bytes,
                         accounting_printf(accounting, "%s and %s", sum.fact, lot->fact),
                         accounting_printf(accounting, "%s; also %s", sum.hint, lot->hint));
        if (covers(inquiry, sum.bytes))
            return sum;
    }
    return (struct suspect){0};
}

static struct suspect blame_cap(const struct inquiry *inquiry)
{
    struct accounting *accounting = inquiry->accounting;
    const struct oom *oom = inquiry->oom;
    const char *pool = inquiry->request->record->pool ? inquiry->request->pool : NULL;
    uint64_t reserved = inquiry->own_pool ? inquiry->own_pool->reserved : 0;
    const char *though =
        accounting_printf(accounting, "though the GPU had %s free", SIZE(oom->free_bytes));
    const char *refusal =
        !pool      ? accounting_printf(accounting, "%s was refused, %s", inquiry->asked, though)
        : oom->cap ? accounting_printf(accounting, "%s may reserve %s, had %s and needed %s more",
                                       pool, SIZE(oom->cap), SIZE(reserved), SIZE(inquiry->needed))
                   : accounting_printf(accounting, "%s may not add %s to its %s, %s", pool,
                                       SIZE(inquiry->needed), SIZE(reserved), though);
    return (struct suspect){OOM_CAP, oom->free_bytes - inquiry->room,
                            accounting_printf(accounting, "a cap: %s", refusal),
                            .hint = cap_hint(accounting, pool)};
}

static struct suspect blame_work(const struct inquiry *inquiry)
{
    const struct oom *oom = inquiry->oom;
    uint64_t used = less(oom->total_bytes, oom->free_bytes);
    if (oom->requested > oom->total_bytes)
        return (struct suspect){
            OOM_TOO_LARGE, oom->requested,
            accounting_printf(inquiry->accounting,
                              "the work is too large: %s is more than the GPU's whole %s",
                              inquiry->asked, SIZE(oom->total_bytes)),
            .hint = "the request is larger than the whole device; is the size right?"};
    uint64_t others = MIN(oom->others_bytes, used);
    const char *room =
        others ? accounting_printf(inquiry->accounting, "the %s that other processes left",
                                   SIZE(oom->total_bytes - others))
               : accounting_printf(inquiry->accounting, "the GPU's %s", SIZE(oom->total_bytes));
    uint64_t excess = oom->missing_bytes;
    if (oom->cap && inquiry->cap_binds && inquiry->room < oom->free_bytes) {
        excess = shortfall(inquiry, oom->free_bytes);
        room = accounting_printf(inquiry->accounting, "%s, and %s over the cap of %s", room,
                                 SIZE(oom->missing_bytes), SIZE(oom->cap));
    }
    return (struct suspect){
        OOM_TOO_LARGE, oom->memory->bytes,
        accounting_printf(inquiry->accounting,
                          "the work is too large: %s in use + %s is %s over %s",
                          SIZE(used - others), SIZE(inquiry->needed), SIZE(excess), room),
        .hint = work_hint(inquiry->accounting, oom, failed_trace(inquiry), inquiry->work_bytes)};
}

static struct suspect decide(const struct inquiry *inquiry)
{
    const struct oom *oom = inquiry->oom;
    if (oom->total_bytes && oom->requested > oom->total_bytes)
        return blame_work(inquiry);
    struct pile pile = pile_at(inquiry->request->moment);
    if (is_cause(inquiry, &pile))
        return suspect_leak(inquiry, &pile);
    if (!oom->total_bytes)
        return (struct suspect){0};
    suspects waste = list_waste(inquiry, &pile);
    EACH (lot, waste)
        if (matters(inquiry, lot))
            return *lot;
    struct suspect several = blame_several(inquiry, waste);
    if (several.cause)
        return several;
    return inquiry->device_has_room ? blame_cap(inquiry) : blame_work(inquiry);
}

const char *find_cause(const struct failed_request *request, struct oom *oom)
{
    struct accounting *accounting = request->moment->accounting;
    struct inquiry inquiry = {
        .accounting = accounting,
        .request = request,
        .oom = oom,
        .asked = request->record->resource == RESOURCE_CONTEXT ? "a context"
                 : oom->requested
                     ? accounting_printf(accounting, "a request of %s", SIZE(oom->requested))
                     : "the request",
    };
    EACH (pool, oom->memory->pools)
        if (request->pool && pool->name == request->pool)
            inquiry.own_pool = pool;
    measure_room(&inquiry);
    count_others(&inquiry);
    inquiry.work_bytes = work_of(&inquiry);
    struct suspect verdict = decide(&inquiry);
    oom->cause = verdict.cause;
    oom->cause_bytes = verdict.bytes;
    oom->explanation = verdict.explanation;
    return verdict.hint;
}
