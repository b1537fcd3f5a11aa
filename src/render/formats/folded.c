/* Folded stacks of live bytes, for flamegraph.pl, speedscope and the like. */
#include "render/formats.h"

#include "render/escape.h"
#include "render/formats/profile.h"
#include "render/wording/summary.h"

#include <inttypes.h>

static void write_name(FILE *out, struct arena *arena, const char *name, char separator)
{
    static const char *const comma[] = {","};
    write_replacing(out, printable(arena, name), ";", comma);
    fputc(separator, out);
}

static const char *name_of(struct arena *arena, const struct frame *frame)
{
    if (!frame->function || !frame->file)
        return frame_name(arena, frame);
    return arena_printf(arena, "%s (%s)", frame->function, place_text(arena, frame));
}

void render_folded(FILE *out, const struct report *report, const struct render_settings *settings)
{
    bool several = cuda_process_count(report) > 1;
    EACH (usage, report->usage) {
        if (!is_profiled(usage) || !usage->live_bytes)
            continue;
        struct arena arena = {0};
        const struct trace *trace = &usage->trace;
        if (several)
            write_name(out, &arena, process_name(&arena, &report->processes.items[usage->process]),
                       ';');
        for (size_t i = trace->stack.count, last = innermost_profiled(trace, settings); i > last;
             i--)
            write_name(out, &arena, name_of(&arena, trace->stack.items[i - 1]), ';');
        write_name(out, &arena, or_else(trace->call, resource_names[usage->resource]), ' ');
        fprintf(out, "%" PRIu64 "\n", usage->live_bytes);
        arena_free(&arena);
    }
}
