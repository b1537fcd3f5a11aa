/* Keeps what growth is judged from: marks, each account's windows, and the timeline. The ledger
 * calls these under its lock; they keep the totals' count of marks. */
#ifndef CMT_TREND_H
#define CMT_TREND_H

#include "recording/writer.h"

struct trends;

/* Null if memory ran out. */
struct trends *trends_open(struct writer *writer, struct rec_totals *totals);
void trends_close(struct trends *trends);

/* Just before an account's `live` changes, with its record open for writing; also before a new
 * account's first allocation. False if there was no room, here and below. */
bool trends_before_change(struct trends *trends, struct rec_account *account);
/* After an allocation has been booked in the account and the totals. */
bool trends_after_alloc(struct trends *trends, struct rec_account *account, uint64_t time);
bool trends_mark(struct trends *trends, const char *label, uint64_t time);

#endif
