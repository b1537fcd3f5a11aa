/* Growth on the clocks of a program's marks. */
#include "analysis/growth/judge.h"

static bool was_ever_held(const struct rec_account *account)
{
    return account->trends.track || account->live.count;
}

/* Of no length if they held nothing at any mark. */
static void sum_courses(const struct judge *judge, const struct series *series,
                        struct suspects suspects, struct course *sum)
{
    *sum = (struct course){0};
    EACH (account, suspects) {
        if (!was_ever_held((*account)->record))
            continue;
        struct course course;
        series_course(series, judge->books, (*account)->record, &course);
        if (sum->length == 0)
            *sum = course;
        else
            course_add(sum, &course);
    }
}

struct rate rate_by_marks(const struct judge *judge, const struct series *series,
                          struct suspects suspects)
{
    struct course course;
    sum_courses(judge, series, suspects, &course);
    return course_rate(&course);
}

static void add_other_series(const struct judge *judge, const struct series *headline,
                             struct suspects suspects, struct growth *growth)
{
    EACH (series, judge->series.all) {
        if (series == headline || !series->can_judge)
            continue;
        struct rate rate = rate_by_marks(judge, series, suspects);
        if (rate.count > 0 || rate.bytes > 0)
            *ARENA_PUSH(&judge->books->report->arena, growth->other_series) =
                (struct series_rate){series->name, rate.count, rate.bytes};
    }
}

static struct growth *describe(const struct judge *judge, const struct series *series,
                               const struct course *course)
{
    struct arena *arena = &judge->books->report->arena;
    struct growth *growth = ARENA_NEW(arena, struct growth);
    struct rate rate = course_rate(course);
    growth->unit = series->name;
    growth->conclusive = true;
    growth->iterations = series->record.marks - judge->books->options->warmup;
    growth->count = rate.count;
    growth->bytes = rate.bytes;
    growth->bytes_per_hour = rate.bytes * series_pace(series, judge->books);
    course_draw(course, growth, arena);
    return growth;
}

struct growth *growth_by_marks(struct judge *judge, struct suspects suspects, size_t least_rises)
{
    EACH (series, judge->series.all) {
        if (!series->can_judge)
            continue;
        struct course course;
        sum_courses(judge, series, suspects, &course);
        if (!course_grows(&course) || course_rises(&course) < MIN(least_rises, course.length - 1))
            continue;
        struct growth *growth = describe(judge, series, &course);
        add_other_series(judge, series, suspects, growth);
        return growth;
    }
    return NULL;
}
