/* The calling thread's Python stack, read without the GIL, as an index in the ledger. */
#ifndef CMT_PYTHON_H
#define CMT_PYTHON_H

#include "ledger/ledger.h"

/* As native_stack_start. True if the process has a Python interpreter, known or not. */
bool python_stack_start(struct ledger *ledger, uint32_t depth);

/* 0 if the thread runs no Python code and works for no thread that does. */
uint32_t python_stack(void);

#endif
