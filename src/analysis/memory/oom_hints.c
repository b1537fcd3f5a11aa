#include "analysis/memory/oom_hints.h"

#include "analysis/holders/python_source.h"
#include "analysis/purpose/backward.h"
#include "analysis/purpose/models.h"
#include "analysis/purpose/nesting.h"
#include "common/text.h"
#include "common/units.h"

#include <string.h>

#define EXPANDABLE "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"

static const struct pool_advice {
    const char *pool;
    const char *release; /* the call that frees its empty segments */
    const char *shrink;  /* the setting by which it takes only what it needs */
    const char *cap, *defragment;
} pool_advice[] = {
    {"PyTorch", .release = "torch.cuda.empty_cache()",
     .cap = "the fraction given to torch.cuda.set_per_process_memory_fraction",
     .defragment = EXPANDABLE},
    {"CuPy", .release = "cupy.get_default_memory_pool().free_all_blocks()",
     .cap = "the limit given to the pool's set_limit or in CUPY_GPU_MEMORY_LIMIT"},
    {ASYNC_POOL, .release = "cudaMemPoolTrimTo(pool, 0) after a synchronization"},
    {"CUB", .release = "FreeAllCached() on the allocator"},
    {"XLA", .shrink = "set XLA_PYTHON_CLIENT_PREALLOCATE=false",
     .cap = "XLA_PYTHON_CLIENT_MEM_FRACTION",
     .defragment = "set XLA_PYTHON_CLIENT_ALLOCATOR=platform"},
    {"TensorFlow", .shrink = "set TF_FORCE_GPU_ALLOW_GROWTH=true",
     .cap = "the memory_limit of the logical device",
     .defragment = "set TF_GPU_ALLOCATOR=cuda_malloc_async"},
    {"RMM", .shrink = "give the pool a smaller initial_pool_size",
     .cap = "the pool's maximum_pool_size"},
};

static const struct pool_advice *advice_for(const char *pool)
{
    static const struct pool_advice none;
    for (size_t i = 0; i < COUNT_OF(pool_advice); i++)
        if (same_text(pool, pool_advice[i].pool))
            return &pool_advice[i];
    return &none;
}

bool gives_back_segments(const char *pool)
{
    return advice_for(pool)->release;
}

bool takes_memory_ahead(const char *pool)
{
    return advice_for(pool)->shrink;
}

static const char *frame_text(struct accounting *accounting, const struct frame *frame)
{
    const char *where =
        frame->file ? accounting_printf(accounting, "%s:%u", base_name(frame->file), frame->line)
                    : frame->module ?: "an unknown place";
    return frame->function && !same_text(frame->function, "<module>")
               ? accounting_printf(accounting, "%s in %s", where, frame->function)
               : where;
}

/* Other stacks share the site if there is a caller, so it may be no more than a wrapper. */
const char *parting_text(struct accounting *accounting, struct parting place)
{
    if (!place.site)
        return "an unknown place";
    if (!place.caller)
        return frame_text(accounting, place.site);
    return accounting_printf(accounting, "%s (through %s)", frame_text(accounting, place.caller),
                             place.site->function ?: frame_text(accounting, place.site));
}

const char *cache_hint(struct accounting *accounting, const char *pool)
{
    const struct pool_advice *advice = advice_for(pool);
    if (advice->release)
        return accounting_printf(accounting, "call %s before this allocation", advice->release);
    return advice->shrink
               ?: accounting_printf(
                      accounting,
                      "have the pool %s give back what it does not use, or reserve less",
                      pool ?: "");
}

const char *cap_hint(struct accounting *accounting, const char *pool)
{
    const char *cap =
        pool ? advice_for(pool)->cap ?: "the pool's limit"
             : "the limit: a memory pool's maxSize, or CUDA_MPS_PINNED_DEVICE_MEM_LIMIT";
    return accounting_printf(accounting, "raise %s", cap);
}

const char *fragmentation_hint(struct accounting *accounting, const struct pool_layout *pool,
                               bool is_own)
{
    const struct pool_advice *advice = advice_for(pool->name);
    if (advice->defragment && !pool->is_mapped)
        return is_own || !advice->release ? advice->defragment
                                          : accounting_printf(accounting, "%s, and call %s first",
                                                              advice->defragment, advice->release);
    if (!pool->pins.count)
        return NULL;
    return accounting_printf(accounting,
                             "allocate the blocks of %s side by side, before the short-lived ones",
                             parting_text(accounting, pool->pins.items->place));
}

const char *unusable_gap_hint(const struct pool_layout *pool)
{
    return same_text(pool->name, "PyTorch")
               ? "what is cached for one stream or CUDA graph serves no other; use fewer of them"
               : NULL;
}

static uint64_t bytes_of(const struct breakdown *memory, enum memory_kind kind)
{
    uint64_t bytes = 0;
    EACH (part, memory->parts)
        bytes += part->kind == kind ? part->bytes : 0;
    return bytes;
}

/* A data set or a checkpoint that is kept on the GPU may be easier to do without than the model.
 * What a loop makes is its batch. */
static const struct memory_row *bystander_of(struct accounting *accounting, const struct oom *oom,
                                             uint64_t model_bytes)
{
    EACH (part, oom->memory->parts)
        EACH (row, part->rows)
            if (part->kind == MEMORY_TENSORS && row->place.site &&
                !nesting_of(accounting, row->place.site).depth &&
                row->bytes >= MAX(model_bytes / 2, oom->missing_bytes))
                return row;
    return NULL;
}

/* An optimizer may call the user's step as a closure, which is then not its own work. */
static bool is_in_optimizer(const struct trace *trace)
{
    EACH (frame, trace->stack) {
        if ((*frame)->mine || same_text((*frame)->function, "_call_impl") ||
            same_text((*frame)->function, "_engine_run_backward"))
            break;
        if (pattern_matches("/torch/optim/", (*frame)->file))
            return true;
    }
    return false;
}

static const char *cure_for_saved(struct accounting *accounting, const struct trace *failed)
{
    switch (backward_place_of(accounting, failed)) {
    case BACKWARD_ABSENT:
        return "use torch.no_grad() if no backward() follows, or else a smaller batch";
    case BACKWARD_AFTER:
        return "use a smaller batch, or call backward() after fewer passes of the loop";
    default:
        return "use a smaller batch or activation checkpointing";
    }
}

/* The hint is about the larger of what follows the batch and what follows the model. */
static const char *tensor_hint(struct accounting *accounting, const struct oom *oom,
                               const struct trace *failed, uint64_t work_bytes)
{
    const struct breakdown *memory = oom->memory;
    uint64_t saved = bytes_of(memory, MEMORY_ACTIVATIONS);
    uint64_t batch = saved;
    uint64_t state = bytes_of(memory, MEMORY_OPTIMIZER_STATE) + bytes_of(memory, MEMORY_GRADIENTS);
    *(is_in_optimizer(failed) ? &state : &batch) += bytes_of(memory, MEMORY_TEMPORARIES);
    uint64_t model = state + bytes_of(memory, MEMORY_PARAMETERS);
    uint64_t own_work = less(work_bytes, bytes_of(memory, MEMORY_WORKSPACES));
    if (batch + model < MAX(own_work / 2, oom->missing_bytes))
        return NULL;
    if (saved >= oom->missing_bytes && saved > model / 4)
        return accounting_printf(accounting, "%s; %s was saved for backward()",
                                 cure_for_saved(accounting, failed), format_size(saved).text);
    if (batch + (is_inside_model(failed) ? oom->requested : 0) > model / 4)
        return "use a smaller batch";
    const struct memory_row *beside = bystander_of(accounting, oom, model);
    if (beside)
        return accounting_printf(
            accounting, "keep the %s from %s off the GPU, or give the model a narrower dtype",
            format_size(beside->bytes).text, parting_text(accounting, beside->place));
    return accounting_printf(
        accounting,
        "the model%s takes %s or more; use a narrower dtype, or split it over several GPUs",
        state ? " with its training state" : "", format_size(model).text);
}

/* The bytes of the model that a variable holds. */
static uint64_t bytes_of_model(const struct breakdown *memory, const char *name)
{
    uint64_t bytes = 0;
    EACH (part, memory->parts)
        EACH (row, part->rows)
            if ((part->kind == MEMORY_PARAMETERS || part->kind == MEMORY_GRADIENTS) &&
                row->module && starts_with(row->module, name) &&
                strchr(".[", row->module[strlen(name)]))
                bytes += row->bytes;
    return bytes;
}

/* In `model = build()` in a loop, the last pass's model lives until the new one is whole. */
static const char *replacement_hint(struct accounting *accounting, const struct oom *oom,
                                    const struct trace *failed)
{
    EACH (item, failed->stack) {
        const struct frame *frame = *item;
        if (!frame->python || !frame->mine || !nesting_of(accounting, frame).depth)
            continue;
        const char *source = frame->source, *end = skip_word(source);
        const char *name = accounting_printf(accounting, "%.*s", (int)(end - source), source);
        uint64_t bytes = bytes_of_model(oom->memory, name);
        if (*past_blanks(end) == '=' && !find_word(source, end, name) &&
            bytes >= oom->missing_bytes)
            return accounting_printf(accounting,
                                     "%s holds the last model (%s) while %s makes the next; set it "
                                     "and its optimizer to None first",
                                     name, format_size(bytes).text, frame_text(accounting, frame));
    }
    return NULL;
}

bool is_set_aside(const struct oom *oom, struct rec_amount blocks)
{
    const uint64_t part_of_device = 16;
    return blocks.count && blocks.bytes / blocks.count >= oom->total_bytes / part_of_device;
}

/* The largest that would make room. One of many blocks is easier to do with less of than one of a
 * single huge block. */
static const struct memory_row *row_to_shrink(const struct oom *oom)
{
    const struct memory_row *best = NULL;
    EACH (part, oom->memory->parts)
        EACH (row, part->rows) {
            if (!row->place.site || row->bytes < oom->missing_bytes ||
                part->kind == MEMORY_WORKSPACES)
                continue;
            if (!best ||
                (COMPARE(row->count > 1, best->count > 1) ?: COMPARE(row->bytes, best->bytes)) > 0)
                best = row;
        }
    return best;
}

const char *work_hint(struct accounting *accounting, const struct oom *oom,
                      const struct trace *failed, uint64_t work_bytes)
{
    const char *hint = replacement_hint(accounting, oom, failed)
                           ?: tensor_hint(accounting, oom, failed, work_bytes);
    if (hint)
        return hint;
    const struct memory_row *row = row_to_shrink(oom);
    const char *less_text =
        accounting_printf(accounting, "at least %s less", format_size(oom->missing_bytes).text);
    hint =
        row ? accounting_printf(accounting, "hold %s at once, such as of the %s from %s", less_text,
                                format_size(row->bytes).text, parting_text(accounting, row->place))
            : accounting_printf(accounting, "hold or ask for %s, or use a larger GPU", less_text);
    if (!oom->others_bytes || oom->others_bytes >= oom->missing_bytes)
        return hint;
    return accounting_printf(accounting, "%s; with the GPU to itself, %s less", hint,
                             format_size(oom->missing_bytes - oom->others_bytes).text);
}
