/* Work that needs CUDA, done as exit begins and before the runtime is torn down.
 *
 * A runtime calls cuInit before it registers its teardown for exit. A handler that is registered at
 * the next allocation of memory therefore runs before that teardown. */
#ifndef CMT_LAST_LOOK_H
#define CMT_LAST_LOOK_H

void last_look_after_init(void);
void last_look_after_alloc(void);

#endif
