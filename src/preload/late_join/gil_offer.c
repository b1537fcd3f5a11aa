#include "preload/late_join/gil_offer.h"

#include "common/lock.h"
#include "preload/pools/python_api.h"

#include <stdatomic.h>

enum {
    OFFER_NS = 200000
};

static atomic_bool is_pending; /* Python's queue is short, and the job may need it. */

static int offer(void *unused)
{
    (void)unused;
    void *thread = py.PyEval_SaveThread();
    lock_pause(OFFER_NS);
    py.PyEval_RestoreThread(thread);
    is_pending = false;
    return 0;
}

void gil_offer_ask(void)
{
    if (python_api_find() && py.Py_IsInitialized() && !atomic_exchange(&is_pending, true) &&
        py.Py_AddPendingCall(offer, NULL) != 0)
        is_pending = false;
}
