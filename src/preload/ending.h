/* The ways in which a process image ends by its own will: exit, _exit, quick_exit and exec. */
#ifndef CMT_ENDING_H
#define CMT_ENDING_H

/* At load: an exit handler that is registered this early runs after every library's destructors. */
void ending_prepare(void);

#endif
