#include "render/wording/phrase.h"

#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *size_text(struct arena *arena, uint64_t bytes)
{
    return arena_strdup(arena, format_size(bytes).text);
}

const char *change_text(struct arena *arena, double bytes)
{
    double size = fabs(bytes);
    if (size == 0)
        return "0";
    return arena_printf(arena, "%c%s", bytes < 0 ? '-' : '+',
                        size < 1024 || !(size < 0x1p64)
                            ? arena_printf(arena, "%s B", number_text(arena, size))
                            : size_text(arena, (uint64_t)(size + 0.5)));
}

const char *number_text(struct arena *arena, double number)
{
    double size = fabs(number);
    if (size > 0 && size < 0.001) /* where %g would use an exponent */
        return arena_printf(arena, "%.*f", (int)ceil(-log10(size)), number);
    return arena_printf(arena, size < 100 ? "%.3g" : "%.0f", number);
}

const char *plural(struct arena *arena, const char *noun)
{
    const char *qualifier = strstr(noun, " of ") ?: strstr(noun, " at ");
    int length = (int)(qualifier ? (size_t)(qualifier - noun) : strlen(noun));
    int last = length ? (unsigned char)noun[length - 1] : 0;
    int before = length > 1 ? (unsigned char)noun[length - 2] : 'a';
    const char *ending = "s";
    if (!isalpha(last) || (last == 's' && before != 's'))
        ending = "";
    else if (last == 'y' && !strchr("aeiou", before))
        ending = "ies";
    else if (last == 's' || last == 'x' || (last == 'h' && strchr("cs", before)))
        ending = ends_with(noun, "epoch") ? "s" : "es";
    return arena_printf(arena, "%.*s%s%s", length - (*ending == 'i'), noun, ending, noun + length);
}

const char *counted(struct arena *arena, double count, const char *noun)
{
    const char *number = number_text(arena, count);
    return arena_printf(arena, "%s %s", number, strcmp(number, "1") ? plural(arena, noun) : noun);
}

const char *or_else(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

const char *joined(struct arena *arena, const char *first, const char *separator,
                   const char *second)
{
    if (!*first || !*second)
        return *first ? first : second;
    return arena_printf(arena, "%s%s%s", first, separator, second);
}

bool is_handle(enum resource resource)
{
    return resource_classes[resource] == CLASS_HANDLE;
}

const char *item_noun(enum resource resource)
{
    return is_handle(resource) ? resource_phrases[resource] : "block";
}

const char *amount_text(struct arena *arena, enum resource resource, uint64_t count, uint64_t bytes)
{
    const char *items = counted(arena, (double)count, item_noun(resource));
    if (is_handle(resource))
        return items;
    return arena_printf(arena, "%s of %s in %s", format_size(bytes).text,
                        resource_phrases[resource], items);
}

const char *device_text(struct arena *arena, int device)
{
    return device == NO_DEVICE ? "" : arena_printf(arena, " on GPU %d", device);
}

const char *place_text(struct arena *arena, const struct frame *frame)
{
    if (!frame)
        return "an unknown place";
    if (frame->file && frame->line)
        return arena_printf(arena, "%s:%u", base_name(frame->file), frame->line);
    if (frame->file)
        return base_name(frame->file);
    return arena_printf(arena, "%s%s0x%" PRIx64, or_else(frame->module, ""),
                        frame->module ? "+" : "", frame->offset);
}

const char *site_text(struct arena *arena, const struct frame *frame)
{
    return joined(arena, place_text(arena, frame), " in ",
                  frame ? or_else(frame->function, "") : "");
}

const char *frame_name(struct arena *arena, const struct frame *frame)
{
    return frame && frame->function ? frame->function : place_text(arena, frame);
}

const char *call_text(struct arena *arena, const struct trace *trace)
{
    if (same_text(trace->call, EARLIER_CALL))
        return EARLIER_CALL;
    return joined(arena, or_else(trace->call, ""), " at ", site_text(arena, trace->site));
}

bool same_place(const struct frame *a, const struct frame *b)
{
    if (!a || !b || a == b)
        return a == b;
    return a->line == b->line && same_text(a->file, b->file) &&
           same_text(a->function, b->function) &&
           (a->file || (a->offset == b->offset && same_text(a->module, b->module)));
}

size_t site_depth(const struct trace *trace)
{
    for (size_t i = 0; i < trace->stack.count; i++)
        if (same_place(trace->stack.items[i], trace->site))
            return i;
    return 0;
}

const char *callers_text(struct arena *arena, const struct trace *trace, size_t most)
{
    const char *callers = "";
    const struct frame *last = trace->site;
    for (size_t i = site_depth(trace); i < trace->stack.count && most; i++) {
        const struct frame *frame = trace->stack.items[i];
        if (!frame->mine || same_place(frame, last))
            continue;
        callers = joined(arena, callers, ", ",
                         frame->file ? place_text(arena, frame) : frame_name(arena, frame));
        last = frame;
        most--;
    }
    return *callers ? arena_printf(arena, ", from %s", callers) : "";
}

const char *process_name(struct arena *arena, const struct process *process)
{
    return process->rank >= 0 ? arena_printf(arena, "rank %d", process->rank)
                              : arena_printf(arena, "pid %d", process->pid);
}

const char *sparkline(struct arena *arena, const uint64_t *values, size_t count, size_t width)
{
    static const char bars[][sizeof "▁"] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t highest_bar = COUNT_OF(bars) - 1;
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, values[i]);
        high = MAX(high, values[i]);
    }
    width = MIN(width, count);
    char *line = arena_alloc(arena, width + 1, sizeof bars[0]), *end = line;
    for (size_t i = 0; i < width; i++) {
        uint64_t value = values[width > 1 ? i * (count - 1) / (width - 1) : count - 1];
        double height = high > low ? (double)(value - low) / (double)(high - low) : 0;
        end = stpcpy(end, bars[lround(height * (double)highest_bar)]);
    }
    return line;
}
