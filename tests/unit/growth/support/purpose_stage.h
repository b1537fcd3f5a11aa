/* An accounting that is put together by hand around one source file, in any language. */
#ifndef PURPOSE_STAGE_H
#define PURPOSE_STAGE_H

#include "analysis/accounting.h"
#include "rig.h"

extern struct stage {
    struct accounting accounting;
    struct recording recording;
    struct report report;
    struct options options;
    const char *file, *marks;
} stage;

#define PYTHON "script.py"
#define NATIVE "program.cu"

/* Adds a zeroed record to a table of the recording, and gives its address. */
#define STAGE_ADD(table) ARENA_PUSH(&stage.report.arena, stage.recording.table)
#define STAGE_LAST(table) ((uint32_t)stage.recording.table.count - 1)

/* An array as a list, for EACH. */
#define ALL(rows) ((LIST(__typeof__(*rows))){rows, COUNT_OF(rows)})

/* Replaces the stage. A '@' or a '$' in the source marks its line, and is left out of the file. */
void stage_open(const char *name, const char *source);
/* The teardown of a group of tests. */
int stage_close(void **state);

/* The stack of a cudaMalloc, of the lines with this mark. The first is the innermost and the site.
 * The names of their functions are set apart by blanks, and any others are called `main`. */
struct trace *stage_trace(char mark, const char *functions);
/* One of the frames of such a trace, for a test to alter. */
struct frame *stage_frame(const struct trace *trace, size_t index);
/* Makes the frame a library's. */
void stage_disown(const struct trace *trace, size_t index);

/* It is a script's if the source is. Both it and its record stay in place. */
struct account *stage_account(const struct trace *trace, struct rec_account record);
uint32_t stage_text(const char *text);
struct rec_path *stage_path(const char *text);

/* Fails with the name of the row. */
void assert_row(const char *what, uint64_t found, uint64_t expected);

#endif
