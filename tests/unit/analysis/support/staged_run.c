#include "staged_run.h"

#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CONTEXT = 1,
    MOST_FRAMES = 16
};

static void begin_process(struct stage *stage)
{
    assert_true(writer_open(&stage->writer, -1, ""));
    assert_non_null(stage->ledger = ledger_open(&stage->writer));
    stage->writer.header->flags |= REC_USED_CUDA;
    stage->writer.header->rank = stage->processes;
    stage->writer.header->pid = 100 + stage->processes++;
}

static void end_process(struct stage *stage)
{
    ledger_close(stage->ledger);
    writer_close(&stage->writer);
}

int stage_open(void **state)
{
    struct stage *stage = *state = calloc(1, sizeof *stage);
    assert_true(options_init(&stage->options));
    begin_process(stage);
    return 0;
}

int stage_close(void **state)
{
    struct stage *stage = *state;
    end_process(stage);
    options_free(&stage->options);
    arena_free(&stage->report.arena);
    free(stage);
    return 0;
}

void stage_option(struct stage *stage, enum option_id id, const char *text)
{
    struct error error;
    assert_true(options_set(&stage->options, id, text, FROM_FLAG, &error));
}

struct call_facts stage_call(struct stage *stage, const char *name, const char *stack)
{
    uint64_t native[MOST_FRAMES], python[MOST_FRAMES];
    uint32_t natives = 0, pythons = 0;
    char *rest = strdupa(stack), path[256];
    for (char *number; (number = strsep(&rest, " "));) {
        const char *file = strsep(&number, ":");
        uint32_t at = number ? (uint32_t)strtoul(number, NULL, 10) : 1;
        snprintf(path, sizeof path, "/nowhere/%s", file);
        if (ends_with(file, ".py"))
            python[pythons++] = ledger_python_line(stage->ledger, path, "step", at);
        else
            native[natives++] =
                REC_FRAME(ledger_module(stage->ledger, path, &(struct rec_module){0}), at);
    }
    struct rec_where where = {ledger_stack(stage->ledger, native, natives, 0), 0};
    if (pythons) {
        where.python = ledger_stack(stage->ledger, python, pythons, STACK_PYTHON);
        stage->writer.header->flags |= REC_PYTHON;
    }
    return (struct call_facts){name, where, ++stage->time, 1};
}

static struct block_key key_at(const struct stage *stage, uint64_t address)
{
    return (struct block_key){address, stage->pool ? RESOURCE_POOL_BLOCK : stage->resource,
                              stage->pool};
}

void stage_alloc(struct stage *stage, const char *stack, uint64_t address, uint64_t size)
{
    struct call_facts call = stage_call(stage, "cuMemAlloc_v2", stack);
    ledger_alloc(stage->ledger, &call,
                 &(struct new_block){key_at(stage, address), size, CONTEXT, stage->device,
                                     .flags = stage->flags});
}

void stage_free(struct stage *stage, const char *stack, uint64_t address, enum free_outcome outcome)
{
    struct pending_free pending = {.call = stage_call(stage, "cuMemFree_v2", stack),
                                   .key = key_at(stage, address)};
    ledger_free(stage->ledger, &pending);
    if (!pending.booked || outcome != FREE_DONE)
        ledger_settle(stage->ledger, &pending, outcome, outcome == FREE_REFUSED ? 800 : 1, 0);
}

void stage_reset(struct stage *stage, const char *stack)
{
    struct call_facts call = stage_call(stage, "cuDevicePrimaryCtxReset_v2", stack);
    ledger_end_context(stage->ledger, &call, CONTEXT, ledger_serial(stage->ledger),
                       CAUSE_DEVICE_RESET);
}

void stage_next_process(struct stage *stage, enum process_state state)
{
    struct recording recording;
    struct error error;
    struct rec_header *copy = writer_copy(&stage->writer);
    assert_true(recording_parse(&recording, "staged.cmt", copy, copy->size, &error));
    munmap(copy, copy->size);
    recording.state = state;
    if (!stage->analysis)
        stage->analysis = analysis_begin(&stage->report, &stage->options);
    assert_true(analysis_add(stage->analysis, &recording, &error));
    recording_close(&recording);
    end_process(stage);
    begin_process(stage);
}

const struct report *stage_report(struct stage *stage, enum process_state state)
{
    stage_next_process(stage, state);
    analysis_end(stage->analysis);
    return &stage->report;
}

size_t count_findings(const struct report *report, enum kind kind)
{
    size_t count = 0;
    EACH (finding, report->findings)
        count += finding->kind == kind;
    return count;
}

const struct finding *only_finding(const struct report *report, enum kind kind)
{
    assert_int_equal(count_findings(report, kind), 1);
    const struct finding *finding = report->findings.items;
    while (finding->kind != kind)
        finding++;
    return finding;
}

const struct notice *notice_with(const struct report *report, const char *words)
{
    EACH (notice, report->notices)
        if (strstr(notice->message, words))
            return notice;
    return NULL;
}

bool has_note(const struct finding *finding, const char *words)
{
    EACH (note, finding->notes)
        if (strstr(*note, words))
            return true;
    return false;
}
