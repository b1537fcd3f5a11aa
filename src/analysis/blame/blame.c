#include "analysis/blame/blame.h"

#include "common/text.h"

#include <string.h>

enum {
    MAX_PLACES = 4 * OPTION_MAX_DEPTH, /* inlined and Python frames come on top of native ones */
    RUNTIME_DEPTH = 24,                /* the runtime's own frames are never more */
};

/* A stack being read. Frames before `first` are left out of the report. */
struct walk {
    const struct place *at[MAX_PLACES];
    size_t first, count;
    bool truncated;
    const char *call;
};

static void push(struct walk *walk, const struct place *place)
{
    if (walk->count < MAX_PLACES)
        walk->at[walk->count++] = place;
    else
        walk->truncated = true;
}

static void push_all(struct walk *walk, places more)
{
    EACH (place, more)
        push(walk, *place);
}

static void push_native(struct walk *walk, struct resolver *resolver,
                        const struct recording *recording, uint32_t index)
{
    const struct rec_stack *stack = &recording->stacks.items[index];
    walk->truncated |= (stack->flags & STACK_TRUNCATED) != 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint64_t frame = recording->frames.items[stack->first + i];
        const char *callee = walk->count ? walk->at[walk->count - 1]->frame.function : walk->call;
        push_all(walk, resolve_tail_call(resolver, frame, callee));
        push_all(walk, resolve_native(resolver, frame));
    }
}

/* What starts a process or a thread: the C library's frames, and _start beyond them. */
static void drop_start_up(struct walk *walk)
{
    size_t count = walk->count;
    if (count > 2 && walk->at[count - 2]->owner == TRAIT_SYSTEM && !walk->at[count - 1]->frame.line)
        count--;
    while (count > 1 && walk->at[count - 1]->owner == TRAIT_SYSTEM &&
           strcmp(walk->at[count - 1]->frame.function ?: "", "exit") != 0)
        count--;
    if (!walk->truncated)
        walk->count = count;
}

/* Python's frames replace the interpreter's, which differ from call to call as it specialises its
 * bytecode. Of the native frames further out, only the user's say anything. */
static void merge_python(struct walk *walk, struct resolver *resolver,
                         const struct recording *recording, uint32_t index)
{
    const struct rec_stack *stack = &recording->stacks.items[index];
    const struct place *outer[MAX_PLACES];
    size_t inner = walk->first, outer_count = 0;
    while (inner < walk->count && walk->at[inner]->owner != TRAIT_INTERPRETER)
        inner++;
    for (size_t i = inner; i < walk->count; i++)
        if (walk->at[i]->frame.mine && walk->at[i]->frame.line)
            outer[outer_count++] = walk->at[i];
    if (inner < walk->count)
        walk->truncated = false;
    walk->truncated |= (stack->flags & STACK_TRUNCATED) != 0;
    walk->count = inner;
    for (uint32_t i = 0; i < stack->depth; i++)
        push(walk, resolve_python(resolver, recording->frames.items[stack->first + i]));
    push_all(walk, (places){outer, outer_count});
}

/* For a runtime whose public function left no frame, or has no name. */
static const char *runtime_name_for(const char *driver_call)
{
    static const char *const names[][2] = {
        {"cuMemAlloc", "cudaMalloc"},
        {"cuMemAllocManaged", "cudaMallocManaged"},
        {"cuMemAllocPitch", "cudaMallocPitch"},
        {"cuMemAllocAsync", "cudaMallocAsync"},
        {"cuMemAllocFromPoolAsync", "cudaMallocFromPoolAsync"},
        {"cuMemHostAlloc", "cudaHostAlloc"},
        {"cuMemHostRegister", "cudaHostRegister"},
        {"cuMemHostUnregister", "cudaHostUnregister"},
        {"cuMemFree", "cudaFree"},
        {"cuMemFreeAsync", "cudaFreeAsync"},
        {"cuMemFreeHost", "cudaFreeHost"},
        {"cuArray3DCreate", "cudaMallocArray"},
        {"cuArrayDestroy", "cudaFreeArray"},
        {"cuDevicePrimaryCtxReset", "cudaDeviceReset"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(driver_call, names[i][0]) == 0)
            return names[i][1];
    return driver_call;
}

/* A runtime that is linked in has frames that look like the user's, up to its public function. */
static void skip_runtime(struct walk *walk, struct resolver *resolver)
{
    const char *call = NULL;
    size_t inside = 0;
    while (inside < walk->count && walk->at[inside]->owner == TRAIT_CUDA) {
        const struct place *place = walk->at[inside++];
        call = runtime_call_at(resolver, place) ?: call;
    }
    for (size_t i = inside; !call && i < MIN(walk->count, RUNTIME_DEPTH); i++) {
        if (walk->at[i]->module != walk->at[inside]->module)
            break;
        if ((call = runtime_call_at(resolver, walk->at[i])))
            inside = i + 1;
    }
    if (!call && inside > 0)
        call = runtime_name_for(walk->call);
    while (inside < walk->count && has_trait(walk->at[inside]->traits, TRAIT_OVERLOAD))
        call = walk->at[inside++]->frame.function;
    if (call)
        walk->call = resolver_call_name(resolver, call);
    if (inside < walk->count)
        walk->first = inside;
}

static bool acts_for_caller(const struct place *place)
{
    return place->owner <= TRAIT_INTERPRETER;
}

static size_t next_actor(const struct walk *walk, size_t from)
{
    while (from < walk->count && acts_for_caller(walk->at[from]))
        from++;
    return from;
}

/* The outermost frame of the NVIDIA libraries that made the call, or the count if none did. */
static size_t library_entry(const struct walk *walk)
{
    size_t entry = walk->count, i = next_actor(walk, walk->first);
    for (; i < walk->count && walk->at[i]->owner == TRAIT_NVIDIA; i = next_actor(walk, i + 1))
        entry = i;
    if (entry < walk->count)
        return entry;
    for (; i < walk->count && !walk->at[i]->frame.line; i++)
        if (is_static_library_call(walk->at[i]))
            entry = i;
    return entry;
}

/* What a library does inside says nothing to its user, and would split one cause into many. */
static void skip_library(struct walk *walk, struct resolver *resolver, struct blame *blame)
{
    size_t entry = library_entry(walk);
    if (entry == walk->count)
        return;
    blame->entry = walk->at[entry] = whole_function(resolver, walk->at[entry]);
    walk->first = entry;
    if (blame->entry->frame.function)
        walk->call = resolver_call_name(resolver, blame->entry->frame.function);
    size_t caller = next_actor(walk, entry + 1);
    blame->entered_by_program = caller < walk->count && walk->at[caller]->owner >= TRAIT_INSTALLED;
}

/* With no frame of the user's, a line of Python says most, then the code that made the call. */
static size_t foreign_site(const struct walk *walk)
{
    for (size_t i = walk->first; i < walk->count; i++)
        if (walk->at[i]->frame.python)
            return i;
    size_t actor = next_actor(walk, walk->first);
    return actor < walk->count ? actor : walk->first;
}

/* The function that declares a pool's block is that pool's allocator, and so a wrapper. */
static size_t find_site(const struct walk *walk, bool in_pool)
{
    size_t site = walk->count;
    for (size_t i = walk->first; i < walk->count; i++) {
        if (!walk->at[i]->frame.mine)
            continue;
        bool wraps =
            has_trait(walk->at[i]->traits, TRAIT_WRAPPER) || (in_pool && site == walk->count);
        site = i;
        if (!wraps)
            break;
    }
    return site < walk->count ? site : foreign_site(walk);
}

static void read_callers(const struct walk *walk, size_t site, struct blame *blame)
{
    size_t maker = next_actor(walk, walk->first), end = walk->first;
    blame->maker = maker < walk->count ? walk->at[maker] : NULL;
    for (; end < walk->count && walk->at[end]->owner != TRAIT_SYSTEM; end++) {
        const struct place *place = walk->at[end];
        blame->by_user |=
            place->frame.mine || (place->owner == TRAIT_HELPER && in_users_module(place));
        blame->framework_keeps |= has_trait(place->traits, TRAIT_KEEPS);
    }
    blame->blames_caller = site >= end || !walk->at[site]->frame.mine;
    for (size_t i = walk->first; i < end && !blame->entry && !blame->advice; i++) {
        if (walk->at[i]->frame.mine || (i > maker && walk->at[i]->frame.python))
            break;
        blame->advice = walk->at[i]->traits.advice;
    }
}

struct blame blame_call(struct resolver *resolver, const struct recording *recording,
                        struct rec_where where, const char *hooked)
{
    struct blame blame = {0};
    struct walk walk;
    walk.first = walk.count = 0;
    walk.truncated = false;
    walk.call = resolver_call_name(resolver, hooked);
    push_native(&walk, resolver, recording, where.native);
    drop_start_up(&walk);
    skip_runtime(&walk, resolver);
    if (where.python)
        merge_python(&walk, resolver, recording, where.python);
    skip_library(&walk, resolver, &blame);

    struct trace trace = {.call = *walk.call ? walk.call : NULL, .truncated = walk.truncated};
    const struct frame *frames[MAX_PLACES];
    for (size_t i = walk.first; i < walk.count; i++)
        frames[trace.stack.count++] = &walk.at[i]->frame;
    trace.stack.items = frames;
    if (trace.stack.count) {
        size_t site = find_site(&walk, starts_with(hooked, "cumemtrace_pool_"));
        trace.site = &walk.at[site]->frame;
        read_callers(&walk, site, &blame);
    }
    blame.trace = resolver_trace(resolver, &trace);
    return blame;
}
