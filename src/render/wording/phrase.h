/* The words for amounts, places and stacks that every format shares. Results live in the arena or
 * are constants, are never null, and are not yet escaped. */
#ifndef CMT_PHRASE_H
#define CMT_PHRASE_H

#include "report/report.h"

const char *size_text(struct arena *arena, uint64_t bytes);
const char *change_text(struct arena *arena, double bytes);               /* +4 KiB, -512 B, 0 */
const char *number_text(struct arena *arena, double number);              /* 3, 0.1 */
const char *plural(struct arena *arena, const char *noun);                /* "calls of step()" */
const char *counted(struct arena *arena, double count, const char *noun); /* 3 blocks */
const char *or_else(const char *text, const char *fallback);
/* Both, with the separator between them if neither is empty. */
const char *joined(struct arena *arena, const char *first, const char *separator,
                   const char *second);

bool is_handle(enum resource resource);
const char *item_noun(enum resource resource); /* "block", "stream" */
/* "5.7 MiB of device memory in 300 blocks", "12 streams" */
const char *amount_text(struct arena *arena, enum resource resource, uint64_t count,
                        uint64_t bytes);
const char *device_text(struct arena *arena, int device); /* " on GPU 0", or "" */

/* A null frame is "an unknown place". */
const char *place_text(struct arena *arena, const struct frame *frame); /* net.cu:41, app+0x1f0 */
const char *site_text(struct arena *arena, const struct frame *frame);  /* net.cu:41 in Net::run */
const char *frame_name(struct arena *arena, const struct frame *frame); /* Net::run, app+0x1f0 */
const char *call_text(struct arena *arena, const struct trace *trace);  /* cudaMalloc at SITE */
bool same_place(const struct frame *a, const struct frame *b);
/* Where the site is in the stack; 0 if it is not there. */
size_t site_depth(const struct trace *trace);
/* ", from train.cu:27, main.cu:12": the user's nearest callers of the site. */
const char *callers_text(struct arena *arena, const struct trace *trace, size_t most);

const char *process_name(struct arena *arena, const struct process *process); /* rank 2, pid 47 */

/* At most `width` bars, from the lowest value to the highest. */
const char *sparkline(struct arena *arena, const uint64_t *values, size_t count, size_t width);

#endif
