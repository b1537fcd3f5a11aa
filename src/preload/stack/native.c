/* A stack is found in the cheapest way that is sure to be right: the thread's cache recognises it;
 * else it is replayed, if all its return addresses have confirmed rules; else it is walked. */
#include "preload/stack/native.h"

#include "common/util.h"
#include "preload/stack/load_count.h"
#include "preload/stack/module.h"
#include "preload/stack/replay.h"
#include "preload/system/loader.h"
#include "preload/system/loader_error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* The era changes whenever addresses may change their meaning. Its low bits count the unloads in
 * progress, during which nothing learned can be trusted a second time. */
#define UNLOADS_MASK UINT64_C(0xffffff)
#define NEXT_ERA (UNLOADS_MASK + 1)
static _Atomic uint64_t era = NEXT_ERA;
static _Atomic bool watches_loads;

/* The lock guards the rest, and all of module, replay and unwinder. Under it are taken only the
 * ledger's lock, the unwinder's, and dl_iterate_phdr's. */
static struct {
    pthread_mutex_t lock;
    bool is_usable;
    struct ledger *ledger;
    uint32_t depth;
    uint64_t era; /* What has been learned belongs to this era. */
    struct replay replay;
    struct walk full;
    uint64_t *frames;
} walker = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A signal's handler, or an allocator that we call, may come back in here. */
static __thread struct {
    volatile bool is_inside;
    bool locked_for_fork;
} thread __attribute__((tls_model("initial-exec")));

/* A child would inherit the locks of a walk in progress, the loader's among them. But a signal's
 * handler may fork on top of a walk, or of a holder of the lock that a walk is waiting for. */
static void before_fork(void)
{
    enum {
        PATIENCE_SECONDS = 5
    };
    if (thread.is_inside)
        return;
    thread.is_inside = true;
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    thread.locked_for_fork = pthread_mutex_timedlock(&walker.lock, &deadline) == 0;
    thread.is_inside = thread.locked_for_fork;
}

static void after_fork(void)
{
    if (!thread.locked_for_fork)
        return;
    pthread_mutex_unlock(&walker.lock);
    thread.is_inside = thread.locked_for_fork = false;
}

/* The threads that were unloading are gone, and a walk that was not waited for is half done. */
static void after_fork_in_child(void)
{
    era = (era & ~UNLOADS_MASK) + NEXT_ERA;
    after_fork();
    if (pthread_mutex_trylock(&walker.lock) == 0)
        pthread_mutex_unlock(&walker.lock);
    else
        walker.is_usable = false;
}

static bool allocate_buffers(uint32_t depth)
{
    /* One frame more tells whether a stack was cut. A frame has up to three words, and the
     * tracer's own frames have theirs too. */
    size_t capacity = (size_t)depth + 1, word_capacity = 3 * capacity + 128;
    walker.depth = depth;
    walker.frames = calloc(capacity, sizeof *walker.frames);
    walker.full = (struct walk){calloc(capacity, sizeof(uintptr_t)), .capacity = capacity};
    walker.replay = (struct replay){
        .walk = {calloc(capacity, sizeof(uintptr_t)), .capacity = capacity},
        .words = calloc(word_capacity, sizeof(struct word)),
        .word_capacity = word_capacity,
    };
    return walker.frames && walker.full.addresses && walker.replay.walk.addresses &&
           walker.replay.words;
}

void native_stack_prepare(void)
{
    if (unwinder_is_loaded())
        return;
    void *error = loader_set_error_aside();
    loader_start();
    unwinder_load();
    loader_restore_error(error);
}

void native_stack_start(struct ledger *ledger, uint32_t depth)
{
    static bool has_tried;
    if (!has_tried) {
        has_tried = true;
        walker.is_usable = allocate_buffers(depth) && unwinder_is_loaded() &&
                           pthread_atfork(before_fork, after_fork, after_fork_in_child) == 0;
    }
    if (!walker.is_usable)
        ledger_note(ledger, NOTE_LOST, "native stacks");
    if (!unwinder_is_loaded())
        ledger_note(ledger, NOTE_REMARK,
                    "there are no native stacks: neither libunwind.so.8 nor libgcc_s.so.1 could "
                    "be loaded");
    walker.ledger = ledger;
    era += NEXT_ERA;
}

void native_stack_before_unload(void)
{
    era += NEXT_ERA + 1;
}

void native_stack_after_unload(void)
{
    /* The count is 0 in a child that a destructor forked. */
    uint64_t old = era;
    while (!atomic_compare_exchange_weak(&era, &old, old + NEXT_ERA - ((old & UNLOADS_MASK) != 0)))
        continue;
}

void native_stack_watch_loads(void)
{
    load_count_find();
    watches_loads = true;
}

/* If the count was not found, nothing is ever remembered, which is slow but right. */
__attribute__((noinline)) static void notice_loads(void)
{
    static _Atomic uint64_t noticed;
    uint64_t count = load_count();
    if (count && count == noticed)
        return;
    era += NEXT_ERA;
    noticed = count;
}

static uint64_t present_era(void)
{
    if (watches_loads)
        notice_loads();
    return atomic_load_explicit(&era, memory_order_acquire);
}

static uint32_t enter_stack(const struct walk *walk)
{
    bool is_cut = walk->count > walker.depth;
    uint32_t depth = is_cut ? walker.depth : (uint32_t)walk->count;
    module_frames(walker.ledger, walk->addresses, depth, walker.frames);
    return depth ? ledger_stack(walker.ledger, walker.frames, depth, is_cut ? STACK_TRUNCATED : 0)
                 : 0;
}

static void catch_up(uint64_t now)
{
    if (walker.era != now || now & UNLOADS_MASK) {
        walker.era = now;
        module_forget_all();
        replay_forget();
        unwinder_forget();
    }
}

static uint32_t walk_from(const void *frame, const void *cfa)
{
    uint64_t now = era;
    bool is_unloading = now & UNLOADS_MASK;
    catch_up(now);

    struct replay *replay = &walker.replay;
    const struct walk *walk = &replay->walk;
    replay_walk(replay, frame, cfa);
    if (!replay->is_complete || replay->has_new_rule) {
        walker.full.count = 0;
        unwinder_walk(&walker.full);
        replay_confirm(replay, &walker.full);
        walk = &walker.full;
    }
    if (replay->is_complete && replay->go_frame) {
        replay_follow_go(replay);
        walk = &replay->walk;
    }
    uint32_t stack = enter_stack(walk);
    if (stack && replay->is_complete && !is_unloading)
        stack_cache_keep(frame, now, replay->words, replay->word_count, stack);
    return stack;
}

__attribute__((noinline)) static uint32_t walk_in_turn(const void *frame, const void *cfa)
{
    if (!walker.is_usable)
        return 0;
    pthread_mutex_lock(&walker.lock);
    uint32_t stack = walk_from(frame, cfa);
    pthread_mutex_unlock(&walker.lock);
    return stack;
}

__attribute__((noinline)) EVERY_CALL uint32_t native_stack(void)
{
    if (thread.is_inside)
        return 0;
    thread.is_inside = true;
    const void *frame = __builtin_frame_address(0);
    uint32_t stack = stack_cache_find(frame, present_era());
    if (!stack)
        stack = walk_in_turn(frame, REPLAY_CFA());
    thread.is_inside = false;
    return stack;
}

static bool has_frame_in(const struct walk *walk, const struct dl_phdr_info *wanted)
{
    struct dl_phdr_info module;
    for (size_t i = 0; i < walk->count; i++)
        if (loader_find(walk->addresses[i] - 1, &module) && module.dlpi_phdr == wanted->dlpi_phdr)
            return true;
    return false;
}

bool native_stack_passes_through(const void *address)
{
    uintptr_t addresses[64]; /* This walk does not depend on --depth. */
    struct walk walk = {addresses, .capacity = COUNT_OF(addresses)};
    struct dl_phdr_info module;
    if (thread.is_inside || !walker.is_usable || !address ||
        !loader_find((uintptr_t)address, &module))
        return false;
    thread.is_inside = true;
    pthread_mutex_lock(&walker.lock);
    catch_up(present_era());
    unwinder_walk(&walk);
    pthread_mutex_unlock(&walker.lock);
    thread.is_inside = false;
    return has_frame_in(&walk, &module);
}
