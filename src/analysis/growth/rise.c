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
    size_t points[LEVEL_POINTS], count;
    double from, steps;
};

void levels_append(struct levels *levels, double at, struct rec_amount low)
{
    if (levels->length == LEVEL_POINTS)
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

static bool never_fell(const struct line *line)
{
    return line->noise == 0;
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

static struct climb climb_after(const struct line *line, double part)
{
    double start = line->at[line->first];
    struct climb climb = {.from = start + part * (line->end - start)};
    for (size_t i = line->first + 1; i < line->length; i++) {
        double gain = line->floor[i] - line->floor[i - 1];
        if (gain <= 0 || line->at[i] <= climb.from)
            continue;
        climb.points[climb.count++] = i;
        climb.steps += line->is_bytes ? line->window : MIN(line->window, gain);
    }
    if (line->is_bytes)
        climb.steps = MIN(climb.steps, line->most_steps);
    return climb;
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

/* What the floor gains in the first and in the second half of a climb. */
struct halves {
    double early, late;
};

static struct halves halves_of(const struct line *line, const struct climb *climb)
{
    double middle = floor_at(line, (climb->from + line->end) / 2);
    return (struct halves){middle - floor_at(line, climb->from),
                           floor_at(line, line->end) - middle};
}

/* It has been quiet for more than twice as long as between any two of its later steps, and for
 * longer than its falls could hide a rise. */
static bool has_stopped(const struct line *line, const struct climb *climb)
{
    double gap = 0;
    for (size_t i = MAX(climb->count / 2, 1); i < climb->count; i++)
        gap = MAX(gap, line->at[climb->points[i]] - line->at[climb->points[i - 1]]);
    size_t last = climb->points[climb->count - 1];
    double hidden = line->noise * (line->at[last] - climb->from) /
                    (line->floor[last] - line->floor[line->first]);
    return line->end - line->at[last] > 2 * gap + hidden + line->window - 1;
}

static bool rises_at_every_point(const struct climb *climb)
{
    return climb->points[climb->count - 1] - climb->points[0] == climb->count - 1;
}

/* Chance does not put steps on a straight line, as a leak in every tenth pass or a buffer that
 * doubles does. One far step would make any others look straight. */
static bool is_straight(const struct line *line, const struct climb *climb)
{
    if (climb->count < LEAST_STEPS)
        return false;
    size_t first = climb->points[0], last = climb->points[climb->count - 1];
    double passes = line->at[last] - line->at[first];
    double pace = passes / (line->floor[last] - line->floor[first]);
    double slack = MIN(line->window - 1, passes / climb->steps) + passes / 100;
    for (size_t i = 1; i < climb->count; i++) {
        size_t point = climb->points[i];
        double expected = line->at[first] + pace * (line->floor[point] - line->floor[first]);
        if (fabs(line->at[point] - expected) > slack ||
            line->at[point] - line->at[climb->points[i - 1]] > 0.7 * passes)
            return false;
    }
    return true;
}

/* The fewer the steps, the more of the run they must cover. */
static bool is_regular(const struct line *line, const struct climb *climb)
{
    double run = line->end - line->at[line->first];
    if (climb->count < LEAST_STEPS)
        return false;
    if (!line->is_bytes && never_fell(line) && climb->steps >= run - 1 && run < RANDOM_STEPS)
        return true; /* Trials differ in how much they keep, but each of them kept something. */
    bool covers = line->end - line->at[climb->points[0]] >= run / 2;
    if (line->is_bytes && line->floor[line->length - 1] < 1.5 * line->floor[line->first] &&
        climb->steps < RANDOM_STEPS)
        return false;
    if (line->floor[line->length - 1] - line->floor[line->first] <= line->noise)
        return false; /* A collector's survivors, say, are few beside the teeth of its sawtooth. */
    if (!never_fell(line) || !covers)
        return climb->steps >= REGULAR_STEPS && (covers || never_fell(line)) &&
               is_straight(line, climb);
    return climb->steps >= (line->is_bytes ? RESIZING_STEPS : LEAST_STEPS + 1) &&
           is_straight(line, climb);
}

/* The halves of a rise differ by chance, and the more so the rarer its steps are. */
static bool keeps_its_pace(const struct line *line, const struct climb *climb, double least_ratio)
{
    struct halves halves = halves_of(line, climb);
    return climb->steps >= RANDOM_STEPS && halves.late > 2 * line->noise &&
           halves.late - line->noise / 2 >= least_ratio * halves.early;
}

static enum rise_shape shape_of(const struct line *line, bool *regular)
{
    struct climb whole = climb_after(line, 0), rest = climb_after(line, 0.25);
    if (whole.count < 2 || whole.steps < LEAST_STEPS)
        return RISE_NONE;
    double run = line->end - whole.from;
    if (has_stopped(line, &whole)) {
        bool only_just = line->end - line->at[whole.points[whole.count - 1]] <= run / 4;
        return only_just && whole.steps >= RANDOM_STEPS && never_fell(line) ? RISE_SLOWING
                                                                            : RISE_NONE;
    }
    *regular = is_regular(line, &whole) || (rest.steps >= REGULAR_STEPS && is_regular(line, &rest));
    struct halves halves = halves_of(line, &whole);
    double set_up = floor_at(line, rest.from) - line->floor[line->first];
    bool has_set_up = set_up >= (halves.early + halves.late) / 2 && never_fell(line);
    if (*regular || keeps_its_pace(line, &whole, whole.steps > run / 4 ? 0.8 : 0.6) ||
        (has_set_up && keeps_its_pace(line, &rest, 0.9)))
        return RISE_STEADY;
    if ((never_fell(line) || whole.steps >= RESIZING_STEPS) && is_straight(line, &whole))
        return RISE_TOO_SHORT;
    if (halves.early + halves.late - set_up <= line->noise || climb_after(line, 0.5).count < 2)
        return RISE_NONE;
    return whole.steps < RANDOM_STEPS && 2 * halves.late >= halves.early ? RISE_TOO_SHORT
                                                                         : RISE_SLOWING;
}

/* The longest stretch at the end of the run that has one rate, so that no set-up is averaged in. */
static struct climb present_climb(const struct line *line)
{
    static const double parts[] = {0, 0.25, 0.5, 0.75, 0.875};
    struct climb climbs[COUNT_OF(parts)];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        climbs[i] = climb_after(line, parts[i]);
        if ((i == 0 || climbs[i].steps >= REGULAR_STEPS) && is_regular(line, &climbs[i]))
            return climbs[i];
    }
    size_t i = 0;
    while (i + 1 < COUNT_OF(parts) && climbs[i + 1].steps >= RANDOM_STEPS) {
        struct halves halves = halves_of(line, &climbs[i]), next = halves_of(line, &climbs[i + 1]);
        if (fabs(halves.late - halves.early) <= (halves.late + halves.early) / 6 ||
            next.early + next.late <= 2 * line->noise)
            break;
        i++;
    }
    return climbs[i];
}

static double pace_before(const struct line *line, size_t point)
{
    return (line->floor[point] - line->floor[point - 1]) / (line->at[point] - line->at[point - 1]);
}

/* A staircase has all its steps. Any other climb has its two ends, which lie a whole number of
 * passes apart where that can be, since the blocks of one pass may differ in size. */
static void choose_rate_points(struct rise *rise, const struct line *line)
{
    struct climb climb = present_climb(line);
    /* At the very end the last pass's variables still hold blocks that the next would replace. */
    size_t last = climb.points[climb.count - 1];
    if (climb.count > LEAST_STEPS && !line->is_bytes &&
        pace_before(line, last - 1) == pace_before(line, last - 2) &&
        pace_before(line, last) > pace_before(line, last - 1))
        climb.count--;
    size_t from = climb.points[0], to = climb.points[climb.count - 1];
    if (!rises_at_every_point(&climb)) {
        for (size_t i = 0; i < climb.count; i++)
            rise->rate_points[rise->rate_point_count++] = climb.points[i];
        return;
    }
    if (from == to || line->at[from] - line->at[from - 1] == 1)
        from--;
    for (size_t end = to, middle = (from + to) / 2; end > middle; end--) {
        for (size_t start = from; start <= middle; start++) {
            if (fabs(remainder(line->at[end] - line->at[start], 1)) < 1e-9) {
                rise->rate_points[rise->rate_point_count++] = start;
                rise->rate_points[rise->rate_point_count++] = end;
                return;
            }
        }
    }
    rise->rate_points[rise->rate_point_count++] = from;
    rise->rate_points[rise->rate_point_count++] = to;
}

struct rise dropped_pile(const struct levels *levels)
{
    const struct line counts = line_of(levels, false), *line = &counts;
    struct rise rise = {0};
    for (size_t from = 0, to = 1; to < line->length; to++) {
        if (line->raw[to] <= line->raw[to - 1])
            from = to;
        double steps = MIN(line->at[to] - line->at[from], line->raw[to] - line->raw[from]);
        if (steps > MAX(rise.steps, LOOP_PASSES) && line->floor[to] <= line->raw[to] / 2)
            rise = (struct rise){.shape = RISE_DROPPED,
                                 .steps = steps,
                                 .rate_points = {MIN(from + 1, to - 1), to},
                                 .rate_point_count = 2};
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
        choose_rate_points(&rise, &line);
    return rise;
}

struct rise rise_of(const struct levels *levels)
{
    if (levels->length < LEAST_STEPS)
        return (struct rise){0};
    struct rise by_count = rise_of_line(line_of(levels, false));
    struct rise by_bytes = rise_of_line(line_of(levels, true));
    if (by_bytes.shape > by_count.shape)
        return by_bytes;
    return by_count.shape == RISE_NONE ? dropped_pile(levels) : by_count;
}

/* A least-squares fit. Its sums are of whole numbers, so a steady leak's rate is exact. */
static double slope(const struct rise *rise, const struct levels *levels, bool bytes)
{
    double count = (double)rise->rate_point_count, x = 0, y = 0, xx = 0, xy = 0;
    struct line line = line_of(levels, bytes);
    size_t first = rise->rate_points[0];
    end_at(&line, rise->rate_points[rise->rate_point_count - 1]);
    for (size_t i = 0; i < rise->rate_point_count; i++) {
        double passes = line.at[rise->rate_points[i]] - line.at[first];
        double gain = line.floor[rise->rate_points[i]] - line.floor[first];
        passes = fabs(remainder(passes, 1)) < 1e-9 ? round(passes) : passes;
        x += passes;
        y += gain;
        xx += passes * passes;
        xy += passes * gain;
    }
    return count * xx > x * x ? MAX((count * xy - x * y) / (count * xx - x * x), 0) : 0;
}

struct rate rise_rate(const struct rise *rise, const struct levels *levels)
{
    if (!rise->rate_point_count)
        return (struct rate){0, 0};
    return (struct rate){slope(rise, levels, false), slope(rise, levels, true)};
}
