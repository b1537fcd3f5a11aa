#include "preload/intercept/booking.h"

#include "common/units.h"
#include "preload/device_use/async_pool.h"
#include "preload/device_use/balance.h"
#include "preload/device_use/sampling.h"
#include "preload/driver/driver.h"
#include "preload/holders/holders.h"
#include "preload/intercept/injection.h"
#include "preload/intercept/quarantine.h"
#include "preload/system/say.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_memory(enum resource resource)
{
    return resource_classes[resource] == CLASS_GPU || resource_classes[resource] == CLASS_HOST;
}

struct device_words {
    char text[24];
};

static struct device_words on_device(int device)
{
    struct device_words words = {""};
    if (device != NO_DEVICE)
        snprintf(words.text, sizeof words.text, " on GPU %d", device);
    return words;
}

SELDOM static void note_fault(struct ledger *ledger, const char *name, CUresult status)
{
    /* Every later call repeats the status, and a loop that polls need not pay for a stack. */
    static __thread CUcontext noted;
    struct current current = driver_current();
    if (current.context && current.context == noted)
        return;
    noted = current.context;
    struct call_facts facts = tracer_facts(name, BOTH_STACKS);
    if (ledger_fault(ledger, &facts, current.device, status))
        say("context-fault: a call failed with error %d%s, caused by an earlier kernel (pid %d)",
            status, on_device(current.device).text, tracer.pid);
}

void watch_for_unseen_fault(void)
{
    size_t free_bytes, total_bytes;
    CUresult status = DRIVER(cuMemGetInfo_v2, (size_t *, size_t *), &free_bytes, &total_bytes);
    if (driver_status_is_sticky(status))
        note_fault(tracer.ledger, "exit", status);
}

CUresult watch_status(const struct call *call, CUresult status)
{
    if (status != CUDA_SUCCESS && driver_status_is_sticky(status) && tracer_ledger()) {
        int saved = errno;
        note_fault(tracer.ledger, call->hook->symbol, status);
        errno = saved;
    }
    return status;
}

/* A forked child has no ledger yet, and CUDA refuses all of its calls. */
static struct ledger *ledger_for_refusals(void)
{
    return tracer.is_forked ? tracer_start() : tracer_ledger();
}

SELDOM static void log_refusal(const struct call_facts *facts, const struct new_block *request,
                               int status)
{
    if (tracer.options->log_calls)
        say("[%d:%" PRIu32 "] refused 0x%" PRIx64 " %s, %" PRIu64 " bytes (%s: status %d)",
            tracer.pid, facts->thread, request->key.address, resource_names[request->key.resource],
            request->size, facts->name, status);
}

SELDOM CUresult watch_refusal(const struct call *call, enum resource resource, uint64_t address,
                              uint64_t size, CUresult status)
{
    /* Once the driver has shut down it refuses everything, and libraries count on that. */
    if (status == CUDA_SUCCESS || status == CUDA_ERROR_DEINITIALIZED ||
        driver_status_is_sticky(status))
        return watch_status(call, status);
    int saved = errno;
    if (ledger_for_refusals()) {
        struct call_facts facts = tracer_facts(call->hook->symbol, BOTH_STACKS);
        struct new_block request = {.key = {address, resource, 0}, .size = size};
        ledger_refusal(tracer.ledger, &facts, &request, status);
        log_refusal(&facts, &request, status);
    }
    errno = saved;
    return status;
}

/* Allocations. */

bool alloc_attempt_again(struct allocation *allocation)
{
    bool is_first = !allocation->was_repeated;
    allocation->was_repeated = true;
    return is_first && quarantine_give_way();
}

bool alloc_inject_failure(struct allocation *allocation)
{
    allocation->injected = is_memory(allocation->resource) &&
                           injection_strikes(allocation->call->hook->symbol, allocation->resource);
    if (allocation->injected)
        allocation->status = CUDA_ERROR_OUT_OF_MEMORY;
    return allocation->injected;
}

SELDOM static void log_alloc(const struct call_facts *facts, const struct new_block *block)
{
    say("[%d:%" PRIu32 "] alloc 0x%" PRIx64 " %s, %" PRIu64 " bytes%s (%s)", tracer.pid,
        facts->thread, block->key.address, resource_names[block->key.resource], block->size,
        on_device(block->device).text, facts->name);
}

EVERY_CALL void book_alloc(struct ledger *ledger, const struct call_facts *facts,
                           const struct new_block *block)
{
    ledger_alloc(ledger, facts, block);
    holders_after_alloc(facts);
    if (tracer.options->log_calls)
        log_alloc(facts, block);
}

SELDOM void book_failure(struct ledger *ledger, const char *name, struct failed_alloc *failure)
{
    const struct new_block *request = &failure->request;
    sampling_memory(request->device, &failure->free_bytes, &failure->total_bytes);
    struct surroundings around;
    balance_survey(request->device, &around);
    failure->surroundings = &around;
    if (!failure->total_bytes && !is_on_host(request->key.resource)) {
        failure->free_bytes = around.free_bytes;
        failure->total_bytes = around.total_bytes;
    }
    struct call_facts facts = tracer_facts(name, BOTH_STACKS);
    log_refusal(&facts, request, CUDA_ERROR_OUT_OF_MEMORY);
    bool is_handle = resource_classes[request->key.resource] == CLASS_HANDLE;
    int device = is_on_host(request->key.resource) ? NO_DEVICE : request->device;
    char room[80] = "";
    if (device != NO_DEVICE)
        snprintf(room, sizeof room, "; %s of %s are free", format_size(failure->free_bytes).text,
                 format_size(failure->total_bytes).text);
    if (ledger_failure(ledger, &facts, failure))
        say("out-of-memory: %s %s %s%s could not be had%s%s (pid %d)",
            is_handle ? "a" : format_size(request->size).text, is_handle ? "new" : "of",
            resource_phrases[request->key.resource], on_device(device).text,
            failure->injected ? ", by --fail-alloc" : "", room, tracer.pid);
    holders_after_failure(failure);
}

static struct new_block describe(const struct allocation *allocation, uint64_t address)
{
    struct current current = {NULL, NO_DEVICE};
    if (!allocation->outlives_context || !allocation->has_device)
        current = driver_current();
    return (struct new_block){
        .key = {address, allocation->resource, 0},
        .size = allocation->size,
        .context = allocation->outlives_context ? 0 : (uintptr_t)current.context,
        .device = allocation->has_device ? allocation->device : current.device,
        .flags = (uint16_t)(allocation->flags | tracer_account_flags() |
                            (allocation->call->is_linked ? ACCOUNT_LINKED : 0)),
    };
}

SELDOM static CUresult alloc_fail(const struct allocation *allocation, uint64_t address)
{
    if (allocation->status != CUDA_ERROR_OUT_OF_MEMORY)
        return resource_classes[allocation->resource] == CLASS_HANDLE
                   ? watch_status(allocation->call, allocation->status)
                   : watch_refusal(allocation->call, allocation->resource, address,
                                   allocation->size, allocation->status);
    int saved = errno;
    struct ledger *ledger = tracer_start_for_cuda();
    if (ledger)
        book_failure(ledger, allocation->call->hook->symbol,
                     &(struct failed_alloc){.request = describe(allocation, 0),
                                            .injected = allocation->injected});
    errno = saved;
    return allocation->status;
}

EVERY_CALL CUresult alloc_end(const struct allocation *allocation, uint64_t address)
{
    if (allocation->status != CUDA_SUCCESS || !address)
        return alloc_fail(allocation, address);
    int saved = errno;
    struct ledger *ledger = tracer_start_for_cuda();
    if (ledger) {
        struct new_block block = describe(allocation, address);
        struct call_facts facts = tracer_facts(allocation->call->hook->symbol, BOTH_STACKS);
        async_pool_before_booking(&block);
        book_alloc(ledger, &facts, &block);
        sampling_after_alloc(block.device, facts.time);
        if (tracer.options->quarantine_sync)
            quarantine_after_alloc(block.size);
    }
    errno = saved;
    return CUDA_SUCCESS;
}

/* Frees. */

static void announce(const struct release *release, struct misuse misuse)
{
    static const char *const explanations[KIND_COUNT] = {
        [KIND_DOUBLE_FREE] = "was freed before",
        [KIND_INVALID_FREE] = "is not the start of an allocated block",
        [KIND_MISMATCHED_FREE] = "was given to the wrong function to free",
        [KIND_FREE_AFTER_TEARDOWN] = "was freed after ",
    };
    /* Libraries free their own state that late on purpose. The report tells whose free it was. */
    bool is_python = tracer.writer.header->flags & REC_PYTHON;
    if (!misuse.is_new || misuse.kind == KIND_REFUSED_CALL ||
        (misuse.cause == CAUSE_RUNTIME_UNLOADED && (release->may_be_librarys || is_python)))
        return;
    say("%s: 0x%" PRIx64 " %s%s (pid %d, thread %" PRIu32 "); %s", kind_names[misuse.kind],
        release->pending.key.address, explanations[misuse.kind],
        misuse.cause ? cause_phrases[misuse.cause] : "", tracer.pid, release->pending.call.thread,
        tracer.options->abort_on_error ? "aborting" : "the report will show where");
    if (tracer.options->abort_on_error)
        abort();
}

SELDOM void free_settle(struct release *release, enum free_outcome outcome, int status)
{
    const struct pending_free *pending = &release->pending;
    if (!release->ledger)
        return;
    if (tracer.options->log_calls)
        say("[%d:%" PRIu32 "] free  0x%" PRIx64 ", %" PRIu64 " bytes (%s: status %d)", tracer.pid,
            pending->call.thread, pending->key.address, pending->size, pending->call.name, status);
    if (outcome == FREE_DONE && pending->booked)
        return;
    int saved = errno;
    if (outcome == FREE_FAULTED)
        note_fault(release->ledger, pending->call.name, status);
    announce(release, ledger_settle(release->ledger, pending, outcome, status, release->flags));
    errno = saved;
}

SELDOM static enum free_outcome outcome_of_failure(CUresult status)
{
    switch (status) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED:
        return FREE_REJECTED;
    case CUDA_ERROR_NOT_SUPPORTED:
        return FREE_UNSUITED;
    case CUDA_ERROR_DEINITIALIZED:
        return FREE_TOO_LATE;
    default:
        return driver_status_is_sticky(status) ? FREE_FAULTED : FREE_REFUSED;
    }
}

EVERY_CALL CUresult free_end(struct release *release, CUresult status)
{
    free_end_as(release, status == CUDA_SUCCESS ? FREE_DONE : outcome_of_failure(status), status);
    return status;
}

void free_stopped_short(const char *name, enum resource resource, uint64_t address, int status)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (address && status != CUDA_ERROR_DEINITIALIZED)
        ledger_for_refusals();
    struct release release;
    free_begin_as(&release, name, (struct block_key){address, resource, 0}, BOTH_STACKS);
    free_end(&release, status);
    tracer_leave(saved);
}
