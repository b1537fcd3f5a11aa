/* Stages a traced process by calling the ledger, and analyses its recording.
 *
 * A stack is written innermost frame first, with spaces between: "libcudart.so.13 app:10" is the
 * module /nowhere/libcudart.so.13, then /nowhere/app at offset 10. "train.py:7" is a line of
 * Python. None of the files exists, so frames are told apart by module and offset. */
#ifndef STAGED_RUN_H
#define STAGED_RUN_H

#include "analysis/analysis.h"
#include "ledger/ledger.h"
#include "recording/writer.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct stage {
    struct options options;
    struct report report;
    struct analysis *analysis;
    struct writer writer;
    struct ledger *ledger;
    uint64_t time;
    int processes;
    /* Of the next blocks. */
    enum resource resource;
    int device;
    uint16_t flags;
    uint32_t pool;
};

/* For cmocka. The stage comes with its first process begun. */
int stage_open(void **state);
int stage_close(void **state);
#define STAGED_TEST(test) cmocka_unit_test_setup_teardown(test, stage_open, stage_close)

void stage_option(struct stage *stage, enum option_id id, const char *text);
struct call_facts stage_call(struct stage *stage, const char *name, const char *stack);
void stage_alloc(struct stage *stage, const char *stack, uint64_t address, uint64_t size);
void stage_free(struct stage *stage, const char *stack, uint64_t address,
                enum free_outcome outcome);
void stage_reset(struct stage *stage, const char *stack);

/* Analyses the process as one in this state, and begins the next. */
void stage_next_process(struct stage *stage, enum process_state state);
/* The same, and completes the report. */
const struct report *stage_report(struct stage *stage, enum process_state state);

size_t count_findings(const struct report *report, enum kind kind);
/* Fails unless there is exactly one. */
const struct finding *only_finding(const struct report *report, enum kind kind);
const struct notice *notice_with(const struct report *report, const char *words);
bool has_note(const struct finding *finding, const char *words);

#endif
