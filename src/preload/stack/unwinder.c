#include "preload/stack/unwinder.h"

#include "preload/stack/libunwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

/* These come from libgcc's own handle, since another unwinder in the process may export the names.
 */
static struct {
    __typeof__(_Unwind_Backtrace) *backtrace;
    __typeof__(_Unwind_GetIPInfo) *get_ip;
} libgcc;

static const struct unwinder *_Atomic chosen;

bool unwinder_can_read(uintptr_t address)
{
    /* It compares the word with 0, and then wakes and moves no waiter. */
    uintptr_t word = address & ~(sizeof(uint32_t) - 1);
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, word, 0) >= 0 ||
           errno == EAGAIN;
}

static _Unwind_Reason_Code add_libgcc_frame(struct _Unwind_Context *context, void *walk)
{
    int was_interrupted = 0;
    uintptr_t address = libgcc.get_ip(context, &was_interrupted);
    return address && walk_add(walk, address + (was_interrupted != 0)) ? _URC_NO_REASON
                                                                       : _URC_END_OF_STACK;
}

static void walk_with_libgcc(struct walk *walk)
{
    libgcc.backtrace(add_libgcc_frame, walk);
}

static const struct unwinder *libgcc_load(void)
{
    static const struct unwinder unwinder = {.walk = walk_with_libgcc};
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NULL;
    libgcc.backtrace = dlsym(library, "_Unwind_Backtrace");
    libgcc.get_ip = dlsym(library, "_Unwind_GetIPInfo");
    return libgcc.backtrace && libgcc.get_ip ? &unwinder : NULL;
}

/* No thread may wait for another here, since it may hold the loader's lock. So the first loads
 * libunwind, and any that comes meanwhile makes libgcc serve until then. */
void unwinder_load(void)
{
    static atomic_flag is_claimed = ATOMIC_FLAG_INIT;
    const struct unwinder *none = NULL;
    const struct unwinder *libunwind =
        atomic_flag_test_and_set(&is_claimed) ? NULL : libunwind_load();
    if (libunwind)
        chosen = libunwind;
    else if (!chosen)
        atomic_compare_exchange_strong(&chosen, &none, libgcc_load());
}

bool unwinder_is_loaded(void)
{
    return chosen != NULL;
}

void unwinder_walk(struct walk *walk)
{
    chosen->walk(walk);
}

void unwinder_forget(void)
{
    if (chosen->forget)
        chosen->forget();
}
