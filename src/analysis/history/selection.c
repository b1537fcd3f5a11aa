#include "analysis/history/selection.h"

#include "analysis/history/alloc_clock.h"
#include "common/units.h"
#include "recording/mark_windows.h"

#include <ctype.h>
#include <string.h>

static const char *list_series(const struct series_set *set, struct arena *arena)
{
    const char *list = NULL;
    EACH (series, set->all)
        list = arena_printf(arena, "%s%s%s#1 to #%ju", list ?: "", list ? ", " : "", series->name,
                            (uintmax_t)series->record.marks);
    return list ?: "no marks";
}

static const struct series *series_called(const struct series_set *set, const char *text)
{
    char name[REC_SERIES_NAME];
    series_name_of(text, name);
    EACH (series, set->all)
        if (strcmp(series->name, name) == 0)
            return series;
    return NULL;
}

/* trial#7; 7, of the headline series; or the label of a series with one mark. */
static bool parse_moment(struct moment *moment, const char *text, const struct series_set *set,
                         struct accounting *accounting, struct error *error)
{
    const char *digits = text + strlen(text);
    while (digits > text && isdigit((unsigned char)digits[-1]))
        digits--;
    const struct series *series = digits == text ? set->headline : series_called(set, text);
    uint64_t number = 1;
    bool is_numbered = *digits && parse_count(digits, &number);
    if (series && series->record.marks == 1 && digits > text && digits[-1] != '#')
        number = 1;
    if (!series || number > series->record.marks || (!is_numbered && series->record.marks > 1))
        return fail(error, "there is no mark '%s' in %s, which has %s", text,
                    accounting->recording->path, list_series(set, &accounting->scratch));
    *moment = (struct moment){
        series, number, 0,
        arena_printf(&accounting->report->arena, "%s#%ju", series->name, (uintmax_t)number)};
    if (series_place(series, number, &moment->mark))
        return true;
    const char *nearest = "none";
    EACH (kept, series->kept)
        if ((*kept)->number < number)
            nearest = arena_printf(&accounting->scratch, "%s#%ju", series->name,
                                   (uintmax_t)(*kept)->number);
    return fail(error, "the mark %s is old and was merged with others; the nearest before it is %s",
                moment->label, nearest);
}

bool selection_make(struct selection *selection, const struct series_set *set,
                    struct accounting *accounting, struct error *error)
{
    const struct options *options = accounting->options;
    uint64_t now = accounting->recording->now;
    *selection = (struct selection){
        .from = {.label = "the start"},
        .to = {.mark = UINT64_MAX,
               .label = accounting->recording->state == STATE_RUNNING ? "now" : "the end"},
        .born_before = options->older_than ? now - options->older_than : UINT64_MAX,
        .is_empty = options->older_than > now,
    };
    if ((options->from && !parse_moment(&selection->from, options->from, set, accounting, error)) ||
        (options->to && !parse_moment(&selection->to, options->to, set, accounting, error)))
        return false;
    if (selection->from.mark > selection->to.mark)
        return fail(error, "--from %s comes after --to %s", selection->from.label,
                    selection->to.label);
    return true;
}

bool selection_has(const struct selection *selection, const struct rec_block *block)
{
    return !selection->is_empty && block->mark >= selection->from.mark &&
           block->mark < selection->to.mark && block->time <= selection->born_before;
}

const char *selection_describe(const struct selection *selection,
                               const struct accounting *accounting)
{
    struct arena *arena = &accounting->report->arena;
    const struct options *options = accounting->options;
    const char *age =
        arena_printf(arena, "older than %s", format_duration(options->older_than).text);
    if (!options->from && !options->to)
        return age;
    return arena_printf(arena, "allocated from %s to %s%s%s", selection->from.label,
                        selection->to.label, options->older_than ? ", and " : "",
                        options->older_than ? age : "");
}

/* For each account: its live blocks that were born before the mark. */
static struct rec_amount *survivors(struct accounting *accounting, uint64_t mark)
{
    struct rec_amount *amounts =
        arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof *amounts);
    EACH (block, accounting->recording->blocks) {
        if (block->account && block->mark < mark) {
            amounts[block->account].count++;
            amounts[block->account].bytes += block->size;
        }
    }
    return amounts;
}

/* Within a window, for an account that had not yet freed and rose evenly over it and a neighbour.
 */
static bool interpolate(const struct rec_track *track, uint64_t number, struct rec_amount *held)
{
    uint64_t width = UINT64_C(1) << track->shift, offset = (number - 1) % width;
    size_t window = (size_t)((number - 1) / width), last = (size_t)((track->marks - 1) / width);
    if (offset == 0 || last < 2 || last >= REC_WINDOWS)
        return offset == 0;
    size_t first = MIN(window, last - 2);
    const uint64_t *bytes = track->bytes + first;
    const uint32_t *counts = track->counts + first;
    if (bytes[1] < bytes[0] || bytes[1] - bytes[0] != bytes[2] - bytes[1] ||
        counts[1] < counts[0] || (counts[1] - counts[0]) % width != 0)
        return false;
    held->count += (counts[1] - counts[0]) / width * offset;
    held->bytes += (bytes[1] - bytes[0]) / width * offset;
    return true;
}

/* Where windows have merged and the account has freed since, it may only be a floor. */
static struct rec_amount held_at(const struct moment *moment, const struct accounting *accounting,
                                 const struct rec_account *account, struct rec_amount survived,
                                 bool *is_rough)
{
    if (!moment->series || moment->number == 0 || account->live.count == account->allocated.count)
        return survived;
    struct rec_track track;
    series_track(moment->series, accounting->recording, account, &track);
    if (moment->number == moment->series->record.marks)
        return (struct rec_amount){track.last_count, track.last_bytes};
    size_t window = (size_t)((moment->number - 1) >> track.shift);
    struct rec_amount held = {track.counts[window], track.bytes[window]};
    if (track.shift == 0 ||
        (!account->history.refill_serial && interpolate(&track, moment->number, &held)))
        return held;
    if (held.count <= survived.count && held.bytes <= survived.bytes)
        return survived;
    *is_rough = true;
    return held;
}

void selection_compare(const struct selection *selection, struct accounting *accounting,
                       struct comparison *comparison)
{
    const struct rec_amount *older = survivors(accounting, selection->from.mark);
    const struct rec_amount *newer = survivors(accounting, selection->to.mark);
    bool is_rough = false;
    comparison->before = selection->from.label;
    comparison->after = selection->to.label;
    for (size_t i = 1; i < accounting->accounts.count; i++) {
        const struct account *account = &accounting->accounts.items[i];
        if (is_seen_through(account))
            continue;
        struct rec_amount before =
            held_at(&selection->from, accounting, account->record, older[i], &is_rough);
        struct rec_amount after =
            held_at(&selection->to, accounting, account->record, newer[i], &is_rough);

        if (before.count || after.count)
            *ARENA_PUSH(&accounting->report->arena, comparison->changes) =
                (struct change){*account->trace,
                                account->record->resource,
                                account->record->device,
                                before.count,
                                before.bytes,
                                after.count,
                                after.bytes};
    }
    if (is_rough)
        add_notice(accounting->report, NOTICE_INFO,
                   "for stacks that have freed blocks since, what was live at a mark is the least "
                   "at the marks around it, as the run has more than %d",
                   REC_WINDOWS);
}

const char *iteration_label(const struct series *series, uint64_t mark, struct arena *arena)
{
    size_t next = series_kept_after(series, mark);
    struct rec_mark before = next ? *series->kept.items[next - 1] : (struct rec_mark){0};
    const struct rec_mark *after = next < series->kept.count ? series->kept.items[next] : NULL;
    uintmax_t number = before.number + 1;
    if (after && after->mark - before.mark == after->number - before.number)
        number += mark - before.mark;
    else if (after && after->number > number)
        return arena_printf(arena, "%s#%ju..%ju", series->name, number, (uintmax_t)after->number);
    return arena_printf(arena, "%s#%ju", series->name, number);
}
