#include "preload/python/stack.h"

#include "common/util.h"
#include "ledger/history_log.h"
#include "preload/python/frames.h"
#include "preload/system/exports.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 256,
    MAX_FUNCTION = 256,
    CACHE_SLOTS = 1 << 14,
    LOAN_SLOTS = 32,
    MAX_TASK_SIZE = 4096,
};

/* `tail` is half of the fingerprint's high word and an index in the ledger, so 96 bits are
 * compared. Slots are read and written with no lock: words from two writers match no fingerprint.
 */
struct cache_slot {
    _Atomic uint64_t low, tail;
};

struct lines {
    uint32_t depth, flags;
    uint64_t frames[MAX_DEPTH];
};

/* The stack of a thread that waits for a task. */
struct loan {
    uintptr_t task;
    uint64_t number; /* from 1, never repeated */
    pthread_t lender;
    uint32_t own_depth; /* the lender's frames; the rest it had borrowed itself */
    struct lines lines;
};

static struct ledger *current_ledger;
static uint32_t max_depth;
static _Atomic bool must_look = true;
static _Atomic bool is_readable;
static int (*is_initialized)(void);
/* Guards the search for the interpreter, and the loans. It ranks before the ledger's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct cache_slot cache[CACHE_SLOTS]; /* of single lines and of whole stacks */
static struct loan loans[LOAN_SLOTS];
static _Atomic uint64_t loan_count;
static python_task_finder *_Atomic find_task;

static const struct fingerprint line_seed = {0x243f6a8885a308d3, 0x13198a2e03707344};
static const struct fingerprint stack_seed = {0xa4093822299f31d0, 0x082efa98ec4e6c89};

static uint32_t recall(struct fingerprint print)
{
    struct cache_slot *slot = &cache[print.high % CACHE_SLOTS];
    uint64_t low = atomic_load_explicit(&slot->low, memory_order_relaxed);
    uint64_t tail = atomic_load_explicit(&slot->tail, memory_order_relaxed);
    return low == print.low && tail >> 32 == print.high >> 32 ? (uint32_t)tail : 0;
}

static uint32_t remember(struct fingerprint print, uint32_t index)
{
    struct cache_slot *slot = &cache[print.high % CACHE_SLOTS];
    atomic_store_explicit(&slot->low, print.low, memory_order_relaxed);
    atomic_store_explicit(&slot->tail, print.high >> 32 << 32 | index, memory_order_relaxed);
    return index;
}

/* The report is made in another folder. Names such as <stdin> are no files, and stay. */
static void make_absolute(char *file, size_t size)
{
    size_t length = strlen(file) + 1;
    if (file[0] == '/' || length > size / 2 || access(file, F_OK) != 0)
        return;
    char *name = memcpy(file + size - length, file, length);
    size_t folder = 0;
    if (getcwd(file, size - length)) {
        folder = strlen(file);
        file[folder++] = '/';
    }
    memmove(file + folder, name, length);
}

__attribute__((noinline)) static uint32_t record_line(const struct python_place *place)
{
    char file[REC_MAX_TEXT], function[MAX_FUNCTION];
    python_place_file(place, file, sizeof file);
    make_absolute(file, sizeof file);
    python_place_function(place, function, sizeof function);
    return ledger_python_line(current_ledger, file, function, python_place_line(place));
}

static uint32_t line_of(const struct python_place *place)
{
    struct fingerprint print = fingerprint_mix(
        line_seed, (uintptr_t)place->code, (uint64_t)place->era << 32 | (uint32_t)place->offset);
    uint32_t line = recall(print);
    return line ? line : remember(print, record_line(place));
}

static void read_lines(const void *frame, struct lines *lines)
{
    struct python_place place;
    lines->depth = 0;
    while (lines->depth < max_depth && python_frames_read(&frame, &place))
        lines->frames[lines->depth++] = line_of(&place);
    lines->flags = STACK_PYTHON | (python_frames_read(&frame, &place) ? STACK_TRUNCATED : 0);
}

/* The loan whose task begins nearest below the address. The lock is held. */
static const struct loan *loan_around(uintptr_t address)
{
    const struct loan *best = NULL;
    for (const struct loan *loan = loans; loan < loans + LOAN_SLOTS; loan++)
        if (address - loan->task < MAX_TASK_SIZE && (!best || loan->task > best->task))
            best = loan;
    return best;
}

/* It has handed out a task while it worked on none, so it is no worker and has nothing to borrow.
 */
static __thread bool is_callers_thread;

static uintptr_t task_of_thread(void)
{
    python_task_finder *finder = find_task;
    return finder && !is_callers_thread ? (uintptr_t)finder() : 0;
}

/* The number of the loan that the calling thread can draw on, or 0. */
static uint64_t loan_number(void)
{
    /* The answer holds until the thread turns to another task or a loan is made. */
    static __thread struct {
        uintptr_t task;
        uint64_t loan_count, number;
    } last;
    uintptr_t task = task_of_thread();
    if (!task)
        return 0;
    if (RARELY(last.task != task || last.loan_count != loan_count)) {
        pthread_mutex_lock(&lock);
        const struct loan *loan = loan_around(task);
        last = (__typeof__(last)){task, loan_count, loan ? loan->number : 0};
        pthread_mutex_unlock(&lock);
    }
    return last.number;
}

/* Adds the frames of that loan. */
static void borrow(struct lines *lines)
{
    uint64_t number = loan_number();
    if (!number)
        return;
    pthread_mutex_lock(&lock);
    const struct loan *loan = &loans[number % LOAN_SLOTS];
    uint32_t next = pthread_equal(loan->lender, pthread_self()) ? loan->own_depth : 0;
    if (loan->number == number && next < loan->lines.depth) {
        lines->flags |= STACK_BORROWED | loan->lines.flags;
        while (next < loan->lines.depth && lines->depth < max_depth)
            lines->frames[lines->depth++] = loan->lines.frames[next++];
        if (next < loan->lines.depth)
            lines->flags |= STACK_TRUNCATED;
    }
    pthread_mutex_unlock(&lock);
}

__attribute__((noinline)) static uint32_t record_stack(const void *top)
{
    struct lines lines;
    read_lines(top, &lines);
    borrow(&lines);
    return lines.depth ? ledger_stack(current_ledger, lines.frames, lines.depth, lines.flags) : 0;
}

SELDOM static enum interpreter look(void)
{
    char why[128];
    pthread_mutex_lock(&lock);
    must_look = false;
    enum interpreter found = python_frames_attach(why, sizeof why);
    is_initialized = exports_find("Py_IsInitialized");
    is_readable = found == INTERPRETER_KNOWN;
    pthread_mutex_unlock(&lock);
    if (found == INTERPRETER_UNKNOWN)
        ledger_note(current_ledger, NOTE_UNKNOWN_PYTHON, why);
    return found;
}

static bool can_read(void)
{
    if (RARELY(must_look) && current_ledger)
        look();
    return is_readable;
}

/* An interpreter says that it is not initialized from when it starts to tear its modules down. */
EVERY_CALL static bool is_exiting(void)
{
    int (*ask)(void) = is_initialized;
    return !must_look && ask && !ask();
}

bool python_stack_start(struct ledger *ledger, uint32_t depth)
{
    if (current_ledger) {
        lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        memset(cache, 0, sizeof cache);
        memset(loans, 0, sizeof loans);
        loan_count++;
    }
    current_ledger = ledger;
    ledger_watch_python_exit(ledger, is_exiting);
    max_depth = depth < MAX_DEPTH ? depth : MAX_DEPTH;
    return look() != INTERPRETER_NONE;
}

void python_stack_look_again(void)
{
    must_look = true;
}

__attribute__((noinline)) EVERY_CALL static uint32_t find_stack(void)
{
    if (RARELY(!can_read()))
        return 0;
    const void *top = python_frames_top();
    uint64_t loan = loan_number();
    if (RARELY(!top && !loan))
        return 0;
    uint32_t progress;
    struct fingerprint print =
        python_frames_mix(fingerprint_mix(stack_seed, loan, 0), top, max_depth + 1, &progress);
    ledger_python_instruction(progress);
    uint32_t stack = recall(print);
    return USUALLY(stack) ? stack : remember(print, record_stack(top));
}

EVERY_CALL uint32_t python_stack(void)
{
    return is_readable || must_look ? find_stack() : 0;
}

void python_stack_lend(const void *task, python_task_finder *current_task)
{
    if (!can_read())
        return;
    is_callers_thread |= !current_task();
    struct loan loan = {.task = (uintptr_t)task, .lender = pthread_self()};
    read_lines(python_frames_top(), &loan.lines);
    loan.own_depth = loan.lines.depth;
    borrow(&loan.lines);

    pthread_mutex_lock(&lock);
    /* A loan needs no end: it is dropped when its task's address is used again, or when it is the
     * oldest. */
    for (struct loan *old = loans; old < loans + LOAN_SLOTS; old++)
        if (old->task == loan.task)
            old->task = 0;
    loan.number = ++loan_count;
    loans[loan.number % LOAN_SLOTS] = loan;
    pthread_mutex_unlock(&lock);
    find_task = current_task;
}
