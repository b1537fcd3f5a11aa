#include "rig.h"

#include "analysis/analysis.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    MILLISECOND = 1000000
};

struct rig *rig_open(void)
{
    struct rig *rig = calloc(1, sizeof *rig);
    assert_non_null(rig);
    assert_true(writer_open(&rig->writer, -1, ""));
    assert_true(options_init(&rig->options));
    rig->writer.header->flags |= REC_USED_CUDA;
    rig->ledger = ledger_open(&rig->writer);
    assert_non_null(rig->ledger);
    rig->caller = 9000;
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
    return (struct block_key){address, rig->pool ? RESOURCE_POOL_BLOCK : RESOURCE_DEVICE,
                              rig->pool};
}

uint64_t rig_alloc(struct rig *rig, uint32_t line, uint64_t size)
{
    uint64_t frames[] = {ledger_python_line(rig->ledger, "/project/loop.py", "work", line),
                         ledger_python_line(rig->ledger, "/project/loop.py", "main", rig->caller)};
    struct call_facts call = {
        .name = "cuMemAlloc_v2",
        .where.python = ledger_stack(rig->ledger, frames, COUNT_OF(frames), STACK_PYTHON),
        .time = rig->time += MILLISECOND,
    };
    uint64_t address = ++rig->addresses << 32;
    ledger_alloc(rig->ledger, &call,
                 &(struct new_block){.key = key_of(rig, address), .size = size});
    return address;
}

void rig_free(struct rig *rig, uint64_t address)
{
    struct pending_free pending = {.call = {.name = "cuMemFree_v2", .time = rig->time},
                                   .key = key_of(rig, address)};
    ledger_free(rig->ledger, &pending);
    assert_true(pending.booked);
}

void rig_temporary(struct rig *rig, uint32_t line, uint64_t size)
{
    rig_free(rig, rig_alloc(rig, line, size));
}

void rig_mark(struct rig *rig, const char *label)
{
    ledger_mark(rig->ledger, label, rig->time += MILLISECOND);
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

const struct finding *rig_finding(const struct rig *rig, uint32_t line)
{
    EACH (finding, rig->report.findings)
        if (finding->trace.site->line == line)
            return finding;
    return NULL;
}

struct series_rate rig_rate(const struct rig *rig, uint32_t line)
{
    struct series_rate sum = {0};
    EACH (finding, rig->report.findings) {
        const struct growth *growth = finding->growth;
        if (finding->trace.site->line == line && growth && growth->conclusive)
            sum = (struct series_rate){growth->unit, sum.count + growth->count,
                                       sum.bytes + growth->bytes};
    }
    return sum;
}
