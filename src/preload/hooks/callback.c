/* A free inside a stream callback, with a static runtime. The runtime asks for the thread's
 * context, is refused, and gives up before the driver has seen the pointer. That is then still in
 * the runtime's frames. Which of its functions was called shows only in the report, which tells of
 * the refusal if it was a free. */
#include "preload/hooks/booking.h"

enum {
    /* CUDA 13 has the argument 19 and 31 words up. The driver's frames beyond the callback are
     * longer than this, so all of it can be read. */
    RUNTIME_WORDS = 64
};

/* False unless the words name exactly one live block. */
__attribute__((no_sanitize_address)) static bool find_argument(const uintptr_t *words,
                                                               struct rec_block *found)
{
    struct rec_block block;
    found->serial = 0;
    for (size_t i = 0; i < RUNTIME_WORDS; i++) {
        if (!ledger_find(tracer.ledger, (struct block_key){words[i], RESOURCE_DEVICE, 0}, &block,
                         NULL))
            continue;
        if (found->serial && found->serial != block.serial)
            return false;
        *found = block;
    }
    return found->serial != 0;
}

__attribute__((noinline)) static void note_refusal(const struct call *call, const void *frames)
{
    int saved = errno;
    struct rec_block block;
    if (tracer_ledger() && find_argument(frames, &block) && !(block.flags & BLOCK_REFUSED)) {
        struct pending_free refused = {.call = tracer_facts(call->hook->symbol, BOTH_STACKS),
                                       .key = {block.address, RESOURCE_DEVICE, 0},
                                       .serial = block.serial};
        ledger_settle(tracer.ledger, &refused, FREE_REFUSED, CUDA_ERROR_NOT_PERMITTED, 0);
    }
    errno = saved;
}

static CUresult on_get_current(const struct call *call, CUcontext *context)
{
    CUresult status = REAL(call, (CUcontext *))(context);
    if (status == CUDA_ERROR_NOT_PERMITTED && !call->is_linked)
        note_refusal(call, __builtin_frame_address(0));
    return status;
}

/* The runtime asks only when a thread has no context yet, so no launch comes through here. */
HOOK(cuCtxGetCurrent, 0, on_get_current, (CUcontext * context), (context))
