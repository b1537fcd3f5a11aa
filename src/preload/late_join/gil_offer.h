/* A thread that lets go of the GIL very often, and each time takes it back at once, starves those
 * that wait for it: Python forces a switch only after 5 ms with no release. */
#ifndef CMT_GIL_OFFER_H
#define CMT_GIL_OFFER_H

/* Asks Python's main thread to let go for long enough that a waiting thread wakes. The caller does
 * not need the GIL. */
void gil_offer_ask(void);

#endif
