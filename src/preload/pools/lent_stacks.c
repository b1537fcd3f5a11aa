#include "preload/pools/lent_stacks.h"

#include "preload/driver/side_table.h"
#include "preload/process/tracer.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/events.h"
#include "preload/system/exports.h"

#include <stdatomic.h>

enum {
    MOST_CALLERS = 16,
    NO_LOAN = -1
};

/* The stacks of the calls that are under way, or 0. */
static _Atomic uint32_t callers[MOST_CALLERS];

static void forget_callers(void)
{
    for (size_t i = 0; i < MOST_CALLERS; i++)
        callers[i] = 0;
}
ON_EVENT(PROCESS_FORKED, forget_callers);

static uint32_t own_stack(void)
{
    int saved;
    if (!tracer_ledger() || !tracer_enter(&saved))
        return 0;
    uint32_t stack = python_stack();
    tracer_leave(saved);
    return stack;
}

int lend_stack_to_workers(void)
{
    uint32_t stack = own_stack();
    for (int loan = 0; stack && loan < MOST_CALLERS; loan++) {
        uint32_t vacant = 0;
        if (atomic_compare_exchange_strong(&callers[loan], &vacant, stack))
            return loan;
    }
    return NO_LOAN;
}

void lend_stack_no_more(int loan)
{
    if (loan != NO_LOAN)
        callers[loan] = 0;
}

/* A worker does not say whom it works for. If callers differ, no line is better than a wrong one.
 */
static uint32_t stack_of_only_caller(void)
{
    uint32_t found = 0;
    for (size_t i = 0; i < MOST_CALLERS; i++) {
        uint32_t stack = callers[i];
        if (stack && found && stack != found)
            return 0;
        found = stack ?: found;
    }
    return found;
}

/* By pthread_t, which libc uses again for later threads, so the table stays small. */
struct thread_start {
    struct side_entry entry;
    uint32_t stack;
};

SIDE_TABLE(thread_starts);

static __typeof__(pthread_create) *create_thread;

static void note_start(pthread_t thread, uint32_t stack)
{
    side_lock(&thread_starts);
    struct thread_start *start =
        side_find(&thread_starts, thread) ?: side_add(&thread_starts, thread, sizeof *start);
    if (start)
        start->stack = stack;
    side_unlock(&thread_starts);
}

/* The entry is made late, but the new thread needs the GIL before it can run Python's code. */
static int create_and_note_start(pthread_t *thread, const pthread_attr_t *attributes,
                                 void *(*run)(void *), void *argument)
{
    uint32_t stack = own_stack();
    int status = create_thread(thread, attributes, run, argument);
    if (status == 0)
        note_start(*thread, stack);
    return status;
}

void lend_callers_stack_to(pthread_t thread)
{
    int saved;
    if (!tracer_ledger() || !tracer_enter(&saved))
        return;
    uint32_t stack = ledger_stack_outside_file(tracer.ledger, python_stack());
    if (stack)
        note_start(thread, stack);
    tracer_leave(saved);
}

void lend_stacks_to_new_threads(void)
{
    struct dl_phdr_info interpreter;
    void *inside = exports_find("PyThread_start_new_thread");
    if (inside && loader_find((uintptr_t)inside, &interpreter) &&
        (create_thread = exports_find("pthread_create")))
        dynamic_redirect(&interpreter, "pthread_create", create_and_note_start);
}

static uint32_t stack_of_start(void)
{
    side_lock(&thread_starts);
    const struct thread_start *start = side_find(&thread_starts, pthread_self());
    uint32_t stack = start ? start->stack : 0;
    side_unlock(&thread_starts);
    return stack;
}

EVERY_CALL uint32_t lent_stack(enum pool_stack whose)
{
    uint32_t own = python_stack();
    if (whose == POOL_CALLERS_STACK)
        return own ?: stack_of_only_caller();
    uint32_t start = own ? stack_of_start() : 0;
    return start ? ledger_join_stacks(tracer.ledger, own, start) : own;
}
