#include "rig.h"

#include "analysis/analysis.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MILLISECOND = 1000000
};

bool rig_python_is_exiting;

static bool is_exiting(void)
{
    return rig_python_is_exiting;
}

struct rig *rig_open(void)
{
    struct rig *rig = calloc(1, sizeof *rig);
    assert_non_null(rig);
    assert_true(writer_open(&rig->writer, -1, ""));
    assert_true(options_init(&rig->options));
    rig->writer.header->flags |= REC_USED_CUDA;
    rig->ledger = ledger_open(&rig->writer);
    assert_non_null(rig->ledger);
    rig->call = "cuMemAlloc_v2";
    rig->caller = 9000;
    rig->function = "work";
    rig->file = "/project/loop.py";
    rig->library_file = "/venv/site-packages/torch/module.py";
    rig_python_is_exiting = false;
    ledger_watch_python_exit(rig->ledger, is_exiting);
    return rig;
}

const char *rig_write(const char *name, const char *text, char *path)
{
    FILE *file = fopen(name, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return realpath(name, path);
}

struct rig *rig_open_with_source(const char *source)
{
    static char path[PATH_MAX];
    struct rig *rig = rig_open();
    rig->writer.header->began = INT64_MAX; /* The script is older than the run. */
    rig->file = rig_write("script.py", source, path);
    return rig;
}

void rig_close(struct rig *rig)
{
    arena_free(&rig->report.arena);
    options_free(&rig->options);
    ledger_close(rig->ledger);
    writer_close(&rig->writer);
    free(rig);
}

void rig_option(struct rig *rig, enum option_id id, const char *text)
{
    assert_true(options_set(&rig->options, id, text, FROM_FLAG, &rig->error));
}

static struct block_key key_of(const struct rig *rig, uint64_t address)
{
    return (struct block_key){address, rig->pool ? RESOURCE_POOL_BLOCK : rig->resource, rig->pool};
}

__attribute__((noinline)) uintptr_t rig_here(void)
{
    __asm__ volatile(""); /* or two calls may be made one */
    return (uintptr_t)__builtin_return_address(0);
}

static uint64_t own_frame(struct rig *rig, const char *name, uintptr_t address)
{
    char path[PATH_MAX], binary[PATH_MAX];
    struct stat status;
    assert_true(realpath("/proc/self/exe", binary) && getcwd(path, sizeof path - NAME_MAX - 1));
    snprintf(path + strlen(path), NAME_MAX + 1, "/%s", name);
    unlink(path);
    assert_int_equal(symlink(binary, path), 0);
    assert_int_equal(stat(path, &status), 0);
    const struct rec_module identity = {
        .file_size = (uint64_t)status.st_size,
        .file_time =
            (uint64_t)(status.st_mtim.tv_sec * 1000 * MILLISECOND + status.st_mtim.tv_nsec),
    };
    rig->writer.header->began = INT64_MAX;
    return REC_FRAME(ledger_module(rig->ledger, path, &identity), address - _r_debug.r_map->l_addr);
}

void rig_native(struct rig *rig, const char *stack, ...)
{
    uint64_t frames[8];
    uint32_t depth = 0;
    va_list addresses;
    va_start(addresses, stack);
    for (char *rest = strdupa(stack), *word; (word = strsep(&rest, " "));) {
        const char *name = strsep(&word, ":@");
        frames[depth++] = *word
                              ? REC_FRAME(ledger_module(rig->ledger, name, &(struct rec_module){0}),
                                          strtoul(word, NULL, 10))
                              : own_frame(rig, name, va_arg(addresses, uintptr_t));
    }
    va_end(addresses);
    rig->native = ledger_stack(rig->ledger, frames, depth, 0);
}

static uint32_t python_stack(struct rig *rig, uint32_t line)
{
    const char *torch = rig->library_file;
    uint64_t frames[4];
    uint32_t depth = 0;
    if (rig->library)
        frames[depth++] = ledger_python_line(rig->ledger, torch, rig->library, rig->library_line);
    frames[depth++] = ledger_python_line(rig->ledger, rig->file, rig->function, line);
    if (rig->framework)
        frames[depth++] = ledger_python_line(rig->ledger, torch, rig->framework, 2);
    if (rig->caller)
        frames[depth++] = ledger_python_line(rig->ledger, rig->file, "main", rig->caller);
    uint32_t flags = STACK_PYTHON | (rig->in_backward ? STACK_BORROWED : 0);
    return ledger_stack(rig->ledger, frames, depth, flags);
}

static struct call_facts call_at(struct rig *rig, uint32_t line)
{
    return (struct call_facts){
        .name = rig->call,
        .where = {.native = rig->native, .python = rig->file ? python_stack(rig, line) : 0},
        .time = rig->time += MILLISECOND,
    };
}

uint64_t rig_alloc(struct rig *rig, uint32_t line, uint64_t size)
{
    struct call_facts call = call_at(rig, line);
    uint64_t address = ++rig->addresses << 32;
    ledger_alloc(
        rig->ledger, &call,
        &(struct new_block){
            .key = key_of(rig, address), .size = size, .device = rig->device, .flags = rig->flags});
    return address;
}

void rig_free(struct rig *rig, uint64_t address)
{
    struct pending_free pending = {.call = {.name = "cuMemFree_v2", .time = rig->time},
                                   .key = key_of(rig, address)};
    ledger_free(rig->ledger, &pending);
    assert_true(pending.booked);
}

uint64_t rig_alloc_with_segment(struct rig *rig, uint32_t line, uint64_t size)
{
    uint32_t pool = rig->pool;
    rig->pool = 0;
    rig_alloc(rig, line, 100 * size);
    rig->pool = pool;
    rig->addresses--;
    return rig_alloc(rig, line, size);
}

void rig_fail(struct rig *rig, uint32_t line, const struct failed_alloc *failure)
{
    struct call_facts call = call_at(rig, line);
    ledger_failure(rig->ledger, &call, failure);
}

void rig_run_out(struct rig *rig, uint32_t line)
{
    rig_fail(rig, line, &(struct failed_alloc){.request.size = 4096});
}

void rig_temporary(struct rig *rig, uint32_t line, uint64_t size)
{
    rig_free(rig, rig_alloc(rig, line, size));
}

void rig_mark(struct rig *rig, const char *label)
{
    ledger_mark(rig->ledger, label, rig->time += MILLISECOND);
}

static uint32_t latest_account(const struct rig *rig)
{
    uint64_t serial = ledger_totals(rig->ledger).allocations;
    uint32_t index = 1;
    while (((struct rec_account *)writer_at(&rig->writer, TABLE_ACCOUNTS, index))->last_serial !=
           serial)
        index++;
    return index;
}

void rig_hold(struct rig *rig, const char *text, struct rec_path path, uint64_t count)
{
    struct rec_holding holding = {
        .account = latest_account(rig), .walk = rig->walk, .count = count};
    const struct rec_account *account = writer_at(&rig->writer, TABLE_ACCOUNTS, holding.account);
    path.text = writer_text(&rig->writer, text);
    path.first_count = path.most_count = count;
    path.most_bytes = holding.bytes = count * account->history.largest_size;
    holding.path = writer_append(&rig->writer, TABLE_PATHS, &path);
    writer_append(&rig->writer, TABLE_HOLDINGS, &holding);
}

void rig_label(struct rig *rig, const char *const *layers)
{
    struct rec_label label = {.account = latest_account(rig), .kind = MEMORY_PARAMETERS};
    for (; *layers; layers++) {
        struct rec_layer layer = {.parent = label.layer,
                                  .name = writer_text(&rig->writer, *layers)};
        label.layer = writer_append(&rig->writer, TABLE_LAYERS, &layer);
    }
    writer_append(&rig->writer, TABLE_LABELS, &label);
}

void rig_read(struct rig *rig, struct recording *recording)
{
    struct rec_header *copy = writer_copy(&rig->writer);
    assert_non_null(copy);
    copy->ended_at = rig->time;
    if (rig->has_ended)
        copy->ending = END_EXIT;
    else
        copy->flags |= REC_DUMP;
    assert_true(recording_parse(recording, "loop.cmt", copy, copy->size, &rig->error));
    munmap(copy, copy->size);
}

bool rig_analyse(struct rig *rig, const struct recording *recording)
{
    arena_free(&rig->report.arena);
    rig->report = (struct report){0};
    struct analysis *analysis = analysis_begin(&rig->report, &rig->options);
    bool added = analysis_add(analysis, recording, &rig->error);
    analysis_end(analysis);
    return added;
}

bool rig_report(struct rig *rig)
{
    struct recording recording;
    rig_read(rig, &recording);
    bool added = rig_analyse(rig, &recording);
    recording_close(&recording);
    return added;
}

static bool is_at(const struct finding *finding, uint32_t line)
{
    return finding->trace.site && finding->trace.site->line == line;
}

const struct finding *rig_finding(const struct rig *rig, uint32_t line)
{
    EACH (finding, rig->report.findings)
        if (is_at(finding, line))
            return finding;
    return NULL;
}

struct series_rate rig_rate(const struct rig *rig, uint32_t line)
{
    struct series_rate sum = {0};
    EACH (finding, rig->report.findings) {
        const struct growth *growth = finding->growth;
        if (is_at(finding, line) && growth && growth->conclusive)
            sum = (struct series_rate){growth->unit, sum.count + growth->count,
                                       sum.bytes + growth->bytes};
    }
    return sum;
}

enum growth_outcome rig_outcome(struct rig *rig, uint32_t line)
{
    assert_true(rig_report(rig));
    enum growth_outcome worst = GROWTH_NONE;
    EACH (finding, rig->report.findings)
        if (finding->growth && is_at(finding, line) && (!worst || finding->growth->outcome < worst))
            worst = finding->growth->outcome;
    return worst;
}
