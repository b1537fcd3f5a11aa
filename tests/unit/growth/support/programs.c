#include "programs.h"

#include <math.h>
#include <string.h>

/* SplitMix64. Both bounds are included. */
static uint32_t draw(struct program *program, uint32_t low, uint32_t high)
{
    uint64_t z = program->random += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return low + (uint32_t)((z ^ z >> 31) % (high - low + 1));
}

static void take(struct program *program, struct habit *habit, uint64_t size)
{
    habit->held[habit->end++ % MOST_HELD] = rig_alloc(program->rig, habit->line, size);
}

static void release_to(struct program *program, struct habit *habit, uint32_t count)
{
    while (habit->end - habit->first > count)
        rig_free(program->rig, habit->held[habit->first++ % MOST_HELD]);
}

static uint64_t any_size(struct program *program, const struct habit *habit)
{
    return habit->size * draw(program, 1, 100);
}

static void scratch(struct program *program, struct habit *habit)
{
    rig_temporary(program->rig, habit->line, any_size(program, habit));
}

static void temporaries(struct program *program, struct habit *habit)
{
    for (uint32_t i = draw(program, 0, 3 * habit->number); i > 0; i--)
        take(program, habit, any_size(program, habit));
    release_to(program, habit, 0);
}

static void first_use(struct program *program, struct habit *habit)
{
    for (uint32_t i = 0; program->iteration == 0 && i < 50 * habit->number; i++)
        take(program, habit, habit->size);
}

static void late_use(struct program *program, struct habit *habit)
{
    for (uint32_t i = 0; program->iteration == habit->limit && i < 10 * habit->number; i++)
        take(program, habit, habit->size);
}

static void previous_result(struct program *program, struct habit *habit)
{
    take(program, habit, any_size(program, habit));
    release_to(program, habit, 1);
}

static void bounded_queue(struct program *program, struct habit *habit)
{
    take(program, habit, any_size(program, habit));
    release_to(program, habit, habit->limit);
}

static void cache(struct program *program, struct habit *habit)
{
    if (draw(program, 0, 3) == 0)
        return;
    release_to(program, habit, habit->limit / 2);
    take(program, habit, habit->size);
}

static void collector(struct program *program, struct habit *habit)
{
    for (uint32_t i = draw(program, 1, habit->number); i > 0; i--)
        take(program, habit, any_size(program, habit));
    if ((program->iteration + 1) % (2 + habit->limit / 3) == 0)
        release_to(program, habit, 0);
}

static void workspace(struct program *program, struct habit *habit)
{
    uint32_t needed = draw(program, 1, 1000000);
    if (program->iteration > 0 && needed <= habit->limit)
        return;
    habit->limit = needed;
    take(program, habit, needed);
    release_to(program, habit, 1);
}

static void in_flight(struct program *program, struct habit *habit)
{
    release_to(program, habit, 0);
    for (uint32_t i = draw(program, 0, 2 * habit->number); i > 0; i--)
        take(program, habit, any_size(program, habit));
}

static void forgets(struct program *program, struct habit *habit)
{
    habit->exact = (struct series_rate){NULL, habit->number, 0};
    for (uint32_t i = 1; i <= habit->number; i++) {
        rig_alloc(program->rig, habit->line, i * habit->size);
        habit->exact.bytes += (double)(i * habit->size);
    }
}

static void list(struct program *program, struct habit *habit)
{
    take(program, habit, habit->size);
    habit->exact = (struct series_rate){NULL, 1, (double)habit->size};
}

static void list_of_any_size(struct program *program, struct habit *habit)
{
    take(program, habit, any_size(program, habit));
}

static void frees_all_but_one(struct program *program, struct habit *habit)
{
    for (uint32_t i = 0; i < habit->number; i++)
        take(program, habit, habit->size);
    rig_alloc(program->rig, habit->line, habit->size);
    release_to(program, habit, 0);
    habit->exact = (struct series_rate){NULL, 1, (double)habit->size};
}

static void leak_among_noise(struct program *program, struct habit *habit)
{
    release_to(program, habit, 0);
    rig_alloc(program->rig, habit->line, habit->size);
    for (uint32_t i = draw(program, 0, program->iterations / 8); i > 0; i--)
        take(program, habit, habit->size);
}

static void now_and_then(struct program *program, struct habit *habit)
{
    uint32_t period = MIN(2 + habit->limit % 9, (program->iterations - 1) / 3);
    if ((program->iteration + habit->number) % period == 0)
        take(program, habit, habit->size);
}

static void concatenates(struct program *program, struct habit *habit)
{
    take(program, habit, habit->size * (program->iteration + 1));
    release_to(program, habit, 1);
}

#define KIND(name, nature)  \
    {                       \
#name, nature, name \
    }
static const struct habit_kind harmless[] = {
    KIND(scratch, HARMLESS),   KIND(temporaries, HARMLESS),     KIND(first_use, HARMLESS),
    KIND(late_use, HARMLESS),  KIND(previous_result, HARMLESS), KIND(bounded_queue, HARMLESS),
    KIND(cache, HARMLESS),     KIND(collector, HARMLESS),       KIND(workspace, HARMLESS),
    KIND(in_flight, HARMLESS),
};
static const struct habit_kind leaks[] = {
    KIND(forgets, STEADY_LEAK),          KIND(list, STEADY_LEAK),
    KIND(list_of_any_size, STEADY_LEAK), KIND(frees_all_but_one, STEADY_LEAK),
    KIND(leak_among_noise, STEADY_LEAK), KIND(now_and_then, STEADY_LEAK),
    KIND(concatenates, STEADY_LEAK),
};

static void add_habit(struct program *program, const struct habit_kind *kind)
{
    struct habit *habit = &program->habits[program->habit_count++];
    habit->kind = kind;
    habit->line = (uint32_t)program->habit_count;
    habit->size = 256 * (uint64_t)draw(program, 1, 64);
    habit->number = draw(program, 1, 4);
    habit->limit = draw(program, 1, program->iterations * 3 / 4);
}

void program_run(struct program *program, struct rig *rig, uint64_t seed, bool marks)
{
    memset(program, 0, sizeof *program);
    program->rig = rig;
    program->random = seed;
    program->iterations = (uint32_t)lround(10 * pow(50, draw(program, 0, 1000) / 1000.0));
    add_habit(program, &harmless[0]);
    for (uint32_t i = draw(program, 1, 4); i > 0; i--)
        add_habit(program, &harmless[draw(program, 1, COUNT_OF(harmless) - 1)]);
    for (uint32_t i = seed % 2 ? draw(program, 1, 2) : 0; i > 0; i--)
        add_habit(program, &leaks[draw(program, 0, COUNT_OF(leaks) - 1)]);

    for (; program->iteration < program->iterations; program->iteration++) {
        for (size_t i = 0; i < program->habit_count; i++)
            program->habits[i].kind->iterate(program, &program->habits[i]);
        if (marks)
            rig_mark(rig, "step");
    }
    rig->has_ended = draw(program, 0, 3) > 0;
    for (size_t i = 0; rig->has_ended && i < program->habit_count; i++)
        release_to(program, &program->habits[i], 0);
}
