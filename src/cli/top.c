/* cumemtrace top */
#include "cli/draft.h"
#include "cli/inputs.h"
#include "cli/message.h"
#include "cli/outlet.h"
#include "cli/screen.h"
#include "cli/top_view.h"
#include "common/units.h"

#include <stdlib.h>
#include <unistd.h>

#define SHORTEST_INTERVAL (NS_PER_SECOND / 10)

/* Returns how many processes there were. */
static size_t look(struct top_view *view, const struct options *options, FILE *out)
{
    struct arena arena = {0};
    struct inputs inputs = {.arena = &arena};
    struct report report = {0};
    struct error error;
    inputs_add_running(&inputs, (int)options->pid);
    if (inputs_analyse(&inputs, options, &report, &error))
        top_view_write(view, out, &report);
    else
        give_up(&error);
    size_t count = report.processes.count;
    arena_free(&report.arena);
    arena_free(&arena);
    return count;
}

static void watch(struct top_view *view, const struct options *options, struct screen *screen)
{
    size_t count;
    do {
        struct draft draft;
        view->rows = screen_rows();
        count = look(view, options, draft_begin(&draft));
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
    struct top_view view = {.color = wants_color(options, STDOUT_FILENO),
                            .verbose = options->verbose};
    struct screen screen;
    if (screen_open(&screen))
        watch(&view, options, &screen);
    else
        look(&view, options, stdout);
    arena_free(&view.arena);
    return 0;
}
