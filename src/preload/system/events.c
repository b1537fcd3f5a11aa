#include "preload/system/events.h"

/* The linker gathers the handlers' addresses between these two symbols. */
extern const struct event_handler *const first_handler[] __asm__("__start_cmt_events");
extern const struct event_handler *const past_last_handler[] __asm__("__stop_cmt_events");

void events_announce(enum process_event event)
{
    for (const struct event_handler *const *it = first_handler; it < past_last_handler; it++)
        if ((*it)->event == event)
            (*it)->function();
}
