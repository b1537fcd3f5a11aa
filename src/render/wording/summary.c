#include "render/wording/summary.h"

#include "common/text.h"
#include "common/units.h"
#include "render/wording/phrase.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_SECONDS_FOR_HOURS = 100,
    FURTHEST_FORECAST = 1000000, /* iterations, where it is not known how long they take */
    MOST_OWNERS_NAMED = 8,
    ODD_FACTOR = 2 /* a process with this many times the median stands out */
};

void tally_add(struct tally *tally, const struct finding *finding)
{
    enum resource_class class = resource_classes[finding->resource];
    tally->findings++;
    if (class == CLASS_HANDLE || class == CLASS_BORROWED) {
        tally->handles += finding->count;
    } else {
        tally->blocks += finding->count;
        tally->bytes += finding->bytes;
    }
}

const char *tally_text(struct arena *arena, const struct tally *tally)
{
    const char *blocks = arena_printf(arena, "%s in %s", format_size(tally->bytes).text,
                                      counted(arena, (double)tally->blocks, "block"));
    if (!tally->handles)
        return blocks;
    return joined(arena, tally->blocks ? blocks : "", " and ",
                  counted(arena, (double)tally->handles, "handle"));
}

bool is_blamed_on_alloc(const struct finding *finding)
{
    bool at_alloc = false;
    EACH (entry, finding->history)
        if (entry->event != HISTORY_TEARDOWN && same_place(entry->trace.site, finding->trace.site))
            at_alloc = entry->event == HISTORY_ALLOC;
    return at_alloc && kind_has(finding->kind, IS_BAD_CALL) && finding->trace.site;
}

bool deserves_attention(const struct finding *finding)
{
    if (finding->failing)
        return true;
    return finding->kind != KIND_RETAINED && finding->excuse == EXCUSE_NONE &&
           !(finding->third_party && kind_has(finding->kind, IS_BAD_CALL));
}

bool concerns_ci(const struct finding *finding)
{
    return finding->failing || !kind_has(finding->kind, IS_NO_FAULT);
}

const char *finding_title(struct arena *arena, const struct finding *finding)
{
    return arena_printf(arena, "%s at %s", kind_names[finding->kind],
                        site_text(arena, finding->trace.site));
}

const char *times_text(struct arena *arena, uint64_t count)
{
    return count > 2    ? arena_printf(arena, " %" PRIu64 " times", count)
           : count == 2 ? " twice"
                        : "";
}

static const char *misuse_headline(struct arena *arena, const struct finding *finding)
{
    const char *phrase = resource_phrases[finding->resource];
    const char *what =
        finding->bytes ? arena_printf(arena, "%s of %s", format_size(finding->bytes).text, phrase)
                       : phrase;
    const char *freed = is_handle(finding->resource) ? "destroyed" : "freed";
    const char *times = times_text(arena, finding->count);
    const char *site = arena_printf(arena, " at %s", site_text(arena, finding->trace.site));
    if (is_blamed_on_alloc(finding)) {
        what = arena_printf(arena, "%s allocated%s", what, site);
        site = "";
    }
    const char *call = or_else(finding->trace.call, "a call");
    switch (finding->kind) {
    case KIND_DOUBLE_FREE:
        return arena_printf(arena, "%s, %s again%s%s", what, freed, times, site);
    case KIND_INVALID_FREE:
        return arena_printf(arena, "%s was given%s %s%s%s", call, times,
                            is_handle(finding->resource) ? "an unknown handle"
                                                         : "a pointer that starts no block",
                            *site ? "," : ", inside ", or_else(site, what));
    case KIND_MISMATCHED_FREE:
        return arena_printf(arena, "%s, passed%s to %s%s", what, times, call, site);
    case KIND_REFUSED_CALL:
        return arena_printf(arena, "CUDA refused %s%s%s", call, times, site);
    case KIND_FREE_AFTER_TEARDOWN:
        return arena_printf(arena, "%s, %s%s%s after %s", what, freed, times, site,
                            or_else(cause_phrases[finding->cause], "a teardown"));
    case KIND_CONTEXT_FAULT:
        return arena_printf(arena, "%s failed%s, from a fault in an earlier kernel%s", call, site,
                            device_text(arena, finding->device));
    default:
        return arena_printf(arena, "%s%s%s", call, times, site);
    }
}

const char *request_headline(struct arena *arena, const struct finding *finding)
{
    const struct oom *oom = finding->oom;
    const char *amount =
        is_handle(finding->resource)
            ? "a new"
            : arena_printf(arena, "%s of", format_size(oom ? oom->requested : finding->bytes).text);
    return arena_printf(arena, "a request for %s %s%s failed%s%s%s", amount,
                        resource_phrases[finding->resource], device_text(arena, finding->device),
                        times_text(arena, finding->count),
                        oom && oom->injected ? ", as --fail-alloc asked" : "",
                        oom && oom->recovered ? "; the program went on" : "");
}

static const char *fate_text(struct arena *arena, const struct finding *finding)
{
    if (finding->kind == KIND_LEAK && finding->cause != CAUSE_NONE)
        return arena_printf(arena, ", never freed before %s", cause_phrases[finding->cause]);
    if (finding->kind == KIND_LEAK)
        return is_handle(finding->resource) ? ", never destroyed" : ", never freed";
    return "";
}

uint64_t pile_height(const struct finding *finding)
{
    const struct growth *growth = finding->growth;
    bool handles = is_handle(finding->resource);
    uint64_t height = handles ? finding->count : finding->bytes;
    if (finding->kind != KIND_GROWTH || !growth)
        return height;
    if (growth->piled_count)
        return MAX(height, handles ? growth->piled_count : growth->piled_bytes);
    EACH (level, growth->floor)
        height = MAX(height, *level);
    return height;
}

const char *pile_text(struct arena *arena, enum resource resource, uint64_t height)
{
    return is_handle(resource) ? counted(arena, (double)height, resource_phrases[resource])
                               : size_text(arena, height);
}

static const char *pile_headline(struct arena *arena, const struct finding *finding)
{
    const char *what = pile_text(arena, finding->resource, pile_height(finding));
    if (!is_handle(finding->resource))
        what = joined(arena, what, " of ", resource_phrases[finding->resource]);
    return arena_printf(arena, "%s%s piled up", what, device_text(arena, finding->device));
}

const char *finding_headline(struct arena *arena, const struct finding *finding)
{
    if (kind_has(finding->kind, IS_BAD_CALL))
        return misuse_headline(arena, finding);
    if (finding->kind == KIND_CRASH)
        return "the program crashed on an error path";
    if (finding->kind == KIND_HANG)
        return "the program did not end in time on an error path";
    if (finding->oom && finding->oom->explanation)
        return finding->oom->explanation;
    if (finding->kind == KIND_OUT_OF_MEMORY)
        return request_headline(arena, finding);
    const char *device = device_text(arena, finding->device);
    if (finding->kind == KIND_PEAK)
        return arena_printf(arena, "%s was %s%s, which is %s above the --max-peak of %s",
                            format_size(finding->bytes).text,
                            finding->notes.count ? "needed" : "in use", device,
                            format_size(finding->bytes - MIN(finding->bytes, finding->limit)).text,
                            format_size(finding->limit).text);
    if (finding->kind == KIND_PING_PONG)
        return arena_printf(arena, "%s copied to and fro%s%s", format_size(finding->bytes).text,
                            times_text(arena, finding->count), device);
    if (finding->kind == KIND_GROWTH)
        return pile_headline(arena, finding);
    const char *pool =
        !finding->pool ? ""
                       : arena_printf(arena, " (%s %s)",
                                      finding->is_segment ? "segments of" : "pool", finding->pool);
    return arena_printf(arena, "%s%s%s%s",
                        amount_text(arena, finding->resource, finding->count, finding->bytes),
                        device, pool, fate_text(arena, finding));
}

static const char *unsigned_size(struct arena *arena, double bytes)
{
    const char *text = change_text(arena, bytes);
    return text + (*text == '+');
}

const char *rate_text(struct arena *arena, enum resource resource, double count, double bytes,
                      const char *unit)
{
    const char *amount = counted(arena, count, item_noun(resource));
    if (bytes != 0)
        amount = count < 1 || count != floor(count)
                     ? unsigned_size(arena, bytes)
                     : arena_printf(arena, "%s (%s)", unsigned_size(arena, bytes), amount);
    unit = or_else(unit, "iteration");
    return arena_printf(arena, "%s %seach %s", amount, strstr(unit, " of ") ? "for " : "", unit);
}

/* A run of seconds says nothing about hours. */
static bool is_told_per_hour(const struct growth *growth)
{
    if (growth->bytes_per_hour <= 0)
        return false;
    double seconds = growth->bytes * (double)growth->iterations / growth->bytes_per_hour * 3600;
    return seconds >= LEAST_SECONDS_FOR_HOURS;
}

const char *finding_rate(struct arena *arena, const struct finding *finding)
{
    const struct growth *growth = finding->growth;
    return growth ? rate_text(arena, finding->resource, growth->count, growth->bytes, growth->unit)
                  : "";
}

const char *other_rates_text(struct arena *arena, const struct finding *finding)
{
    const struct growth *growth = finding->growth;
    if (!growth)
        return "";
    const char *text = "";
    EACH (rate, growth->other_series)
        text = joined(arena, text, ", ",
                      rate_text(arena, finding->resource, rate->count, rate->bytes, rate->unit));
    if (is_told_per_hour(growth))
        text = joined(
            arena, text, ", ",
            arena_printf(arena, "%s per hour", unsigned_size(arena, growth->bytes_per_hour)));
    return text;
}

const char *growth_text(struct arena *arena, const struct finding *finding)
{
    if (!finding->growth)
        return "";
    return joined(arena, arena_printf(arena, "grows %s", finding_rate(arena, finding)), ", ",
                  other_rates_text(arena, finding));
}

size_t cuda_process_count(const struct report *report)
{
    size_t count = 0;
    EACH (process, report->processes)
        count += process->used_cuda;
    return count;
}

static uint64_t weight(const struct share *share)
{
    return share->bytes ? share->bytes : share->count;
}

static int by_weight(const void *a, const void *b)
{
    return COMPARE(weight(a), weight(b));
}

static const char *odd_owner_text(struct arena *arena, const struct report *report,
                                  const struct finding *finding)
{
    size_t count = finding->shares.count;
    struct share *shares = arena_alloc(arena, count, sizeof *shares);
    memcpy(shares, finding->shares.items, count * sizeof *shares);
    qsort(shares, count, sizeof *shares, by_weight);
    const struct share *most = &shares[count - 1], *median = &shares[(count - 1) / 2];
    if (weight(most) / ODD_FACTOR < MAX(weight(median), 1))
        return "";
    const char *noun = item_noun(finding->resource);
    return arena_printf(
        arena, "; %s stands out with %s, against a median of %s",
        process_name(arena, &report->processes.items[most->process]),
        most->bytes ? size_text(arena, most->bytes) : counted(arena, (double)most->count, noun),
        most->bytes ? size_text(arena, median->bytes) : number_text(arena, (double)median->count));
}

const char *owners_text(struct arena *arena, const struct report *report,
                        const struct finding *finding)
{
    size_t count = finding->shares.count, all = cuda_process_count(report);
    if (!count)
        return "";
    const struct process *first = &report->processes.items[finding->shares.items->process];
    if (count == 1 && all > 1)
        return arena_printf(arena, "only in %s, of %zu processes", process_name(arena, first), all);
    if (count == 1)
        return first->rank < 0 ? "" : arena_printf(arena, "in %s", process_name(arena, first));
    bool ranked = true;
    EACH (share, finding->shares)
        ranked &= report->processes.items[share->process].rank >= 0;
    const char *numbers = "";
    for (size_t i = 0; i < MIN(count, MOST_OWNERS_NAMED); i++) {
        const struct process *process = &report->processes.items[finding->shares.items[i].process];
        numbers = joined(arena, numbers, ", ",
                         arena_printf(arena, "%d", ranked ? process->rank : process->pid));
    }
    if (count > MOST_OWNERS_NAMED)
        numbers = arena_printf(arena, "%s and %zu more", numbers, count - MOST_OWNERS_NAMED);
    return arena_printf(arena, "in %s %s%s", ranked ? "ranks" : "pids", numbers,
                        odd_owner_text(arena, report, finding));
}

/* A whole number, with no more digits than a forecast deserves. */
static double roughly(double number)
{
    double step = number < 1000 ? 1 : pow(10, floor(log10(number)) - 1);
    return round(number / step) * step;
}

const char *forecast_text(struct arena *arena, const struct report *report,
                          const struct finding *finding)
{
    if (!finding->growth || !is_gpu_memory(finding->resource) || *doubt_text(finding))
        return "";
    const struct forecast *soonest = NULL;
    EACH (share, finding->shares)
        EACH (forecast, report->processes.items[share->process].history.forecasts)
            if ((finding->device == NO_DEVICE || forecast->device == finding->device) &&
                (!soonest || forecast->iterations_left < soonest->iterations_left))
                soonest = forecast;
    if (!soonest || (soonest->iterations_left > FURTHEST_FORECAST && soonest->seconds_left == 0))
        return "";
    double left = roughly(soonest->iterations_left), time = soonest->seconds_left * 1e9;
    const char *unit = or_else(soonest->unit, "iteration");
    if (left < 1)
        return arena_printf(arena, "GPU %d has no room for another %s", soonest->device, unit);
    const char *when = time >= 1e9 && time < 0x1p64
                           ? arena_printf(arena, " (%s)", format_duration((uint64_t)time).text)
                           : "";
    return arena_printf(arena, "GPU %d is full in about %.0f more %s%s", soonest->device, left,
                        left == 1 ? unit : plural(arena, unit), when);
}

const char *doubt_text(const struct finding *finding)
{
    if (finding->kind != KIND_GROWTH || !finding->growth || finding->growth->conclusive)
        return "";
    return or_else(finding->growth->doubt, "it may be set-up; cumemtrace_mark would settle it");
}

const char *excuse_text(const struct finding *finding)
{
    static const char *const excuses[] = {[EXCUSE_SUPPRESSED] = "suppressed",
                                          [EXCUSE_BASELINE] = "in the baseline",
                                          [EXCUSE_MAX_LEAK] = "within --max-leak"};
    if (finding->excuse != EXCUSE_NONE)
        return excuses[finding->excuse];
    if (finding->failing || !kind_has(finding->kind, FAILS_BY_DEFAULT | IS_BAD_CALL))
        return "";
    return finding->third_party ? "a library's own" : "does not fail";
}

const char *event_label(const struct history_entry *entry)
{
    static const char *const labels[] = {"allocated", "freed", "torn down"};
    return or_else(entry->label, labels[entry->event]);
}
