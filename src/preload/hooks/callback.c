/* A free inside a stream callback, with a static runtime. The runtime asks for the thread's
 * context, is refused, and gives up before the driver has seen the pointer. That is then still in
 * the runtime's frames. Which of its functions was called shows only in the report, which tells of
 * the refusal if it was a free. */
#include "preload/hooks/booking.h"
#include "preload/hooks/runtime_frees.h"

enum {
    /* CUDA 13 has the argument 19 and 31 words up. The driver's frames beyond the callback are
     * longer than this, so all of it can be read. */
    RUNTIME_WORDS = 64
};

/* Earlier calls leave stale words behind, so it is the live block that the most words name. False
 * if there is none, or a tie. */
__attribute__((no_sanitize_address)) static bool find_argument(const uintptr_t *words,
                                                               struct rec_block *found)
{
    size_t most = 0;
    bool is_tie = false;
    for (size_t i = 0; i < RUNTIME_WORDS; i++) {
        struct rec_block block;
        size_t count = 0;
        if (!ledger_find(tracer.ledger, (struct block_key){words[i], RESOURCE_DEVICE, 0}, &block,
                         NULL))
            continue;
        for (size_t later = i; later < RUNTIME_WORDS; later++)
            count += words[later] == words[i];
        if (count >= most) {
            is_tie = count == most;
            most = count;
            *found = block;
        }
    }
    return most && !is_tie;
}

__attribute__((noinline)) static void note_refusal(const struct call *call, const void *frames,
                                                   const void *caller)
{
    int saved = errno;
    struct rec_block block = {0};
    /* A shared runtime's frees are seen whole, by runtime.c. */
    if (tracer_ledger() && !is_in_shared_runtime(caller) && find_argument(frames, &block)) {
        struct pending_free refused = {.call = tracer_facts(call->hook->symbol, BOTH_STACKS),
                                       .key = {block.address, RESOURCE_DEVICE, 0},
                                       .serial = block.serial};
        ledger_settle(tracer.ledger, &refused, FREE_REFUSED, CUDA_ERROR_NOT_PERMITTED, 0);
    }
    errno = saved;
}

/* Inlined, its frame and its caller are the wrapper's. */
__attribute__((always_inline)) static inline CUresult on_get_current(const struct call *call,
                                                                     CUcontext *context)
{
    CUresult status = REAL(call, (CUcontext *))(context);
    if (status == CUDA_ERROR_NOT_PERMITTED && !call->is_linked)
        note_refusal(call, __builtin_frame_address(0), __builtin_return_address(0));
    return status;
}

/* Launches, allocations and frees come through here only on a thread that has no context yet. */
HOOK(cuCtxGetCurrent, 0, on_get_current, (CUcontext * context), (context))
