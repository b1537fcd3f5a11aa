/* The facts about an error path that --fail-alloc sent the process down. */
#ifndef CMT_LEDGER_INJECTION_H
#define CMT_LEDGER_INJECTION_H

#include "ledger/ledger.h"

/* As in recording/stack_key.h; 0 once the ledger is frozen. */
uint64_t ledger_stack_key(struct ledger *ledger, struct rec_where where);

/* Records that the call is made to fail. Returns the record, which never moves, or null. */
struct rec_injection *ledger_injection(struct ledger *ledger, const struct call_facts *call,
                                       enum resource resource, uint64_t previous_serial);

/* The visitor runs under the ledger's lock. */
void ledger_each_block(struct ledger *ledger, void (*visit)(void *, const struct rec_block *),
                       void *argument);
void ledger_reference(struct ledger *ledger, const struct rec_reference *reference);

/* Flags each live block whose address is among these words of a module's static data. */
void ledger_find_in_globals(struct ledger *ledger, const uint64_t *words, size_t count);

#endif
