/* The verdict in words, as every format gives it. They are never null and not yet escaped. */
#ifndef CMT_VERDICT_H
#define CMT_VERDICT_H

#include "report/report.h"

/* The notice that an incomplete verdict quotes, or null. */
const struct notice *deciding_notice(const struct report *report);
const char *verdict_word(const struct report *report);
/* What follows that word: "1 leak (5.7 MiB), 1 double-free. Peak 8.6 MiB." */
const char *verdict_text(struct arena *arena, const struct report *report);
/* Both, after the program's name. */
const char *verdict_line(struct arena *arena, const struct report *report);

#endif
