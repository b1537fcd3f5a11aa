/* OpenMetrics text. Every metric is a gauge, which makes the same text valid in the older format of
 * Prometheus too, the one that node_exporter's textfile collector reads. Every sample carries its
 * process's labels, so the files of several services can lie in one folder. */
#include "render/formats.h"

#include "common/text.h"
#include "common/units.h"
#include "render/buffer.h"
#include "render/escape.h"
#include "render/wording/phrase.h"

#include <stdlib.h>
#include <string.h>

/* These bound the number of series, whatever the program does. */
enum {
    MOST_PROCESSES = 64,
    MOST_POOLS = 16, /* of a process; the rest are added up as "other" */
    MOST_SITES = 10, /* of a process, by size and again by growth */
    LONGEST_LABEL = 200
};

/* clang-format off */
/* X(name, help) */
#define METRIC_TABLE(X) \
    X(running, "1 while the process runs, and 0 once it has ended.") \
    X(report_timestamp_seconds, "When these figures were read, or when the process ended.") \
    X(gaps, "Parts of the run that could not be seen. The full report names them.") \
    X(live_bytes, "GPU memory that the process has allocated and not freed.") \
    X(peak_bytes, "The most GPU memory that was live at one time.") \
    X(capacity_bytes, "What the live bytes could reach when the driver was last asked.") \
    X(pinned_bytes, "Page-locked host memory that is live.") \
    X(live_handles, "Streams, events and other handles that are live.") \
    X(pool_reserved_bytes, "Memory that a pool holds.") \
    X(pool_live_bytes, "The part of a pool's memory that it has handed out.") \
    X(pool_cached_bytes, "The part of a pool's memory that it keeps for later.") \
    X(failed_allocations, "Allocations that have failed for lack of memory.") \
    X(findings, "Findings of each kind, whether or not they fail.") \
    X(failing_findings, "Findings of each kind that would fail a check.") \
    X(site_live_bytes, "Live memory of the largest and the fastest-growing sites.") \
    X(site_live_objects, "Live blocks or handles of those sites.") \
    X(site_growth_bytes_per_second, "How fast a site's live memory has risen since the warm-up.") \
    X(site_leaking, "1 if the site has a leak or growth that would fail a check.")
/* clang-format on */

#define METRIC_ID(name, help) METRIC_##name,
enum metric {
    METRIC_TABLE(METRIC_ID) METRIC_COUNT
};

struct sample {
    enum metric metric;
    const char *labels;
    double value;
};

/* What one line of the program holds in one process, whoever its callers are. */
struct site {
    const char *labels;
    double bytes, count, rate;
    bool grows, leaks, is_chosen;
};

typedef LIST(struct site) site_list;

struct metrics {
    struct arena arena;
    const struct report *report;
    LIST(struct sample) samples;
};

#define SORT(list, order)                                                                  \
    ((list).count ? qsort((void *)(list).items, (list).count, sizeof *(list).items, order) \
                  : (void)0)

static void add(struct metrics *metrics, enum metric metric, const char *labels, double value)
{
    *ARENA_PUSH(&metrics->arena, metrics->samples) = (struct sample){metric, labels, value};
}

static const char *with_label(struct arena *arena, const char *labels, const char *name,
                              const char *value)
{
    static const char *const escapes[] = {"\\\\", "\\\""};
    char *text = arena_strdup(arena, printable(arena, value));
    size_t length = strnlen(text, LONGEST_LABEL);
    while ((text[length] & 0xc0) == 0x80) /* No character of UTF-8 is cut in two. */
        length--;
    text[length] = '\0';
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    fprintf(out, "%s%s%s=\"", labels, *labels ? "," : "", name);
    write_replacing(out, text, "\\\"", escapes);
    fputc('"', out);
    return buffer_close(&buffer, arena);
}

static const char *with_number(struct arena *arena, const char *labels, const char *name, int value)
{
    return value < 0 ? labels : with_label(arena, labels, name, arena_printf(arena, "%d", value));
}

/* The script or else the executable. Other arguments are left out, since they may hold secrets. */
static const char *program_name(struct arena *arena, const struct process *process)
{
    char *rest = arena_strdup(arena, or_else(process->command, ""));
    const char *program = base_name(strsep(&rest, " "));
    for (const char *word; starts_with(program, "python") && (word = strsep(&rest, " "));)
        if (*word && *word != '-')
            return base_name(word);
        else if (strcmp(word, "-c") == 0)
            break;
    return program;
}

static const char *process_labels(struct arena *arena, const struct process *process)
{
    const char *labels = with_label(arena, "", "program", program_name(arena, process));
    labels = with_label(arena, labels, "host", process->host);
    labels = with_number(arena, labels, "pid", process->pid);
    return with_number(arena, labels, "rank", process->rank);
}

static void add_devices(struct metrics *metrics, const struct process *process, const char *owner)
{
    EACH (device, process->devices) {
        const char *labels = with_number(&metrics->arena, owner, "device", device->device);
        add(metrics, METRIC_live_bytes, labels, (double)device->live_bytes);
        add(metrics, METRIC_peak_bytes, labels, (double)device->peak_bytes);
        if (device->capacity)
            add(metrics, METRIC_capacity_bytes, labels, (double)device->capacity);
    }
}

static int largest_pool_first(const void *left, const void *right)
{
    const struct pool_use *a = left, *b = right;
    return COMPARE(b->reserved, a->reserved) ?: COMPARE(b->in_use, a->in_use);
}

static void add_pools(struct metrics *metrics, const struct process *process, const char *owner)
{
    struct arena *arena = &metrics->arena;
    LIST(struct pool_use) pools = {0};
    EACH (pool, process->pools)
        *ARENA_PUSH(arena, pools) = *pool;
    SORT(pools, largest_pool_first);
    EACH (pool, pools) {
        const char *labels =
            with_label(arena, with_number(arena, owner, "device", pool->device), "pool",
                       pool - pools.items < MOST_POOLS ? pool->name : "other");
        add(metrics, METRIC_pool_reserved_bytes, labels, (double)pool->reserved);
        if (!pool->opaque) {
            add(metrics, METRIC_pool_live_bytes, labels, (double)pool->in_use);
            add(metrics, METRIC_pool_cached_bytes, labels, (double)pool->cached);
        }
    }
}

static void add_resources(struct metrics *metrics, size_t process, const char *owner)
{
    double pinned = 0, handles[RESOURCE_COUNT] = {0};
    bool is_used[RESOURCE_COUNT] = {0};
    EACH (usage, metrics->report->usage) {
        if (usage->process != process)
            continue;
        pinned += resource_classes[usage->resource] == CLASS_HOST ? (double)usage->live_bytes : 0;
        handles[usage->resource] += (double)usage->live_count;
        is_used[usage->resource] = true;
    }
    add(metrics, METRIC_pinned_bytes, owner, pinned);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (is_used[resource] && is_handle(resource))
            add(metrics, METRIC_live_handles,
                with_label(&metrics->arena, owner, "resource", resource_names[resource]),
                handles[resource]);
}

static const struct share *share_of(const struct finding *finding, size_t process)
{
    EACH (share, finding->shares)
        if (share->process == process)
            return share;
    return NULL;
}

static void add_findings(struct metrics *metrics, size_t process, const char *owner)
{
    double all[KIND_COUNT] = {0}, failing[KIND_COUNT] = {0}, failures = 0;
    EACH (finding, metrics->report->findings) {
        const struct share *share = share_of(finding, process);
        if (!share)
            continue;
        all[finding->kind]++;
        failing[finding->kind] += finding->failing;
        failures += finding->kind == KIND_OUT_OF_MEMORY ? (double)share->count : 0;
    }
    add(metrics, METRIC_failed_allocations, owner, failures);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *labels = with_label(&metrics->arena, owner, "kind", kind_names[kind]);
        add(metrics, METRIC_findings, labels, all[kind]);
        add(metrics, METRIC_failing_findings, labels, failing[kind]);
    }
}

static struct site site_of(struct arena *arena, const struct finding *finding,
                           const struct share *share, const char *owner)
{
    const char *labels = with_label(arena, owner, "site", site_text(arena, finding->trace.site));
    /* A finding's rate is that of all its processes, so it is divided as the memory is. */
    double part = finding->bytes ? (double)share->bytes / (double)finding->bytes
                                 : 1 / (double)finding->shares.count;
    return (struct site){
        .labels = with_label(arena, labels, "resource", resource_names[finding->resource]),
        .bytes = (double)share->bytes,
        .count = (double)share->count,
        .rate = finding->growth ? finding->growth->bytes_per_second * part : 0,
        .grows = finding->growth,
        .leaks = finding->failing && !kind_has(finding->kind, IS_NO_FAULT),
    };
}

static int by_site_labels(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return strcmp(a->labels, b->labels);
}

static int largest_site_first(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes) ?: COMPARE(b->count, a->count) ?: by_site_labels(a, b);
}

static int worst_site_first(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return COMPARE(b->leaks, a->leaks)   ?: COMPARE(b->rate, a->rate)
           ?: COMPARE(b->grows, a->grows) ?: largest_site_first(a, b);
}

static site_list gather_sites(struct metrics *metrics, size_t process, const char *owner)
{
    site_list sites = {0};
    EACH (finding, metrics->report->findings) {
        const struct share *share = share_of(finding, process);
        if (share && kind_has(finding->kind, HOLDS_MEMORY))
            *ARENA_PUSH(&metrics->arena, sites) = site_of(&metrics->arena, finding, share, owner);
    }
    SORT(sites, by_site_labels);
    size_t kept = 0;
    EACH (site, sites) {
        struct site *last = kept ? &sites.items[kept - 1] : NULL;
        if (!last || by_site_labels(last, site) != 0) {
            sites.items[kept++] = *site;
            continue;
        }
        last->bytes += site->bytes;
        last->count += site->count;
        last->rate += site->rate;
        last->grows |= site->grows;
        last->leaks |= site->leaks;
    }
    sites.count = kept;
    return sites;
}

static void add_sites(struct metrics *metrics, size_t process, const char *owner)
{
    site_list sites = gather_sites(metrics, process, owner);
    SORT(sites, largest_site_first);
    EACH (site, sites)
        site->is_chosen = site - sites.items < MOST_SITES;
    SORT(sites, worst_site_first);
    EACH (site, sites) {
        if (!site->is_chosen && !(site - sites.items < MOST_SITES && (site->grows || site->leaks)))
            continue;
        add(metrics, METRIC_site_live_bytes, site->labels, site->bytes);
        add(metrics, METRIC_site_live_objects, site->labels, site->count);
        add(metrics, METRIC_site_growth_bytes_per_second, site->labels, site->rate);
        add(metrics, METRIC_site_leaking, site->labels, site->leaks);
    }
}

static double count_gaps(const struct report *report, size_t processes_left_out)
{
    size_t gaps = processes_left_out;
    EACH (notice, report->notices)
        gaps += notice->kind == NOTICE_INCOMPLETE;
    return (double)gaps;
}

struct chosen_process {
    const struct process *process;
    const char *labels;
};

static int running_and_largest_first(const void *left, const void *right)
{
    const struct process *a = ((const struct chosen_process *)left)->process,
                         *b = ((const struct chosen_process *)right)->process;
    return COMPARE(b->ended == ENDED_RUNNING, a->ended == ENDED_RUNNING)
               ?: COMPARE(b->live_bytes, a->live_bytes) ?: COMPARE(b, a);
}

static void add_processes(struct metrics *metrics)
{
    const struct report *report = metrics->report;
    LIST(struct chosen_process) all = {0}, chosen = {0};
    EACH (process, report->processes)
        if (process->used_cuda)
            *ARENA_PUSH(&metrics->arena, all) =
                (struct chosen_process){process, process_labels(&metrics->arena, process)};
    SORT(all, running_and_largest_first);
    EACH (one, all) {
        /* A process that called exec has two recordings with one pid. */
        bool is_new = chosen.count < MOST_PROCESSES;
        EACH (other, chosen)
            is_new = is_new && strcmp(one->labels, other->labels) != 0;
        if (is_new)
            *ARENA_PUSH(&metrics->arena, chosen) = *one;
    }
    double gaps = count_gaps(report, all.count - MIN(all.count, MOST_PROCESSES));
    if (!chosen.count && gaps > 0)
        add(metrics, METRIC_gaps, "", gaps);
    EACH (one, chosen) {
        const struct process *process = one->process;
        size_t index = (size_t)(process - report->processes.items);
        uint64_t seconds = (process->began + process->duration) / NS_PER_SECOND;
        add(metrics, METRIC_running, one->labels, process->ended == ENDED_RUNNING);
        add(metrics, METRIC_report_timestamp_seconds, one->labels, (double)seconds);
        add(metrics, METRIC_gaps, one->labels, gaps);
        add_devices(metrics, process, one->labels);
        add_pools(metrics, process, one->labels);
        add_resources(metrics, index, one->labels);
        add_findings(metrics, index, one->labels);
        add_sites(metrics, index, one->labels);
    }
}

static int by_series(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return COMPARE(a->metric, b->metric) ?: strcmp(a->labels, b->labels);
}

void render_openmetrics(FILE *out, const struct report *report,
                        const struct render_settings *settings)
{
    (void)settings;
#define METRIC_ROW(name, help) {"cumemtrace_" #name, help},
    static const struct {
        const char *name, *help;
    } rows[] = {METRIC_TABLE(METRIC_ROW)};
    struct metrics metrics = {.report = report};
    add_processes(&metrics);
    SORT(metrics.samples, by_series);
    enum metric announced = METRIC_COUNT;
    EACH (sample, metrics.samples) {
        const char *name = rows[sample->metric].name;
        if (sample->metric != announced)
            fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n", name, rows[sample->metric].help, name);
        announced = sample->metric;
        /* A series may stand only once, so samples with equal labels are added up. */
        struct sample *next = sample + 1;
        if (next < metrics.samples.items + metrics.samples.count && by_series(sample, next) == 0)
            next->value += sample->value;
        else if (*sample->labels)
            fprintf(out, "%s{%s} %.15g\n", name, sample->labels, sample->value);
        else
            fprintf(out, "%s %.15g\n", name, sample->value);
    }
    fputs("# EOF\n", out);
    arena_free(&metrics.arena);
}
