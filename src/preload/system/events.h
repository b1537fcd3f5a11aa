/* The moments in a traced process's life at which modules have work of their own. A module
 * registers its handler with ON_EVENT, so that the layers below it need not know of it. */
#ifndef CMT_EVENTS_H
#define CMT_EVENTS_H

enum process_event {
    PROCESS_LOADED,  /* The library is loaded and has read its settings. */
    TRACER_STARTING, /* The recording is open, but other threads cannot see the ledger yet. */
    TRACER_STARTED,  /* Hooks may now use the ledger. */
    TRACER_STOPPED,  /* After detach, the ledger is gone and no hook runs. Another may follow. */
    PROCESS_FORKED,  /* This is the new child, which must drop the parent's state and locks. */
    PROCESS_EXITING, /* The program's exit handlers have run, and the ledger is about to freeze. */
};

struct event_handler {
    enum process_event event;
    void (*function)(void);
};

/* The handlers of one event run in no particular order. */
#define ON_EVENT(event, function)                                                                 \
    static const struct event_handler handler_##function = {event, function};                     \
    __attribute__((                                                                               \
        used, section("cmt_events"))) static const struct event_handler *const entry_##function = \
        &handler_##function

void events_announce(enum process_event event);

#endif
