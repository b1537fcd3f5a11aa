/* Finds where the program keeps the addresses of its blocks, as an allocation is made to fail. */
#ifndef CMT_INTERCEPT_REFERENCES_H
#define CMT_INTERCEPT_REFERENCES_H

#include "ledger/ledger.h"

/* Records a rec_reference for each place. Returns how many frames of the calling thread it
 * searched, or 0 if it could not finish. It may be called once in a process. */
uint32_t references_record(struct ledger *ledger);

/* Flags the blocks whose addresses are in static data now. */
void references_flag_globals(struct ledger *ledger);

#endif
