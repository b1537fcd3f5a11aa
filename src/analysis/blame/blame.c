#include "analysis/blame/blame.h"

#include "common/text.h"

#include <string.h>

enum {
    MAX_FRAMES = 4 * OPTION_MAX_DEPTH, /* Inlined and Python frames add to the native ones. */
    RUNTIME_DEPTH = 24,                /* The runtime never has more frames of its own. */
};

/* This is a stack while it is read. The frames before `first` are left out of the trace. */
struct walk {
    const struct resolved_frame *at[MAX_FRAMES];
    size_t first, count;
    bool truncated;
    const char *call;
    resolved_frames inside_library; /* These lie before `first`. */
};

static void push(struct walk *walk, const struct resolved_frame *resolved)
{
    if (walk->count < MAX_FRAMES)
        walk->at[walk->count++] = resolved;
    else
        walk->truncated = true;
}

static void push_all(struct walk *walk, resolved_frames more)
{
    EACH (resolved, more)
        push(walk, *resolved);
}

/* Returns false if the stack was cut at Java code. A method's address changes each time that the
 * virtual machine compiles it, so the frames from there on would split one cause into many. */
static bool push_native(struct walk *walk, struct resolver *resolver,
                        const struct recording *recording, uint32_t index)
{
    const struct rec_stack *stack = &recording->stacks.items[index];
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint64_t frame = recording->frames.items[stack->first + i];
        const struct resolved_frame *callee = walk->count ? walk->at[walk->count - 1] : NULL;
        const struct resolved_frame *java =
            REC_FRAME_MODULE(frame) ? NULL : resolve_java(resolver, callee);
        if (java) {
            push(walk, java);
            return false;
        }
        push_all(walk,
                 resolve_tail_call(resolver, frame, callee ? callee->frame.function : walk->call));
        push_all(walk, resolve_native(resolver, frame));
    }
    walk->truncated |= (stack->flags & STACK_TRUNCATED) != 0;
    return true;
}

static bool is_closure_on_line_of(const struct frame *closure, const struct frame *caller)
{
    return closure->function && strstr(closure->function, ".func") &&
           closure->file == caller->file && closure->line == caller->line;
}

/* Two of the frames that cgo writes would pass for the user's: its C stub, where that has no name,
 * and the closure in which it checks a call's pointers. */
static void drop_cgo_glue(struct walk *walk)
{
    const struct resolved_frame *callee = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < walk->count; i++) {
        const struct resolved_frame *here = walk->at[i];
        const struct resolved_frame *caller = i + 1 < walk->count ? walk->at[i + 1] : NULL;
        bool is_stub =
            caller && has_trait(caller->traits, TRAIT_CGO_SWITCH) && !here->frame.function;
        bool is_closure = caller && callee && has_trait(callee->traits, TRAIT_CGO_CALL) &&
                          is_closure_on_line_of(&here->frame, &caller->frame);
        if (!is_stub && !is_closure)
            walk->at[kept++] = here;
        callee = here;
    }
    walk->count = kept;
}

/* Drops the frames that start a process or a thread: a language's runtime, or else the C library
 * and _start beyond it. */
static void drop_start_up(struct walk *walk)
{
    size_t count = walk->count;
    for (size_t i = 1; i < count; i++)
        if (has_trait(walk->at[i]->traits, TRAIT_START_UP)) {
            walk->count = i;
            walk->truncated = false;
            return;
        }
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
    const struct resolved_frame *outer[MAX_FRAMES];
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
    push_all(walk, (resolved_frames){outer, outer_count});
}

/* Names the call when the runtime's public function left no frame or has no name. */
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
        const struct resolved_frame *resolved = walk->at[inside++];
        call = runtime_call_at(resolver, resolved) ?: call;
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

static bool acts_for_caller(const struct resolved_frame *resolved)
{
    return resolved->owner <= TRAIT_INTERPRETER;
}

static size_t next_actor(const struct walk *walk, size_t from)
{
    while (from < walk->count && acts_for_caller(walk->at[from]))
        from++;
    return from;
}

/* Finds the outermost frame of the NVIDIA libraries that made the call, or returns the count. */
static size_t library_entry(const struct walk *walk)
{
    size_t entry = walk->count, i = next_actor(walk, walk->first);
    for (; i < walk->count && walk->at[i]->owner == TRAIT_NVIDIA; i = next_actor(walk, i + 1))
        entry = i;
    if (entry < walk->count)
        return entry;
    /* A library that is linked statically lies in one binary. Code in another is its plugin. */
    const struct module *maker = i < walk->count ? walk->at[i]->module : NULL;
    for (; i < walk->count && !walk->at[i]->frame.line; i++) {
        if (walk->at[i]->module != maker && !acts_for_caller(walk->at[i]))
            break;
        if (is_static_library_call(walk->at[i]))
            entry = i;
    }
    return entry;
}

/* A library's inner frames are set aside, since they would split one cause into many findings. */
static void skip_library(struct walk *walk, struct resolver *resolver, struct blame *blame)
{
    size_t entry = library_entry(walk);
    if (entry == walk->count)
        return;
    blame->entry = walk->at[entry] = whole_function(resolver, walk->at[entry]);
    walk->inside_library = (resolved_frames){walk->at + walk->first, entry - walk->first};
    walk->first = entry;
    if (blame->entry->frame.function)
        walk->call = resolver_call_name(resolver, blame->entry->frame.function);
    size_t caller = next_actor(walk, entry + 1);
    blame->entered_by_program = caller < walk->count && walk->at[caller]->owner >= TRAIT_INSTALLED;
}

/* Chooses the site of a stack that has no frame of the user's: the innermost line of Python, or
 * else the code that made the call. */
static size_t foreign_site(const struct walk *walk)
{
    for (size_t i = walk->first; i < walk->count; i++)
        if (walk->at[i]->frame.python)
            return i;
    size_t actor = next_actor(walk, walk->first);
    return actor < walk->count ? actor : walk->first;
}

/* Finds the frame of an installed plugin that an NVIDIA library called, or returns the count. The
 * program that entered the library did not ask for the plugin's memory, and cannot free it. */
static size_t installed_plugin(const struct walk *walk)
{
    size_t plugin = next_actor(walk, walk->first), i = plugin;
    if (i < walk->count && walk->at[i]->owner == TRAIT_NVIDIA)
        plugin = i = next_actor(walk, i + 1);
    while (i < walk->count && walk->at[i]->owner == TRAIT_INSTALLED && !walk->at[i]->frame.python)
        i = next_actor(walk, i + 1);
    return i > plugin && i < walk->count && walk->at[i]->owner == TRAIT_NVIDIA ? plugin
                                                                               : walk->count;
}

static bool is_torch_compile(const struct resolved_frame *resolved)
{
    return resolved->frame.python && resolved->frame.file &&
           ends_with(resolved->frame.file, "/torch/_dynamo/eval_frame.py");
}

/* torch.compile rewrites a function, and keeps its file but not its lines. Such a frame lies
 * between two of the compiler's, and the line to blame is the one that called the outer of these.
 */
static size_t past_compiled_code(const struct walk *walk, size_t site)
{
    if (site == walk->first || !is_torch_compile(walk->at[site - 1]))
        return site;
    size_t caller = site;
    while (caller < walk->count && !is_torch_compile(walk->at[caller]))
        caller++;
    while (caller < walk->count && !walk->at[caller]->frame.mine)
        caller++;
    return caller < walk->count ? caller : site;
}

/* The function that declares a pool's block is that pool's allocator, and so a wrapper. */
static size_t find_site(const struct walk *walk, bool in_pool)
{
    size_t site = installed_plugin(walk);
    if (site < walk->count)
        return site;
    for (size_t i = walk->first; i < walk->count; i++) {
        if (!walk->at[i]->frame.mine)
            continue;
        bool wraps =
            has_trait(walk->at[i]->traits, TRAIT_WRAPPER) || (in_pool && site == walk->count);
        site = i;
        if (!wraps)
            break;
    }
    return site < walk->count ? past_compiled_code(walk, site) : foreign_site(walk);
}

static void read_callers(const struct walk *walk, size_t site, struct blame *blame)
{
    size_t maker = next_actor(walk, walk->first), end = walk->first;
    blame->maker = maker < walk->count ? walk->at[maker] : NULL;
    for (; end < walk->count && walk->at[end]->owner != TRAIT_SYSTEM; end++) {
        const struct resolved_frame *resolved = walk->at[end];
        blame->by_user |=
            resolved->frame.mine || (resolved->owner == TRAIT_HELPER && in_users_module(resolved));
        blame->framework_keeps |= has_trait(resolved->traits, TRAIT_KEEPS);
        blame->defers_free |= has_trait(resolved->traits, TRAIT_DEFERS);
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
    walk.inside_library = (resolved_frames){0};
    walk.call = resolver_call_name(resolver, hooked);
    if (push_native(&walk, resolver, recording, where.native))
        drop_start_up(&walk);
    drop_cgo_glue(&walk);
    skip_runtime(&walk, resolver);
    if (where.python)
        merge_python(&walk, resolver, recording, where.python);
    skip_library(&walk, resolver, &blame);

    struct trace trace = {.call = *walk.call ? walk.call : NULL, .truncated = walk.truncated};
    const struct frame *frames[MAX_FRAMES];
    for (size_t i = walk.first; i < walk.count; i++)
        frames[trace.stack.count++] = &walk.at[i]->frame;
    trace.stack.items = frames;
    if (trace.stack.count) {
        size_t site = find_site(&walk, starts_with(hooked, "cumemtrace_pool_"));
        trace.site = &walk.at[site]->frame;
        read_callers(&walk, site, &blame);
    }
    blame.trace = resolver_trace(resolver, &trace, walk.inside_library);
    return blame;
}
