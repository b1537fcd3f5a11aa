/* cumemtrace top */
#include "cli/commands/top_counters.h"
#include "cli/io/inputs.h"
#include "cli/io/output.h"
#include "cli/os/draft.h"
#include "cli/os/message.h"
#include "cli/os/screen.h"
#include "common/clock.h"
#include "common/units.h"

#include <stdlib.h>
#include <unistd.h>

#define SHORTEST_INTERVAL (NS_PER_SECOND / 10)

/* Between analyses, a refresh reads only the counters. */
enum {
    REFRESHES_PER_ANALYSIS = 30,
    REFRESHES_PER_SEARCH = 5, /* for new processes and stacks, which call for an analysis */
    CHEAP_SHARE = 200 /* An analysis that takes this part of the interval is made each time. */
};

struct top {
    const struct options *options;
    struct top_view view;
    struct top_counters counters;
    struct report report;
    size_t input_count;
    unsigned refreshes; /* since the analysis */
    bool is_cheap;
};

static void analyse(struct top *top, struct inputs *inputs)
{
    uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct error error;
    arena_free(&top->report.arena);
    arena_free(&top->counters.arena);
    top->report = (struct report){0};
    top->counters = (struct top_counters){0};
    inputs->observer = top_counters_observe;
    inputs->observer_argument = &top->counters;
    if (!inputs_analyse(inputs, top->options, &top->report, &error))
        give_up(&error);
    top_counters_connect(&top->counters, &top->view, &top->report);
    top->input_count = inputs->list.count;
    top->refreshes = 0;
    top->is_cheap =
        clock_ns(CLOCK_THREAD_CPUTIME_ID) - start < top->options->interval / CHEAP_SHARE;
}

/* Returns how many processes there were. */
static size_t look(struct top *top, FILE *out)
{
    bool is_due = !top->report.processes.count || top->is_cheap ||
                  ++top->refreshes >= REFRESHES_PER_ANALYSIS ||
                  !top_counters_refresh(&top->counters, &top->report);
    if (is_due || top->refreshes % REFRESHES_PER_SEARCH == 0) {
        struct arena arena = {0};
        struct inputs inputs = {.arena = &arena};
        inputs_add_running(&inputs, (int)top->options->pid);
        if (is_due || top->counters.has_new_stacks || inputs.list.count != top->input_count)
            analyse(top, &inputs);
        arena_free(&arena);
    }
    top_view_write(&top->view, out);
    return top->report.processes.count;
}

static void watch(struct top *top, struct screen *screen)
{
    const struct options *options = top->options;
    size_t count;
    do {
        struct draft draft;
        top->view.rows = screen_rows();
        count = look(top, draft_begin(&draft));
        draft_end(&draft);
        screen_draw(draft.bytes.data);
        free(draft.bytes.data);
    } while ((count || !options->pid) &&
             screen_wait(screen, MAX(options->interval, SHORTEST_INTERVAL)));
    screen_close(screen);
    if (!count && options->pid)
        say("process %d has ended; 'cumemtrace report --pid %d' gives its report",
            (int)options->pid, (int)options->pid);
}

int top_main(struct invocation *invocation)
{
    const struct options *options = &invocation->options;
    if (invocation->operands.count)
        return refuse("top takes no operand; name a process with --pid PID");
    struct inputs inputs = {.arena = &invocation->arena};
    struct error error;
    if (!check_color(options->color, &error) ||
        (options->source[OPT_pid] != FROM_DEFAULT &&
         !inputs_add_requested(&inputs, &invocation->operands, options, &error)))
        return give_up(&error);
    struct top top = {
        .options = options,
        .view = {.color = wants_color(options, STDOUT_FILENO), .verbose = options->verbose}};
    struct screen screen;
    if (screen_open(&screen))
        watch(&top, &screen);
    else
        look(&top, stdout);
    top_view_close(&top.view);
    arena_free(&top.counters.arena);
    arena_free(&top.report.arena);
    return 0;
}
