#include "analysis/growth/rule.h"

enum {
    MANY_RISES = 6,
    LEAST_BYTE_RISES = 8,
};

/* One of a course's two measures. The floor at a point is the least value from there on. */
struct line {
    size_t length;
    const double *at;
    double raw[COURSE_POINTS], floor[COURSE_POINTS];
    double noise; /* the farthest that it ever fell */
};

static struct line line_of(const struct course *course, bool bytes)
{
    struct line line = {.length = course->length, .at = course->at};
    for (size_t i = line.length; i-- > 0;) {
        line.raw[i] = (double)(bytes ? course->low[i].bytes : course->low[i].count);
        line.floor[i] = i + 1 < line.length ? MIN(line.raw[i], line.floor[i + 1]) : line.raw[i];
        line.noise = MAX(line.noise, line.raw[i] - line.floor[i]);
    }
    return line;
}

static double span(const struct line *line)
{
    return line->at[line->length - 1] - line->at[0];
}

/* The last point that is not beyond this part of the run. */
static size_t point_before(const struct line *line, double part)
{
    size_t i = 0;
    while (i + 1 < line->length && line->at[i + 1] - line->at[0] <= part * span(line) + 1e-9)
        i++;
    return i;
}

static size_t point_after(const struct line *line, double part)
{
    size_t i = point_before(line, part);
    return MIN(i + (line->at[i] - line->at[0] < part * span(line) - 1e-9), line->length - 1);
}

static double rise(const struct line *line, double from, double to)
{
    return line->floor[point_before(line, to)] - line->floor[point_before(line, from)];
}

static size_t rises(const struct line *line, double from, double to)
{
    size_t count = 0;
    for (size_t i = point_before(line, from), end = point_after(line, to); i < end; i++)
        count += line->floor[i + 1] > line->floor[i];
    return count;
}

struct pace {
    size_t first, last; /* the points to which it rose; 0 if none */
    double shortest_gap, longest_gap;
};

static struct pace pace_of(const struct line *line)
{
    struct pace pace = {.shortest_gap = span(line)};
    for (size_t i = 1; i < line->length; i++) {
        if (line->floor[i] <= line->floor[i - 1])
            continue;
        if (pace.first) {
            pace.shortest_gap = MIN(pace.shortest_gap, line->at[i] - line->at[pace.last]);
            pace.longest_gap = MAX(pace.longest_gap, line->at[i] - line->at[pace.last]);
        }
        pace.first = pace.first ?: i;
        pace.last = i;
    }
    return pace;
}

static bool keeps_rising(const struct line *line)
{
    struct pace pace = pace_of(line);
    if (rises(line, 0, 1) < LEAST_RISES || !rises(line, 2 / 3.0, 1) ||
        line->at[line->length - 1] - line->at[pace.last] > 2 * pace.longest_gap + 1e-9)
        return false;
    if (rises(line, 0, 1 / 3.0) && rises(line, 1 / 3.0, 2 / 3.0))
        return true;
    /* It began late, or paused. Unless it never fell, that could be a sawtooth's last tooth. */
    return line->noise == 0 && rises(line, 0, 1) >= MANY_RISES &&
           line->at[pace.last] - line->at[pace.first] >= span(line) / 4;
}

/* A pool that follows the largest demand so far, or a table of ever rarer keys. */
static bool levels_off(const struct line *line)
{
    double first = rise(line, 0, 1 / 3.0), middle = rise(line, 1 / 3.0, 2 / 3.0);
    double last = rise(line, 2 / 3.0, 1);
    bool front_loaded = first >= 8 + 4 * last;
    if (rises(line, 1 / 3.0, 1) >= MANY_RISES)
        return front_loaded && middle > 1.5 * last + 1;
    return front_loaded || rise(line, 0, 1 / 9.0) >= MAX(3, 1.5 * (middle + last));
}

/* The points to which it fell. */
static size_t find_troughs(const struct line *line, size_t troughs[COURSE_POINTS])
{
    size_t count = 0;
    for (size_t i = 1; i < line->length; i++)
        if (line->raw[i] < line->raw[i - 1])
            troughs[count++] = i;
    return count;
}

/* A sawtooth of equal teeth, each of which ends higher than the last by the same amount. */
static bool climbs_in_step(const struct line *line)
{
    size_t at[COURSE_POINTS];
    size_t count = find_troughs(line, at);
    if (count < 3 || line->raw[at[1]] <= line->raw[at[0]])
        return false;
    for (size_t i = 2; i < count; i++)
        for (size_t back = 0; back < 2; back++)
            if (at[i] - at[i - 1] != at[1] - at[0] ||
                line->raw[at[i] - back] - line->raw[at[i - 1] - back] !=
                    line->raw[at[1]] - line->raw[at[0]])
                return false;
    return true;
}

/* The floor of mere noise rises in each third one time in six, so more is asked of what falls. */
static bool stands_out(const struct line *line)
{
    return line->noise == 0 ||
           (rise(line, 0, 2 / 3.0) > line->noise && rise(line, 1 / 3.0, 1) > 1.5 * line->noise) ||
           (rises(line, 0, 1 / 3.0) >= 4 && rises(line, 1 / 3.0, 2 / 3.0) >= MANY_RISES) ||
           climbs_in_step(line);
}

/* It only allocated for a good while, then began to evict, and got no higher. */
static bool has_filled(const struct course *course, const struct line *counts)
{
    return course->refill_count && course->refill_at > counts->at[0] + span(counts) / 3 &&
           counts->floor[counts->length - 1] <= (double)course->refill_count + counts->noise;
}

static bool is_growing(const struct line *line)
{
    return keeps_rising(line) && !levels_off(line) && stands_out(line);
}

/* As when a tensor is concatenated to, but not a workspace that is regrown ever more rarely. */
static bool bytes_grow_alone(const struct course *course, const struct line *counts)
{
    struct line bytes = line_of(course, true);
    size_t alone = 0;
    for (size_t i = 1; i < course->length; i++)
        alone += bytes.floor[i] > bytes.floor[i - 1] && counts->floor[i] == counts->floor[i - 1];
    return alone >= LEAST_BYTE_RISES && 2 * alone >= course->length - 1 &&
           course->early_allocations < 2 * course->late_allocations && is_growing(&bytes);
}

bool course_grows(const struct course *course)
{
    if (course->length <= LEAST_RISES)
        return false;
    struct line counts = line_of(course, false);
    if (has_filled(course, &counts))
        return false;
    return (!course->drains && is_growing(&counts)) || bytes_grow_alone(course, &counts);
}

size_t course_rises(const struct course *course)
{
    struct line counts = line_of(course, false);
    return rises(&counts, 0, 1);
}

/* Whether it rises at even gaps all through the run, as a leak on every tenth iteration does. */
static bool is_staircase(const struct line *line, struct pace pace)
{
    double window = line->at[line->length - 2] - line->at[line->length - 3];
    return rises(line, 0, 1) >= LEAST_RISES && pace.shortest_gap >= 2 * window &&
           pace.longest_gap <= pace.shortest_gap + (window > 1 ? window : 0) &&
           line->at[pace.first] - line->at[0] <= pace.longest_gap + window;
}

/* From end to end; but over whole teeth of a sawtooth, and whole steps of a staircase. */
static double slope(const struct line *line)
{
    size_t troughs[COURSE_POINTS];
    size_t count = find_troughs(line, troughs);
    size_t from = 0, to = line->length - 1;
    struct pace pace = pace_of(line);
    if (count >= 2 && line->at[troughs[count - 1]] - line->at[troughs[0]] >= span(line) / 2) {
        from = troughs[0];
        to = troughs[count - 1];
    } else if (is_staircase(line, pace)) {
        from = pace.first;
        to = pace.last;
    }
    return (line->floor[to] - line->floor[from]) / (line->at[to] - line->at[from]);
}

struct rate course_rate(const struct course *course)
{
    if (course->length <= LEAST_RISES)
        return (struct rate){0, 0};
    struct line counts = line_of(course, false), bytes = line_of(course, true);
    return (struct rate){slope(&counts), slope(&bytes)};
}

void course_add(struct course *sum, const struct course *course)
{
    for (size_t i = 0; i < course->length; i++) {
        sum->at[i] = course->at[i];
        sum->low[i].count += course->low[i].count;
        sum->low[i].bytes += course->low[i].bytes;
    }
    sum->length = course->length;
    sum->refill_count = 0;
    sum->drains &= course->drains;
    sum->early_allocations += course->early_allocations;
    sum->late_allocations += course->late_allocations;
}

void course_draw(const struct course *course, struct growth *growth, struct arena *arena)
{
    struct line line = line_of(course, growth->bytes > 0);
    growth->floor.items = arena_alloc(arena, line.length, sizeof(uint64_t));
    growth->floor.count = line.length;
    for (size_t i = 0; i < line.length; i++)
        growth->floor.items[i] = line.floor[i] < 0x1p64 ? (uint64_t)line.floor[i] : UINT64_MAX;
}
