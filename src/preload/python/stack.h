/* The calling thread's Python stack, read without the GIL, as an index in the ledger. */
#ifndef CMT_PYTHON_STACK_H
#define CMT_PYTHON_STACK_H

#include "ledger/ledger.h"

/* As native_stack_start. True if the process has a Python interpreter, known or not. */
bool python_stack_start(struct ledger *ledger, uint32_t depth);

/* 0 if the thread runs no Python code and works for no thread that does. May change errno. */
uint32_t python_stack(void);

/* An interpreter may have come or gone: called after each dlclose, and when the program looks up a
 * name that begins with "Py". It only sets a flag, so it may be called before the start. */
void python_stack_look_again(void);

/* Returns an address inside the task that the calling thread works on, or null. */
typedef const void *python_task_finder(void);

/* The calling thread is about to have others work on a task, an object at this address. What they
 * allocate for it gets this thread's present stack, under their own frames if they have any. */
void python_stack_lend(const void *task, python_task_finder *current_task);

#endif
