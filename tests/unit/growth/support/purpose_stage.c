#include "purpose_stage.h"

#include "analysis/purpose/nesting.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_ACCOUNTS = 8
};

struct stage stage;

int stage_close(void **state __attribute__((unused)))
{
    if (stage.accounting.resolver) {
        resolver_close(stage.accounting.resolver);
        options_free(&stage.options);
    }
    map_free(&stage.accounting.nestings);
    map_free(&stage.accounting.scripts);
    arena_free(&stage.accounting.scratch);
    arena_free(&stage.report.arena);
    stage = (struct stage){0};
    return 0;
}

static void add_empty_records(void)
{
    struct arena *arena = &stage.report.arena;
    /* A read just beyond the accounts finds one with no trace. */
    struct account *accounts = arena_alloc(arena, MOST_ACCOUNTS + 1, sizeof *accounts);
    stage.accounting.accounts.items = accounts;
    stage.accounting.accounts.count = 1;
    stage_text("");
    STAGE_ADD(series);
    STAGE_ADD(paths);
    STAGE_ADD(holdings);
    STAGE_ADD(labels);
    STAGE_ADD(layers);
    STAGE_ADD(stacks);
    STAGE_ADD(stacks)->flags = STACK_PYTHON;
}

void stage_open(const char *name, const char *source)
{
    stage_close(NULL);
    struct arena *arena = &stage.report.arena;
    char *text = arena_strdup(arena, source), *end = text;
    for (const char *at = stage.marks = arena_strdup(arena, source); *at; at++)
        if (!strchr("@$", *at))
            *end++ = *at;
    *end = '\0';
    stage.file = rig_write(name, text, arena_alloc(arena, PATH_MAX, 1));
    assert_true(options_init(&stage.options));
    stage.recording.header.began = INT64_MAX; /* The file is older than the run. */
    stage.recording.state = STATE_EXITED;
    stage.accounting = (struct accounting){
        .recording = &stage.recording,
        .resolver = resolver_open(&stage.report, &stage.options),
    };
    add_empty_records();
    resolver_use(stage.accounting.resolver, &stage.recording);
}

static const struct frame *frame_at(uint32_t line, const char *function)
{
    struct arena *arena = &stage.report.arena;
    struct frame *frame = &ARENA_NEW(arena, struct resolved_frame)->frame;
    *frame = (struct frame){.function = function,
                            .file = stage.file,
                            .line = line,
                            .python = ends_with(stage.file, ".py"),
                            .mine = true};
    const char *text = line_of(&stage.accounting, frame, line);
    /* A read before the start of the text finds a letter. */
    frame->source = text ? arena_printf(arena, "x%s", text + indent_of(text)) + 1 : NULL;
    return frame;
}

struct trace *stage_trace(char mark, const char *functions)
{
    struct arena *arena = &stage.report.arena;
    struct trace *trace = ARENA_NEW(arena, struct trace);
    char *names = arena_strdup(arena, functions);
    uint32_t line = 1;
    for (const char *at = stage.marks; *at; line += *at++ == '\n')
        if (*at == mark)
            *ARENA_PUSH(arena, trace->stack) = frame_at(line, strsep(&names, " ") ?: "main");
    trace->call = "cudaMalloc";
    trace->site = trace->stack.count ? trace->stack.items[0] : NULL;
    return trace;
}

struct frame *stage_frame(const struct trace *trace, size_t index)
{
    assert_true(index < trace->stack.count);
    return (struct frame *)trace->stack.items[index];
}

void stage_disown(const struct trace *trace, size_t index)
{
    stage_frame(trace, index)->mine = false;
    stage_frame(trace, index)->source = NULL;
}

struct account *stage_account(const struct trace *trace, struct rec_account record)
{
    assert_true(stage.accounting.accounts.count < MOST_ACCOUNTS);
    struct rec_account *copy = ARENA_NEW(&stage.report.arena, struct rec_account);
    *copy = record;
    copy->where.python = record.where.python ?: ends_with(stage.file, ".py");
    struct account *account = &stage.accounting.accounts.items[stage.accounting.accounts.count++];
    *account = (struct account){.record = copy, .trace = trace};
    return account;
}

uint32_t stage_text(const char *text)
{
    uint32_t offset = (uint32_t)stage.recording.text.count;
    do
        *STAGE_ADD(text) = *text;
    while (*text++);
    return offset;
}

struct rec_path *stage_path(const char *text)
{
    struct rec_path *path = STAGE_ADD(paths);
    path->text = stage_text(text);
    return path;
}

void assert_row(const char *what, uint64_t found, uint64_t expected)
{
    if (found != expected)
        fail_msg("%s: %" PRIu64 ", not %" PRIu64, what, found, expected);
}
