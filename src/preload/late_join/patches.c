#include "preload/late_join/patches.h"

#include "common/lock.h"
#include "preload/late_join/gate.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/events.h"

/* A row is never given to another slot, since a thread may be on its way through the row's thunk.
 */
static struct patch {
    struct dl_phdr_info module;
    void **slot;
    void *_Atomic original;
    void *hook, *replacement;
    bool is_in_place;
} patches[MOST_PATCHES];

static struct lock lock;
static __thread bool is_catching;

extern const char patch_thunks[];

static void forget_lock(void)
{
    lock = (struct lock){0};
}
ON_EVENT(PROCESS_FORKED, forget_lock);

static bool apply(const struct dl_phdr_info *module, void **slot, void *original, void *hook,
                  void *replacement)
{
    lock_take(&lock);
    size_t row = 0;
    while (row < MOST_PATCHES && patches[row].slot && patches[row].slot != slot)
        row++;
    struct patch *patch = row < MOST_PATCHES ? &patches[row] : NULL;
    if (patch && !patch->is_in_place) {
        patch->module = *module;
        patch->slot = slot;
        patch->original = original;
        patch->hook = hook;
        patch->replacement = hook ? (void *)&patch_thunks[row * THUNK_SIZE] : replacement;
        patch->is_in_place = dynamic_store(module, slot, patch->replacement);
    }
    bool is_in_place = patch && patch->is_in_place;
    lock_release(&lock);
    return is_in_place;
}

bool patch_through_gate(const struct dl_phdr_info *module, void **slot, void *original, void *hook)
{
    return apply(module, slot, original, hook, NULL);
}

bool patch_directly(const struct dl_phdr_info *module, void **slot, void *original,
                    void *replacement)
{
    return apply(module, slot, original, NULL, replacement);
}

/* Where another tool has put its own function on top, it forwards to ours, so the patch stays. */
void patches_undo(void)
{
    lock_take(&lock);
    for (struct patch *patch = patches; patch < patches + MOST_PATCHES; patch++)
        if (patch->is_in_place &&
            (*patch->slot == patch->replacement || *patch->slot == patch->original))
            patch->is_in_place = !dynamic_store(&patch->module, patch->slot, patch->original);
    lock_release(&lock);
}

bool patches_catch(void (*call)(void))
{
    is_catching = true;
    call();
    bool was_caught = !is_catching;
    is_catching = false;
    return was_caught;
}

static int end_caught_call(void)
{
    is_catching = false;
    return 0;
}

struct passage {
    void *function;
    size_t has_entered;
};

/* A thunk asks this where its call is to go. */
struct passage patch_choose(size_t row)
{
    if (is_catching)
        return (struct passage){end_caught_call, false};
    return gate_enter() ? (struct passage){patches[row].hook, true}
                        : (struct passage){patches[row].original, false};
}
