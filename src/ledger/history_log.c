/* Each account's windows. This runs on every allocation and free, and in the usual case touches
 * only the account. */
#include "ledger/history_log.h"

#include "common/util.h"
#include "ledger/history_state.h"
#include "ledger/internal.h"
#include "recording/mark_windows.h"

#include <stdlib.h>
#include <string.h>

struct history_log *history_log_open(struct writer *writer, struct rec_totals *totals)
{
    static uint32_t opened;
    struct history_log *log = calloc(1, sizeof *log);
    if (log) {
        log->number = ++opened;
        log->writer = writer;
        log->totals = totals;
    }
    return log;
}

void history_log_close(struct history_log *log)
{
    for (uint32_t i = 0; log && i < log->series_count; i++)
        free(log->series[i]);
    free(log);
}

void history_log_share_peak(struct history_log *log)
{
    for (uint32_t i = 0; i < log->series_count; i++)
        log->series[i]->peak_bytes = MAX(log->series[i]->peak_bytes, log->peak_bytes);
    log->sampler.peak_bytes = MAX(log->sampler.peak_bytes, log->peak_bytes);
    log->peak_bytes = 0;
}

static struct rec_track *find_track(const struct history_log *log,
                                    const struct rec_account *account, uint32_t series)
{
    for (uint32_t index = account->history.track; index;) {
        struct rec_track *track = writer_at(log->writer, TABLE_TRACKS, index);
        if (track->series == series)
            return track;
        index = track->next;
    }
    return NULL;
}

static struct rec_track *add_track(struct history_log *log, struct rec_account *account,
                                   uint32_t series)
{
    struct rec_track track = {.next = account->history.track, .series = series};
    uint32_t index = writer_append(log->writer, TABLE_TRACKS, &track);
    if (!index)
        return NULL;
    account->history.track = index;
    return writer_at(log->writer, TABLE_TRACKS, index);
}

static bool catch_up_with(struct history_log *log, struct rec_account *account,
                          const struct series *series)
{
    struct rec_track *track = find_track(log, account, series->index);
    if (!track && account->live.count == 0)
        return true;
    if (!track && !(track = add_track(log, account, series->index)))
        return false;
    record_begin(&track->sequence);
    if (track->first_mark != series->record->windows[0].first) {
        memset(track->counts, 0, sizeof track->counts);
        memset(track->bytes, 0, sizeof track->bytes);
        track->first_mark = series->record->windows[0].first;
        track->shift = series->record->shift;
    }
    track_catch_up(track, series->record, account->history.mark, account->live);
    record_end(&track->sequence);
    return true;
}

__attribute__((noinline)) static bool catch_up(struct history_log *log, struct rec_account *account)
{
    bool had_room = true;
    for (uint32_t i = 0; i < log->series_count; i++) {
        const struct rec_series *record = log->series[i]->record;
        if (record->windows[series_last_window(record)].last <= account->history.mark)
            break;
        had_room &= catch_up_with(log, account, log->series[i]);
    }
    account->history.mark = log->totals->marks;
    return had_room;
}

bool history_log_before_change(struct history_log *log, struct rec_account *account)
{
    struct rec_account_history *own = &account->history;
    log->before = account->live;
    log->changed_last = own->changed_serial == log->totals->allocations;
    own->changed_serial = log->totals->allocations;
    own->changed_waits = __atomic_load_n(&log->totals->waits, __ATOMIC_RELAXED);
    return USUALLY(account->history.mark == log->totals->marks) || catch_up(log, account);
}

void history_log_before_fall(const struct history_log *log, struct rec_account *account)
{
    struct rec_account_history *own = &account->history;
    if (USUALLY(account->where.python && !own->exit_count && log->is_python_exiting) &&
        RARELY(log->is_python_exiting())) {
        own->exit_count = account->live.count;
        own->exit_bytes = account->live.bytes;
    }
}

static struct rec_alloc_windows *windows_of(struct history_log *log, struct rec_account *account)
{
    if (!account->history.windows) {
        struct rec_alloc_windows windows = {
            .used = 1, .serials = {account->first_serial}, .waits = {account->history.first_waits}};
        account->history.windows = writer_append(log->writer, TABLE_ALLOC_WINDOWS, &windows);
        if (!account->history.windows)
            return NULL;
    }
    return writer_at(log->writer, TABLE_ALLOC_WINDOWS, account->history.windows);
}

/* A thread that was started after another was joined usually gets its bit, as suits a loop that
 * runs each iteration in a new thread. */
SELDOM static uint64_t thread_bit(struct history_log *log)
{
    pthread_t self = pthread_self();
    for (uint32_t i = 0; i < MIN(log->thread_count, THREAD_BITS); i++)
        if (pthread_equal(log->threads[i], self))
            return UINT64_C(1) << i;
    uint32_t place = log->thread_count++ % THREAD_BITS;
    log->threads[place] = self;
    return UINT64_C(1) << place;
}

SELDOM static bool open_window(struct history_log *log, struct rec_account *account)
{
    struct rec_account_history *own = &account->history;
    own->threads |= thread_bit(log);
    if (!own->windows && account->allocated.count > 2)
        return true; /* there was no room, and that has been noted */
    struct rec_alloc_windows *windows = windows_of(log, account);
    if (!windows)
        return false;
    record_begin(&windows->sequence);
    windows->counts[windows->used - 1] = (uint32_t)MIN(own->low_count, UINT32_MAX);
    windows->bytes[windows->used - 1] = own->low_bytes;
    if (windows->used == REC_ALLOC_WINDOWS) {
        windows_merge(windows->counts, windows->bytes, REC_ALLOC_WINDOWS);
        windows->used /= 2;
        for (size_t i = 1; i < windows->used; i++) {
            windows->serials[i] = windows->serials[2 * i];
            windows->waits[i] = windows->waits[2 * i];
        }
        own->window_mask = (UINT64_C(1) << ++windows->shift) - 1;
    }
    windows->waits[windows->used] = own->changed_waits;
    windows->serials[windows->used++] = log->totals->allocations;
    record_end(&windows->sequence);
    own->low_count = own->low_bytes = UINT64_MAX;
    return true;
}

/* Of the calling thread's latest allocation; the last two are of the one that it is making. */
static __thread struct {
    uint32_t ledger, account, python_stack;
    uint32_t instruction, call;
} latest __attribute__((tls_model("initial-exec")));

EVERY_CALL void ledger_python_instruction(uint32_t progress)
{
    latest.instruction = progress;
}

void ledger_framework_call(uint32_t number)
{
    latest.call = number;
}

static bool is_further_than(uint32_t instruction)
{
    return (int32_t)(latest.instruction - instruction) > 0;
}

SELDOM static void note_call(struct rec_account_history *own)
{
    own->calls += !own->calls || !is_further_than(own->call_instruction);
    own->last_call = latest.call;
    own->call_instruction = latest.instruction;
}

/* A thread's first allocation follows the latest of any thread. */
static void note_predecessor(struct history_log *log, struct rec_account *account,
                             const struct rec_block *block)
{
    struct rec_account_history *own = &account->history;
    uint32_t before = USUALLY(latest.ledger == log->number) ? latest.account : log->latest_account;
    latest.ledger = log->number;
    log->latest_account = latest.account = block->account;
    own->continuations += (account->allocated.count > 1) &
                          (account->where.python == latest.python_stack) &
                          is_further_than((uint32_t)own->last_instruction);
    own->last_instruction = latest.instruction;
    latest.python_stack = account->where.python;
    if (latest.call && latest.call != own->last_call)
        note_call(own);
    if (before == block->account)
        return;
    own->visits++;
    for (struct rec_predecessor *slot = own->predecessors;
         slot < own->predecessors + REC_PREDECESSORS; slot++) {
        if (!slot->times || slot->account == before) {
            slot->account = before;
            slot->times += slot->times < UINT32_MAX;
            return;
        }
    }
}

/* A buffer that is freed only to be made larger at once counts as held in between. */
static void note_size(struct history_log *log, struct rec_account_history *own, uint64_t size)
{
    if (USUALLY(size <= own->largest_size))
        return;
    own->largest_size = size;
    own->enlargements++;
    if (log->before.count == 0 && own->top_count == 1 && log->changed_last) {
        log->before = (struct rec_amount){1, own->top_bytes};
        own->regrowths++;
    }
}

static bool tick(struct history_log *log, struct rec_account *account)
{
    struct rec_account_history *own = &account->history;
    uint64_t earlier = account->allocated.count - 1;
    uint64_t serial = log->totals->allocations;
    bool had_room = true;
    if (RARELY(earlier == 0))
        own->first_waits = own->changed_waits;
    if (earlier < REC_THREADS_SEEN)
        own->threads |= thread_bit(log);
    if (USUALLY(earlier > 0)) {
        if ((earlier & own->window_mask) == 0)
            had_room = open_window(log, account);
        own->low_count = MIN(own->low_count, log->before.count);
        own->low_bytes = MIN(own->low_bytes, log->before.bytes);
        own->longest_gap = MAX(own->longest_gap, serial - own->latest_serial);
        if (RARELY(!own->refill_serial) && log->before.count < earlier) {
            own->refill_serial = serial;
            own->refill_count = earlier;
        }
    }
    own->latest_serial = serial;
    own->top_count = account->live.count;
    own->top_bytes = account->live.bytes;
    own->most_count = MAX(own->most_count, account->live.count);
    own->most_bytes = MAX(own->most_bytes, account->live.bytes);
    own->last_waits = own->changed_waits;
    return had_room;
}

bool history_log_after_alloc(struct history_log *log, struct rec_account *account,
                             const struct rec_block *block)
{
    uint64_t time = block->time;
    note_predecessor(log, account, block);
    note_size(log, &account->history, block->size);
    bool had_room = tick(log, account);
    log->peak_bytes = MAX(log->peak_bytes, log->totals->live[CLASS_GPU].bytes);
    if (RARELY(log->totals->allocations >= log->sampler.next_serial ||
               time >= log->sampler.next_time))
        had_room &= history_log_sample(log, time);
    return had_room;
}

EVERY_CALL void ledger_count_wait(struct ledger *ledger)
{
    if (!__atomic_load_n(&ledger->frozen, __ATOMIC_RELAXED))
        __atomic_fetch_add(&ledger->totals->waits, 1, __ATOMIC_RELAXED);
}

void ledger_watch_python_exit(struct ledger *ledger, bool (*is_exiting)(void))
{
    ledger->history_log->is_python_exiting = is_exiting;
}
