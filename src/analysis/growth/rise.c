#include "analysis/growth/rise.h"

#include <math.h>

enum {
    RESIZING_STEPS = 6, /* of one buffer, on a straight line */
    REGULAR_STEPS = 8,  /* on a straight line, anywhere in the run */
    RANDOM_STEPS = 16,
};

/* One of the two measures of some levels, from the point `first` up to the point before `length`.
 * The floor at a point is the least value from there on. */
struct line {
    const double *at;
    size_t first, length;
    double end, window;
    bool is_bytes;
    double most_steps; /* of a line of bytes */
    double raw[LEVEL_POINTS], floor[LEVEL_POINTS];
    double noise; /* the farthest that it ever fell */
};

/* The points after some pass to which a line's floor rose. */
struct climb {
    struct points to;
    double from, steps;
    double early, late; /* what the floor gains in the first and in the second half */
};

void levels_append(struct levels *levels, double at, struct rec_amount low)
{
    if (levels->length == LEVEL_POINTS) /* Their number comes from a file. */
        return;
    levels->at[levels->length] = at;
    levels->low[levels->length++] = low;
}

void levels_add(struct levels *sum, const struct levels *part)
{
    for (size_t i = 0, next = 0; i < sum->length; i++) {
        while (next < part->length && part->at[next] <= sum->at[i])
            next++;
        if (next > 0) {
            sum->low[i].count += part->low[next - 1].count;
            sum->low[i].bytes += part->low[next - 1].bytes;
        }
    }
    sum->enlargements = MAX(sum->enlargements, part->enlargements);
}

void levels_draw(const struct levels *levels, struct growth *growth, struct arena *arena)
{
    struct levels even = {0};
    double first = levels->at[0], passes = levels->end - first;
    size_t count = (size_t)MIN(MAX(passes, 1), REC_WINDOWS - 1);
    for (size_t i = 0; i <= count; i++)
        levels_append(&even, first + passes * (double)i / (double)count, (struct rec_amount){0});
    levels_add(&even, levels);
    for (size_t i = 0; i < even.length; i++)
        *ARENA_PUSH(arena, growth->floor) = even.low[i].bytes ?: even.low[i].count;
}

static void find_floor(struct line *line)
{
    line->noise = 0;
    for (size_t i = line->length; i-- > line->first;) {
        line->floor[i] =
            i + 1 < line->length ? MIN(line->raw[i], line->floor[i + 1]) : line->raw[i];
        line->noise = MAX(line->noise, line->raw[i] - line->floor[i]);
    }
}

static struct line line_of(const struct levels *levels, bool bytes)
{
    struct line line = {.at = levels->at,
                        .length = levels->length,
                        .end = levels->end,
                        .window = levels->window,
                        .is_bytes = bytes,
                        .most_steps = levels->enlargements};
    for (size_t i = 0; i < line.length; i++)
        line.raw[i] = (double)(bytes ? levels->low[i].bytes : levels->low[i].count);
    find_floor(&line);
    return line;
}

static void end_at(struct line *line, size_t point)
{
    line->length = point + 1;
    line->end = line->at[point];
    find_floor(line);
}

/* A fall in the last tenth of the run is the program cleaning up, and undoes no growth. */
static void cut_clean_up(struct line *line)
{
    size_t top = line->first;
    for (size_t i = top; i < line->length; i++)
        top = line->raw[i] >= line->raw[top] ? i : top;
    if (top + 1 < line->length && line->end - line->at[top] <= line->end / 10 + 2 * line->window)
        end_at(line, top);
}

/* What follows the last fall may be one more tooth of a sawtooth, which has yet to fall. If it is
 * far longer than any tooth, it is a rise of its own, and the teeth do not count against it. */
static void cut_teeth(struct line *line)
{
    size_t trough = line->first;
    double tooth = 0;
    for (size_t i = trough + 1; i < line->length; i++) {
        if (line->raw[i] < line->raw[i - 1]) {
            tooth = MAX(tooth, line->at[i] - line->at[trough]);
            trough = i;
        }
    }
    if (line->end - line->at[trough] > 2 * tooth) {
        line->first = trough;
        find_floor(line);
    } else if (line->raw[line->length - 1] - line->raw[trough] <= 2 * line->noise) {
        end_at(line, trough);
    }
}

static double floor_at(const struct line *line, double pass)
{
    size_t i = line->first;
    while (i + 1 < line->length && line->at[i + 1] <= pass)
        i++;
    if (i + 1 == line->length)
        return line->floor[i];
    return line->floor[i] + (line->floor[i + 1] - line->floor[i]) * (pass - line->at[i]) /
                                (line->at[i + 1] - line->at[i]);
}

static struct climb climb_after(const struct line *line, double part)
{
    double start = line->at[line->first];
    struct climb climb = {.from = start + part * (line->end - start)};
    for (size_t i = line->first + 1; i < line->length; i++) {
        double gain = line->floor[i] - line->floor[i - 1];
        if (gain <= 0 || line->at[i] <= climb.from)
            continue;
        climb.to.items[climb.to.count++] = i;
        climb.steps += MIN(line->window, gain);
    }
    if (line->is_bytes)
        climb.steps = MIN(climb.steps, line->most_steps);
    double middle = floor_at(line, (climb.from + line->end) / 2);
    climb.early = middle - floor_at(line, climb.from);
    climb.late = floor_at(line, line->end) - middle;
    return climb;
}

/* It has been quiet for more than twice as long as between any two of its later steps, and for
 * longer than its falls could hide a rise. */
static bool has_stopped(const struct line *line, const struct climb *climb)
{
    double gap = 0;
    for (size_t i = MAX(climb->to.count / 2, 1); i < climb->to.count; i++)
        gap = MAX(gap, line->at[climb->to.items[i]] - line->at[climb->to.items[i - 1]]);
    size_t last = climb->to.items[climb->to.count - 1];
    double hidden = line->noise * (line->at[last] - climb->from) /
                    (line->floor[last] - line->floor[line->first]);
    return line->end - line->at[last] > 2 * gap + hidden + line->window - 1;
}

/* Chance does not put steps on a straight line, as a leak in every tenth pass or a buffer that
 * doubles does. One far step would make any others look straight. */
static bool is_straight(const struct line *line, const struct climb *climb)
{
    size_t first = climb->to.items[0], last = climb->to.items[climb->to.count - 1];
    double passes = line->at[last] - line->at[first];
    double pace = passes / (line->floor[last] - line->floor[first]);
    double slack = MIN(line->window - 1, passes / climb->steps) + passes / 100;
    for (size_t i = 1; i < climb->to.count; i++) {
        size_t point = climb->to.items[i];
        double expected = line->at[first] + pace * (line->floor[point] - line->floor[first]);
        if (fabs(line->at[point] - expected) > slack ||
            line->at[point] - line->at[climb->to.items[i - 1]] > 0.7 * passes)
            return false;
    }
    return true;
}

/* The fewer the steps, the more of the run they must cover. */
static bool is_regular(const struct line *line, const struct climb *climb)
{
    double run = line->end - line->at[line->first];
    double base = line->floor[line->first], top = line->floor[line->length - 1];
    /* A collector's survivors, say, are few beside the teeth of its sawtooth. */
    if (climb->to.count < LEAST_STEPS || top - base <= line->noise)
        return false;
    if (!line->is_bytes && climb->steps >= run - 1 && run < RANDOM_STEPS)
        return true; /* Trials differ in how much they keep, but each of them kept something. */
    bool covers = line->end - line->at[climb->to.items[0]] >= run / 2;
    double needed = !covers ? REGULAR_STEPS : line->is_bytes ? RESIZING_STEPS : LEAST_STEPS + 1;
    if (line->is_bytes && top < 1.5 * base)
        needed = RANDOM_STEPS;
    return climb->steps >= needed && (covers || line->noise == 0) && is_straight(line, climb);
}

/* The halves of a rise differ by chance, and the more so the rarer its steps are. */
static bool keeps_its_pace(const struct line *line, const struct climb *climb, double least_ratio)
{
    return climb->steps >= RANDOM_STEPS && climb->late > 2 * line->noise &&
           climb->late - line->noise / 2 >= least_ratio * climb->early;
}

static enum rise_shape shape_of(const struct line *line, bool *regular)
{
    struct climb whole = climb_after(line, 0), rest = climb_after(line, 0.25);
    if (whole.to.count < 2 || whole.steps < LEAST_STEPS)
        return RISE_NONE;
    double run = line->end - whole.from;
    if (has_stopped(line, &whole)) {
        bool only_just = line->end - line->at[whole.to.items[whole.to.count - 1]] <= run / 4;
        return only_just && whole.steps >= RANDOM_STEPS ? RISE_SLOWING : RISE_NONE;
    }
    *regular = is_regular(line, &whole) || (rest.steps >= REGULAR_STEPS && is_regular(line, &rest));
    double gain = rest.early + rest.late;
    bool has_set_up = 2 * gain <= whole.early + whole.late && line->noise == 0;
    if (*regular || keeps_its_pace(line, &whole, whole.steps > run / 4 ? 0.8 : 0.6) ||
        (has_set_up && keeps_its_pace(line, &rest, 0.9)))
        return RISE_STEADY;
    if (is_straight(line, &whole))
        return RISE_TOO_SHORT;
    if (gain <= line->noise || climb_after(line, 0.5).to.count < 2)
        return RISE_NONE;
    return whole.steps < RANDOM_STEPS ? RISE_TOO_SHORT : RISE_SLOWING;
}

/* The longest stretch at the end of the run that has one rate, so that no set-up is averaged in. */
static struct climb present_climb(const struct line *line)
{
    static const double parts[] = {0, 0.25, 0.5, 0.75, 0.875};
    struct climb chosen = climb_after(line, 0);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct climb climb = climb_after(line, parts[i]);
        bool is_even = fabs(chosen.late - chosen.early) <= (chosen.late + chosen.early) / 6;
        /* A short stretch of a staircase may have a step in each window, and so look steeper. */
        if (is_regular(line, &climb) && (parts[i] <= 0.5 || !is_even))
            return climb;
        if (!is_even && climb.steps >= RANDOM_STEPS && climb.to.count >= LEAST_STEPS)
            chosen = climb;
    }
    return chosen;
}

static double pace_before(const struct line *line, size_t point)
{
    return (line->floor[point] - line->floor[point - 1]) / (line->at[point] - line->at[point - 1]);
}

static bool is_whole(double passes)
{
    return fabs(remainder(passes, 1)) < 1e-9;
}

/* A staircase has all its steps. Any other climb has its two ends, which lie a whole number of
 * passes apart where that can be, since the blocks of one pass may differ in size. */
static struct points rate_points(const struct line *line)
{
    struct points steps = present_climb(line).to;
    /* At the very end the last pass's variables still hold blocks that the next would replace. */
    size_t last = steps.items[steps.count - 1];
    if (steps.count > LEAST_STEPS && pace_before(line, last - 1) > 0 &&
        pace_before(line, last - 1) == pace_before(line, last - 2) &&
        pace_before(line, last) > pace_before(line, last - 1))
        steps.count--;
    size_t from = steps.items[0], to = steps.items[steps.count - 1];
    if (to - from >= steps.count)
        return steps;
    if (line->at[from] - line->at[from - 1] == 1)
        from--;
    for (size_t end = to, middle = (from + to) / 2; end > middle; end--)
        for (size_t start = from; start <= middle; start++)
            if (is_whole(line->at[end] - line->at[start]))
                return (struct points){{start, end}, 2};
    return (struct points){{from, to}, 2};
}

struct rise dropped_pile(const struct levels *levels, double threads)
{
    const struct line counts = line_of(levels, false), *line = &counts;
    struct rise rise = {0};
    for (size_t from = 0, to = 1; to < line->length; to++) {
        if (line->raw[to] <= line->raw[to - 1])
            from = to;
        double steps = MIN(line->at[to] - line->at[from], line->raw[to] - line->raw[from]);
        if (steps > MAX(rise.steps, LOOP_PASSES) &&
            line->raw[to] - line->floor[to] >= line->raw[to] / threads / 2)
            rise = (struct rise){.shape = RISE_DROPPED,
                                 .steps = steps,
                                 .rate_points = {{MIN(from + 1, to - 1), to}, 2}};
    }
    return rise;
}

static struct rise rise_of_line(struct line line)
{
    cut_clean_up(&line);
    cut_teeth(&line);
    struct rise rise = {.in_bytes = line.is_bytes, .steps = climb_after(&line, 0).steps};
    rise.shape = shape_of(&line, &rise.is_regular);
    if (rise.shape != RISE_NONE)
        rise.rate_points = rate_points(&line);
    return rise;
}

/* Each of the first quarters of the run adds a fraction of what the one before did, and the last no
 * more, as the levels of a pyramid do. */
static bool converges(struct line line)
{
    double start = line.at[0], quarter = (line.end - start) / 4, gains[4];
    for (int i = 0; i < 4; i++)
        gains[i] =
            floor_at(&line, start + (i + 1) * quarter) - floor_at(&line, start + i * quarter);
    return gains[0] > 3 * gains[1] && gains[1] > 3 * gains[2] && gains[2] >= gains[3];
}

struct rise rise_of(const struct levels *levels, double threads)
{
    struct rise by_count = rise_of_line(line_of(levels, false));
    struct rise by_bytes = rise_of_line(line_of(levels, true));
    if (by_count.steps >= REGULAR_STEPS && converges(line_of(levels, true)))
        by_count.shape = MIN(by_count.shape, RISE_SLOWING);
    if (by_bytes.shape > by_count.shape)
        return by_bytes;
    return by_count.shape == RISE_NONE ? dropped_pile(levels, threads) : by_count;
}

/* A least-squares fit. Its sums are of whole numbers, so a steady leak's rate is exact. */
static double slope(const struct points *points, struct line line)
{
    double count = (double)points->count, x = 0, y = 0, xx = 0, xy = 0;
    end_at(&line, points->items[MAX(points->count, 1) - 1]);
    EACH (point, *points) {
        double passes = line.at[*point] - line.at[points->items[0]];
        double gain = line.floor[*point] - line.floor[points->items[0]];
        passes = is_whole(passes) ? round(passes) : passes;
        x += passes;
        y += gain;
        xx += passes * passes;
        xy += passes * gain;
    }
    return count * xx > x * x ? (count * xy - x * y) / (count * xx - x * x) : 0;
}

struct rate rise_rate(const struct rise *rise, const struct levels *levels)
{
    return (struct rate){slope(&rise->rate_points, line_of(levels, false)),
                         slope(&rise->rate_points, line_of(levels, true))};
}
