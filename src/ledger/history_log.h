/* Keeps what growth is judged from: marks, each account's windows, and the timeline. The ledger
 * calls these under its lock; they keep the totals' count of marks. */
#ifndef CMT_HISTORY_LOG_H
#define CMT_HISTORY_LOG_H

#include "recording/writer.h"

struct history_log;

/* Null if memory ran out. */
struct history_log *history_log_open(struct writer *writer, struct rec_totals *totals);
void history_log_close(struct history_log *log);

/* Just before an account's `live` changes, with its record open for writing; also before a new
 * account's first allocation. False if there was no room, here and below. */
bool history_log_before_change(struct history_log *log, struct rec_account *account);
/* After that, if `live` is about to fall. It notes what Python's exit finds the account holding. */
void history_log_before_fall(const struct history_log *log, struct rec_account *account);
/* After an allocation has been booked in the account and the totals. */
bool history_log_after_alloc(struct history_log *log, struct rec_account *account,
                             const struct rec_block *block);
bool history_log_mark(struct history_log *log, const char *label, uint64_t time);

/* Says how far the calling thread is in the lines of its Python stack, before it books an
 * allocation. The number may wrap around. */
void ledger_python_instruction(uint32_t progress);
/* Says that the calling thread is inside a framework's call with this number, or with 0 in none.
 * One such call may allocate many blocks from one place. */
void ledger_framework_call(uint32_t number);

#endif
