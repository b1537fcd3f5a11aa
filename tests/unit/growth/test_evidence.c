/* Each test has one steady rise that a piece of evidence explains, and mostly its twin without. */
#include "rig.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum line {
    HELD = 1,
    TEMPORARY,
    OTHER
};

static struct rig *rig;
static uint64_t held[2000];
static size_t held_count;

static void begin(bool in_pool)
{
    rig = rig_open();
    rig->pool = in_pool ? ledger_pool(rig->ledger, "tensors", true) : 0;
    held_count = 0;
}

static void repeat(uint32_t line, int times)
{
    while (times-- > 0)
        rig_temporary(rig, line, 64);
}

/* Each pass has so many temporaries and waits, and keeps a block. */
static void pile_up(int passes, int temporaries, int waits)
{
    while (passes-- > 0) {
        repeat(TEMPORARY, temporaries);
        held[held_count++] = rig_alloc(rig, HELD, 4096);
        for (int i = 0; i < waits; i++)
            ledger_count_wait(rig->ledger);
    }
}

static void drop(void)
{
    while (held_count)
        rig_free(rig, held[--held_count]);
}

#define END_WITH(outcome)                                  \
    do {                                                   \
        assert_int_equal(rig_outcome(rig, HELD), outcome); \
        rig_close(rig);                                    \
    } while (0)

TEST(a_loop_that_ends_the_program_grows_whatever_is_cleaned_up)
{
    begin(false);
    pile_up(48, 1, 0);
    drop();
    END_WITH(GROWTH_GROWS);
}

TEST(a_short_loop_whose_blocks_are_then_used_may_be_set_up)
{
    begin(false);
    pile_up(48, 1, 0);
    repeat(OTHER, 1);
    drop();
    END_WITH(GROWTH_RISING);

    begin(false);
    pile_up(48, 1, 0);
    repeat(OTHER, 1);
    END_WITH(GROWTH_GROWS); /* The program never let them go. */

    begin(false);
    pile_up(48, 1, 0);
    drop();
    repeat(OTHER, 1);
    END_WITH(GROWTH_RISING);
}

TEST(many_passes_or_an_inner_loop_are_no_set_up)
{
    for (int temporaries = 1; temporaries <= 12; temporaries += 11) {
        begin(false);
        pile_up(temporaries == 1 ? 300 : 6, temporaries, 0);
        repeat(OTHER, 3);
        drop();
        END_WITH(GROWTH_GROWS);
    }
    begin(false);
    pile_up(6, 0, 12);
    END_WITH(GROWTH_GROWS);
}

TEST(a_few_passes_before_other_work_are_not_worth_a_finding)
{
    begin(false);
    pile_up(6, 1, 0);
    repeat(OTHER, 1);
    END_WITH(GROWTH_NONE);
}

TEST(long_work_after_the_loop_leaves_it_open)
{
    for (int is_a_loop = 0; is_a_loop < 2; is_a_loop++) {
        begin(false);
        pile_up(300, 4, 0);
        for (uint32_t i = 0; i < 100; i++)
            repeat(is_a_loop ? OTHER : 100 + i, is_a_loop ? 1 : 5);
        END_WITH(GROWTH_RISING);
    }
}

TEST(a_scripts_waits_after_its_loop_are_no_work)
{
    begin(true);
    pile_up(100, 1, 0);
    for (int i = 0; i < 100; i++)
        ledger_count_wait(rig->ledger);
    END_WITH(GROWTH_GROWS);
}

TEST(a_loop_that_trains_grows_whatever_follows)
{
    begin(true);
    for (int step = 0; step < 10; step++) {
        pile_up(1, 1, 0);
        rig->in_backward = true;
        repeat(TEMPORARY, 2);
        rig->in_backward = false;
    }
    assert_true(rig_report(rig) && rig->report.growth.judged);
    repeat(OTHER, 500);
    END_WITH(GROWTH_GROWS);
}

TEST(a_loop_that_only_allocates_builds_what_follows_it)
{
    begin(false);
    pile_up(200, 0, 0);
    repeat(OTHER, 100);
    END_WITH(GROWTH_NONE);

    begin(false);
    pile_up(300, 0, 0);
    repeat(OTHER, 100);
    END_WITH(GROWTH_RISING); /* It is too long to pass over. */
}

TEST(a_loop_that_frees_nothing_grows_if_it_is_long_or_waits)
{
    const int passes[] = {200, 300, 50}, waits[] = {0, 0, 1};
    for (int i = 0; i < 3; i++) {
        begin(false);
        pile_up(passes[i], 0, waits[i]);
        drop();
        END_WITH(i == 0 ? GROWTH_RISING : GROWTH_GROWS);
    }
}

TEST(a_loop_that_runs_out_of_memory_grows)
{
    begin(true);
    pile_up(9, 1, 0);
    rig_run_out(rig, TEMPORARY);
    END_WITH(GROWTH_GROWS);
}

TEST(a_scripts_short_last_phase_is_not_its_loop)
{
    begin(true);
    repeat(OTHER, 1000);
    pile_up(50, 1, 0);
    END_WITH(GROWTH_RISING);
}

TEST(a_librarys_own_loop_is_not_the_users)
{
    for (int kind = 0; kind < 5; kind++) {
        begin(true);
        for (int layer = 0; layer < (kind == 3 ? 300 : 60); layer++) {
            rig->library = kind == 3 ? "decode" : "forward";
            rig->library_line = 1;
            repeat(HELD, kind > 0);
            rig->library_line = 2;
            held[held_count++] = rig_alloc(rig, HELD, 4096);
        }
        rig->library = NULL;
        repeat(OTHER, kind == 4 ? 500 : 0);
        if (kind == 1)
            drop();
        END_WITH(kind == 3 ? GROWTH_GROWS : kind == 2 ? GROWTH_RISING : GROWTH_NONE);
    }
}

TEST(a_pile_that_is_joined_into_one_block_was_gathered)
{
    const uint64_t sizes[] = {1000 * 4096, 4096, 1000 * 40960};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        begin(true);
        pile_up(1000, 1, 0);
        rig_temporary(rig, OTHER, sizes[i]);
        drop();
        END_WITH(i == 0 ? GROWTH_DROPPED : GROWTH_GROWS);
    }
}

TEST(a_large_pile_that_comes_and_goes_is_shown)
{
    for (int is_small = 0; is_small < 2; is_small++) {
        begin(false);
        rig_alloc(rig, OTHER, is_small ? 1 << 30 : 4096);
        for (int epoch = 0; epoch < 6; epoch++) {
            pile_up(100, 1, 0);
            drop();
        }
        END_WITH(is_small ? GROWTH_NONE : GROWTH_DROPPED);
    }
    begin(false);
    rig_alloc(rig, OTHER, 1 << 30);
    for (int epoch = 0; epoch < 2; epoch++) {
        pile_up(100, 1, 0);
        drop();
    }
    END_WITH(GROWTH_DROPPED); /* It is small, but it took half of the run. */
}

/* The buffer gets larger in every `period` steps, and the temporary up to the step `until`. */
static void enlarge(uint64_t period, uint64_t temporary_period, uint64_t until)
{
    begin(true);
    for (uint64_t step = 0, old = 0; step < 200; step++) {
        rig_temporary(rig, TEMPORARY, 64 + MIN(step, until) / temporary_period);
        if (step % period != 0)
            continue;
        uint64_t buffer = rig_alloc(rig, HELD, 1000 * (step + 1));
        if (old)
            rig_free(rig, old);
        old = buffer;
    }
}

TEST(a_buffer_follows_its_input_if_temporaries_do)
{
    enlarge(4, 1, 200);
    END_WITH(GROWTH_RISING);
    enlarge(25, 25, 200); /* A few steps count if they are the same steps. */
    END_WITH(GROWTH_RISING);
    enlarge(25, 20, 200);
    END_WITH(GROWTH_GROWS);
    enlarge(1, 1, 30);
    END_WITH(GROWTH_GROWS);
    enlarge(1, 1, 0);
    repeat(OTHER, 1);
    rig_temporary(rig, OTHER, 200000); /* One buffer is no pile that a copy could gather. */
    END_WITH(GROWTH_GROWS);
}

TEST(blocks_that_never_fit_again_grow_though_temporaries_get_larger)
{
    begin(false);
    for (uint64_t step = 64, capacity = 0; step < 3000; step++) {
        rig_temporary(rig, TEMPORARY, step);
        if (capacity < step)
            rig_alloc(rig, HELD, capacity = step + step / 20);
    }
    END_WITH(GROWTH_GROWS);
}

TEST(small_tensors_are_gathered_into_less_than_their_blocks)
{
    begin(true);
    for (int step = 0; step < 1000; step++) {
        repeat(TEMPORARY, 1);
        held[held_count++] = rig_alloc(rig, HELD, 512);
    }
    rig_temporary(rig, OTHER, 4096);
    drop();
    END_WITH(GROWTH_DROPPED);
}

TEST(a_gathered_pile_may_stay_until_the_end)
{
    begin(true);
    pile_up(1000, 1, 0);
    rig_alloc(rig, OTHER, UINT64_C(1000) * 4096);
    END_WITH(GROWTH_DROPPED);
}

TEST(a_librarys_uneven_blocks_need_more_steps)
{
    for (int count = 40; count <= 120; count += 80) {
        begin(false);
        rig->library = "plan";
        unsigned short random[3] = {4, 5, 6};
        for (int made = 0; made < count;) {
            if (nrand48(random) % 8 == 0)
                made += rig_alloc(rig, HELD, 4096) != 0;
            rig_mark(rig, "step");
        }
        END_WITH(count == 40 ? GROWTH_RISING : GROWTH_GROWS);
    }
}

TEST(a_buffer_that_is_made_anew_in_each_pass_carries_nothing_over)
{
    begin(false);
    for (uint64_t step = 1; step <= 100; step++) {
        uint64_t buffer = rig_alloc(rig, HELD, 1000 * step);
        repeat(TEMPORARY, 3);
        rig_free(rig, buffer);
    }
    END_WITH(GROWTH_RISING);
}

TEST(a_loop_in_forward_needs_more_passes_than_a_sequence_has)
{
    for (int passes = 300; passes < 10000; passes *= 16) {
        begin(true);
        rig->library = "forward";
        for (int pass = 0; pass < passes; pass++) {
            rig->library_line = 1;
            repeat(HELD, 1);
            rig->library_line = 2;
            rig_alloc(rig, HELD, 4096);
        }
        END_WITH(passes > 300 ? GROWTH_GROWS : GROWTH_RISING);
    }
}

/* Each trial has stacks of its own, which hold blocks only while it runs. */
TEST(what_stacks_freed_after_their_last_allocation_is_not_in_their_sum)
{
    begin(true);
    static const char *const models[] = {"mlp", "resnet", "lstm", "vit", "unet", "gan"};
    for (size_t trial = 0; trial < COUNT_OF(models); trial++) {
        rig->library = NULL;
        repeat(TEMPORARY, 1);
        rig->library = models[trial];
        for (int layer = 0; layer < 10; layer++)
            held[held_count++] = rig_alloc(rig, HELD, 4096);
        rig->library = NULL;
        repeat(OTHER, 20);
        drop();
    }
    assert_int_not_equal(rig_outcome(rig, HELD), GROWTH_GROWS);
    rig_close(rig);
}

TEST(a_librarys_handles_need_more_steps)
{
    const int counts[] = {32, 100, 200, 600};
    for (size_t kind = 0; kind < COUNT_OF(counts); kind++) {
        begin(false);
        rig->resource = RESOURCE_STREAM;
        rig->library = "record";
        unsigned short random[3] = {1, 2, 3};
        for (int made = 0; made < counts[kind];) {
            if (kind < 2 || nrand48(random) % 4 == 0)
                made += rig_alloc(rig, HELD, 0) != 0;
            rig_mark(rig, "step");
        }
        END_WITH(kind % 2 ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(a_librarys_events_may_wait_to_be_collected)
{
    for (int steps = 100; steps <= 300; steps += 200) {
        begin(false);
        rig->resource = RESOURCE_EVENT;
        rig->library = "all_reduce";
        for (int step = 0; step < steps; step++) {
            rig_alloc(rig, HELD, 0);
            rig_mark(rig, "step");
        }
        END_WITH(steps == 100 ? GROWTH_RISING : GROWTH_GROWS);
    }
}

static sem_t worked;

static void *work(void *buffers)
{
    pile_up(*(int *)buffers, 10, 0);
    sem_post(&worked);
    return NULL;
}

TEST(a_few_buffers_for_each_worker_do_not_grow)
{
    for (int buffers = 1; buffers <= 4; buffers++) {
        begin(false);
        pthread_t workers[8];
        sem_init(&worked, 0, 0);
        for (size_t i = 0; i < COUNT_OF(workers); i++) {
            assert_int_equal(pthread_create(&workers[i], NULL, work, &buffers), 0);
            sem_wait(&worked);
        }
        for (size_t i = 0; i < COUNT_OF(workers); i++)
            pthread_join(workers[i], NULL);
        END_WITH(buffers < 4 ? GROWTH_NONE : GROWTH_GROWS);
    }
}

struct worker {
    sem_t turn;
    uint64_t held[200];
    size_t count;
};

/* It takes one step whenever it is its turn, and frees its pile after the last. */
static void *pile_up_in_turn(void *argument)
{
    struct worker *worker = argument;
    while (worker->count < COUNT_OF(worker->held)) {
        sem_wait(&worker->turn);
        repeat(TEMPORARY, 1);
        worker->held[worker->count++] = rig_alloc(rig, HELD, 4096);
        for (size_t i = 0; worker->count == COUNT_OF(worker->held) && i < worker->count; i++)
            rig_free(rig, worker->held[i]);
        sem_post(&worked);
    }
    return NULL;
}

TEST(threads_that_pile_up_until_they_end_are_shown_however_they_take_turns)
{
    for (unsigned short seed = 1; seed <= 60; seed++) {
        begin(false);
        struct worker workers[6] = {0};
        pthread_t threads[COUNT_OF(workers)];
        size_t count = 2 + seed % 5, done = 0;
        unsigned short random[3] = {7, seed, (unsigned short)(seed * 7919)};
        sem_init(&worked, 0, 0);
        for (size_t i = 0; i < count; i++) {
            sem_init(&workers[i].turn, 0, 0);
            assert_int_equal(pthread_create(&threads[i], NULL, pile_up_in_turn, &workers[i]), 0);
        }
        while (done < count * COUNT_OF(workers->held)) {
            struct worker *worker = &workers[(size_t)nrand48(random) % count];
            long steps = 1 + nrand48(random) % (3 * seed);
            for (; steps > 0 && worker->count < COUNT_OF(worker->held); steps--, done++) {
                sem_post(&worker->turn);
                sem_wait(&worked);
            }
        }
        for (size_t i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
        if (rig_outcome(rig, HELD) == GROWTH_NONE)
            fail_msg("%zu threads are silent with the seed %u", count, seed);
        rig_close(rig);
    }
}

TEST(a_ring_may_be_refilled_from_another_line)
{
    for (int kind = 0; kind < 4; kind++) {
        begin(true);
        for (size_t step = 0; step < 300; step++) {
            repeat(TEMPORARY, 1);
            size_t full = kind == 3 ? 100 : 200;
            if (step >= full && step < 2 * full && kind != 1)
                rig_free(rig, held[step - full]);
            held[step] =
                rig_alloc(rig, step < full ? OTHER : HELD, kind == 2 && step >= full ? 9000 : 4096);
        }
        END_WITH(kind == 0 ? GROWTH_RISING : GROWTH_GROWS);
    }
}

TEST(what_the_interpreters_exit_makes_is_no_work)
{
    begin(false);
    pile_up(100, 1, 0);
    for (uint64_t event = 1; event <= 100; event++)
        ledger_alloc(rig->ledger, &(struct call_facts){.name = "cuEventCreate"},
                     &(struct new_block){.key = {event, RESOURCE_EVENT, 0}});
    assert_true(rig_report(rig));
    EACH (finding, rig->report.findings)
        if (finding->resource == RESOURCE_DEVICE)
            assert_true(finding->growth->conclusive);
    assert_true(rig->report.growth.judged);
    rig_close(rig);
}

TEST(evidence_is_found_among_thousands_of_stacks)
{
    begin(true);
    for (uint32_t line = 100; line < 5000; line++) {
        repeat(line, 1);
        if (line != 2500)
            continue;
        pile_up(1000, 1, 0);
        rig_temporary(rig, OTHER, UINT64_C(1000) * 4096);
        drop();
    }
    END_WITH(GROWTH_DROPPED);
}

TEST(only_a_failure_that_ends_a_working_loop_counts)
{
    for (int kind = 0; kind < 3; kind++) {
        begin(true);
        pile_up(4, kind > 0, 0);
        if (kind == 1)
            rig_run_out(rig, TEMPORARY);
        pile_up(5, kind > 0, 0);
        repeat(OTHER, kind == 2 ? 2 : 0);
        if (kind != 1)
            rig_run_out(rig, TEMPORARY);
        assert_int_not_equal(rig_outcome(rig, HELD), GROWTH_GROWS);
        rig_close(rig);
    }
}

TEST(a_script_may_end_with_less_than_a_pass_of_work)
{
    for (int closing = 2; closing <= 8; closing += 6) {
        begin(true);
        pile_up(100, 5, 0);
        repeat(OTHER, closing);
        drop();
        END_WITH(closing == 2 ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(a_long_last_phase_grows)
{
    begin(true);
    repeat(OTHER, 5000);
    pile_up(300, 1, 0);
    END_WITH(GROWTH_GROWS);
}

TEST(what_follows_the_drop_does_not_matter)
{
    begin(false);
    pile_up(300, 1, 0);
    drop();
    rig_temporary(rig, OTHER, UINT64_C(300) * 4096);
    repeat(OTHER + 1, 1000);
    END_WITH(GROWTH_GROWS);
}

TEST(a_script_that_only_allocates_must_end_there)
{
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        begin(false);
        pile_up(100, 0, 0);
        repeat(OTHER, goes_on);
        END_WITH(goes_on ? GROWTH_RISING : GROWTH_GROWS);
    }
}

TEST(an_earlier_block_or_a_later_loops_is_no_gathering)
{
    for (int is_earlier = 0; is_earlier < 2; is_earlier++) {
        begin(true);
        if (is_earlier)
            rig_alloc(rig, OTHER, UINT64_C(300) * 4096);
        pile_up(300, 1, 0);
        for (int i = 0; i < 30 * !is_earlier; i++)
            rig_temporary(rig, OTHER, UINT64_C(300) * 4096);
        END_WITH(GROWTH_GROWS);
    }
}

TEST(a_training_loops_pile_is_gathered_only_if_it_is_dropped)
{
    for (int is_dropped = 0; is_dropped < 2; is_dropped++) {
        begin(true);
        for (int step = 0; step < 100; step++) {
            pile_up(1, 1, 0);
            rig->in_backward = true;
            repeat(TEMPORARY, 1);
            rig->in_backward = false;
        }
        rig_temporary(rig, OTHER, UINT64_C(100) * 4096);
        if (is_dropped)
            drop();
        END_WITH(is_dropped ? GROWTH_DROPPED : GROWTH_GROWS);
    }
}

TEST(small_blocks_that_stay_are_not_gathered_by_any_small_one)
{
    begin(true);
    for (int step = 0; step < 1000; step++) {
        repeat(TEMPORARY, 1);
        rig_alloc(rig, HELD, 512);
    }
    rig_temporary(rig, OTHER, 512);
    END_WITH(GROWTH_GROWS);
}

TEST(a_pile_that_no_work_made_is_not_shown)
{
    for (int waits = 0; waits < 2; waits++) {
        begin(false);
        for (int level = 0; level < 3; level++) {
            pile_up(100, 0, waits);
            drop();
        }
        END_WITH(waits ? GROWTH_DROPPED : GROWTH_NONE);
    }
}

TEST(the_users_own_uneven_blocks_need_no_more_steps)
{
    begin(false);
    unsigned short random[3] = {4, 5, 6};
    for (int made = 0; made < 40;) {
        if (nrand48(random) % 8 == 0)
            made += rig_alloc(rig, HELD, 4096) != 0;
        rig_mark(rig, "step");
    }
    END_WITH(GROWTH_GROWS);
}

TEST(a_pile_that_comes_and_goes_between_marks_is_shown)
{
    for (int steps = 390; steps <= 402; steps += 12) {
        begin(false);
        for (int step = 1; step <= steps; step++) {
            pile_up(1, 0, 0);
            rig_mark(rig, "step");
            if (step % 100 == 0)
                drop();
        }
        END_WITH(GROWTH_DROPPED);
    }
}

TEST(a_pile_in_an_earlier_loop_is_not_replaced)
{
    begin(false);
    for (int step = 0; step < 400; step++) {
        repeat(OTHER + 1, 1);
        held[held_count++] = rig_alloc(rig, OTHER, 4096);
    }
    rig->caller++;
    pile_up(300, 1, 0);
    drop();
    END_WITH(GROWTH_GROWS);
}

TEST(a_pools_segment_gathers_nothing)
{
    begin(true);
    pile_up(300, 1, 0);
    rig_alloc_with_segment(rig, OTHER, UINT64_C(3) * 4096);
    END_WITH(GROWTH_GROWS);
}

TEST(a_buffer_does_not_follow_itself_or_another_that_is_kept)
{
    begin(false);
    uint64_t buffers[2] = {0};
    for (uint64_t step = 0; step < 200; step++) {
        repeat(TEMPORARY, 1);
        uint64_t buffer = rig_alloc(rig, step % 2 ? HELD : OTHER, 1000 * (step + 1));
        if (buffers[step % 2])
            rig_free(rig, buffers[step % 2]);
        buffers[step % 2] = buffer;
    }
    END_WITH(GROWTH_GROWS);
}

TEST(a_librarys_contexts_need_no_more_steps)
{
    begin(false);
    rig->resource = RESOURCE_CONTEXT;
    rig->library = "connect";
    for (int step = 0; step < 10; step++) {
        rig_alloc(rig, HELD, 0);
        rig_mark(rig, "step");
    }
    END_WITH(GROWTH_GROWS);
}

TEST(a_few_passes_that_only_allocate_are_not_worth_a_finding)
{
    begin(false);
    pile_up(10, 0, 0);
    END_WITH(GROWTH_NONE);
}

TEST(the_doubt_says_whether_a_rise_is_short_or_slowing)
{
    for (int is_long = 0; is_long < 2; is_long++) {
        begin(false);
        for (int step = 1, made = 0; step <= 400; step++) {
            for (; made * made < (is_long ? 4 * step : step / 4); made++)
                rig_alloc(rig, HELD, 4096);
            rig_mark(rig, "step");
        }
        assert_true(rig_report(rig));
        assert_non_null(strstr(rig_finding(rig, HELD)->growth->doubt, is_long ? "slowing" : "few"));
        rig_close(rig);
    }
}

TEST(a_copy_that_replaces_the_last_follows_its_input)
{
    for (int keeps_all = 0; keeps_all < 2; keeps_all++) {
        begin(true);
        for (size_t trial = 1, old = 0; trial <= 10; trial++) {
            for (size_t layer = 0; layer < 2 * trial; layer++)
                held[held_count++] = rig_alloc(rig, HELD, 4096);
            while (!keeps_all && old + 2 * trial < held_count)
                rig_free(rig, held[old++]);
            rig_mark(rig, "trial");
        }
        END_WITH(keeps_all ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(a_stack_that_stops_freeing_replaces_nothing)
{
    begin(true);
    for (int step = 0; step < 300; step++) {
        repeat(HELD, step < 180);
        pile_up(step >= 180, 0, 0);
        rig_mark(rig, "step");
    }
    END_WITH(GROWTH_GROWS);
}

static void *use_cache(void *steps)
{
    for (int step = 0; step < *(int *)steps; step++) {
        if (held_count >= 190)
            rig_free(rig, held[held_count - 190]);
        pile_up(1, 1, 0);
    }
    sem_post(&worked);
    return NULL;
}

/* The second thread's first frees could also be the first thread's clean-up. */
TEST(a_cache_that_threads_share_must_have_evicted_for_a_while)
{
    for (int steps = 100; steps <= 110; steps += 10) {
        begin(false);
        pthread_t workers[2];
        sem_init(&worked, 0, 0);
        for (size_t i = 0; i < COUNT_OF(workers); i++) {
            assert_int_equal(pthread_create(&workers[i], NULL, use_cache, &steps), 0);
            sem_wait(&worked);
        }
        for (size_t i = 0; i < COUNT_OF(workers); i++)
            pthread_join(workers[i], NULL);
        assert_int_equal(rig_outcome(rig, HELD) == GROWTH_NONE, steps == 110);
        rig_close(rig);
    }
}

TEST(a_librarys_streams_need_more_steps_if_they_come_all_at_once)
{
    for (int temporaries = 0; temporaries < 2; temporaries++) {
        rig = rig_open_with_source("for device in range(128): Stream()\n");
        rig->resource = RESOURCE_STREAM;
        for (int made = 0; made < 128; made++) {
            rig->library = NULL;
            repeat(HELD, temporaries);
            rig->library = "new_stream";
            rig_alloc(rig, HELD, 0);
        }
        END_WITH(temporaries ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(the_users_own_events_need_no_more_steps)
{
    begin(false);
    rig->resource = RESOURCE_EVENT;
    pile_up(50, 1, 0);
    END_WITH(GROWTH_GROWS);
}

TEST(only_a_pool_rounds_its_blocks_up)
{
    begin(false);
    for (int step = 0; step < 1000; step++) {
        repeat(TEMPORARY, 1);
        held[held_count++] = rig_alloc(rig, HELD, 512);
    }
    rig_temporary(rig, OTHER, 4096);
    drop();
    END_WITH(GROWTH_GROWS);
}

TEST(between_marks_only_the_drop_confirms_a_gathering)
{
    for (int is_dropped = 0; is_dropped < 2; is_dropped++) {
        begin(true);
        for (int step = 0; step < 50; step++) {
            pile_up(1, 0, 0);
            rig_mark(rig, "step");
        }
        rig_temporary(rig, OTHER, UINT64_C(50) * 4096);
        if (is_dropped)
            drop();
        END_WITH(is_dropped ? GROWTH_DROPPED : GROWTH_GROWS);
    }
}

TEST(a_librarys_long_loop_must_free_temporaries)
{
    for (int temporaries = 0; temporaries < 2; temporaries++) {
        rig = rig_open_with_source("load()\n");
        held_count = 0;
        rig->library = "load";
        for (int pass = 0; pass < 300; pass++) {
            rig->library_line = 1;
            repeat(HELD, temporaries);
            rig->library_line = 2;
            pile_up(1, 0, 1);
        }
        END_WITH(temporaries ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(what_was_there_before_tracing_began_is_no_work_and_no_growth)
{
    begin(true);
    rig->flags = ACCOUNT_EARLIER;
    for (int block = 0; block < 1000; block++)
        rig_alloc(rig, OTHER, 64);
    rig->flags = 0;
    pile_up(50, 1, 0);
    assert_int_equal(rig_outcome(rig, OTHER), GROWTH_NONE);
    END_WITH(GROWTH_GROWS);
}

TEST(new_blocks_may_take_the_places_of_those_from_before_tracing_began)
{
    begin(true);
    for (int step = 0; step < 100; step++) {
        pile_up(1, 1, 0);
        rec_earlier_frees_count(rig->writer.header, rig->time);
    }
    END_WITH(GROWTH_RISING);
}

TEST(a_few_trials_are_shown_though_work_follows_them)
{
    begin(false);
    pile_up(6, 12, 0);
    for (uint32_t line = 100; line < 140; line++)
        repeat(line, 1);
    END_WITH(GROWTH_RISING);
}

TEST(what_a_few_passes_leave_has_a_rate_only_if_it_leaks)
{
    for (int is_dropped = 0; is_dropped < 2; is_dropped++) {
        begin(false);
        pile_up(10, 0, 0);
        if (is_dropped)
            drop();
        rig->has_ended = true;
        END_WITH(is_dropped ? GROWTH_NONE : GROWTH_RISING);
    }
}

TEST(what_is_kept_on_purpose_has_a_rate_only_if_it_grows)
{
    for (int passes = 10; passes <= 100; passes += 90) {
        begin(false);
        rig->flags = ACCOUNT_KEPT;
        pile_up(passes, 1, 0);
        END_WITH(passes == 10 ? GROWTH_NONE : GROWTH_GROWS);
    }
}

TEST(a_rise_that_is_explained_is_in_no_sum)
{
    begin(true);
    for (size_t step = 0; step < 300; step++) {
        rig->library = NULL;
        repeat(TEMPORARY, 1);
        if (step >= 200)
            rig_free(rig, held[step - 200]);
        held[step] = rig_alloc(rig, step < 200 ? OTHER : HELD, 4096);
        rig->library = "temporary";
        repeat(HELD, 1);
    }
    END_WITH(GROWTH_RISING);
}

TEST(a_clean_up_before_the_last_mark_does_not_empty_a_stack_between_marks)
{
    begin(false);
    for (int step = 1; step <= 50; step++) {
        if (step == 50)
            drop();
        pile_up(1, 0, 0);
        rig_mark(rig, "step");
    }
    END_WITH(GROWTH_GROWS);
}

TEST(what_a_teardown_took_was_not_dropped)
{
    begin(true);
    pile_up(48, 3, 0);
    repeat(OTHER, 10);
    ledger_end_pool(rig->ledger, &(struct call_facts){.name = "destroy"}, rig->pool);
    END_WITH(GROWTH_GROWS);
}

/* It has no Python stack. */
static uint64_t native_alloc(const char *call)
{
    uint64_t address = ++rig->addresses << 32;
    ledger_alloc(rig->ledger, &(struct call_facts){.name = call},
                 &(struct new_block){.key = {address, RESOURCE_DEVICE, 0}, .size = 4096});
    return address;
}

static void end_native_with(enum growth_outcome outcome)
{
    assert_true(rig_report(rig));
    const struct growth *growth = NULL;
    EACH (finding, rig->report.findings)
        growth = growth ?: finding->growth;
    assert_int_equal(growth ? growth->outcome : GROWTH_NONE, outcome);
    rig_close(rig);
}

TEST(native_code_that_only_allocates_grows_in_a_worker_that_its_parent_ended)
{
    for (int is_stopped = 0; is_stopped < 2; is_stopped++) {
        begin(false);
        for (int request = 0; request < 100; request++)
            native_alloc("cuMemAlloc_v2");
        rig->has_ended = true;
        rig->writer.header->stop_tick = (uint64_t)is_stopped;
        end_native_with(is_stopped ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(in_native_code_waits_are_work_while_the_pile_is_held)
{
    for (int kind = 0; kind < 3; kind++) {
        begin(false);
        for (int request = 0; request < 300; request++)
            held[held_count++] = native_alloc("cuMemAlloc_v2");
        if (kind == 1)
            drop();
        for (int wait = 0; wait < 300; wait++)
            ledger_count_wait(rig->ledger);
        if (kind == 2)
            drop();
        end_native_with(kind == 1 ? GROWTH_GROWS : GROWTH_RISING);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_that_ends_the_program_grows_whatever_is_cleaned_up),
        cmocka_unit_test(a_short_loop_whose_blocks_are_then_used_may_be_set_up),
        cmocka_unit_test(many_passes_or_an_inner_loop_are_no_set_up),
        cmocka_unit_test(a_few_passes_before_other_work_are_not_worth_a_finding),
        cmocka_unit_test(long_work_after_the_loop_leaves_it_open),
        cmocka_unit_test(a_scripts_waits_after_its_loop_are_no_work),
        cmocka_unit_test(a_loop_that_trains_grows_whatever_follows),
        cmocka_unit_test(a_loop_that_only_allocates_builds_what_follows_it),
        cmocka_unit_test(a_loop_that_frees_nothing_grows_if_it_is_long_or_waits),
        cmocka_unit_test(a_loop_that_runs_out_of_memory_grows),
        cmocka_unit_test(a_scripts_short_last_phase_is_not_its_loop),
        cmocka_unit_test(a_librarys_own_loop_is_not_the_users),
        cmocka_unit_test(a_pile_that_is_joined_into_one_block_was_gathered),
        cmocka_unit_test(a_large_pile_that_comes_and_goes_is_shown),
        cmocka_unit_test(a_buffer_follows_its_input_if_temporaries_do),
        cmocka_unit_test(blocks_that_never_fit_again_grow_though_temporaries_get_larger),
        cmocka_unit_test(small_tensors_are_gathered_into_less_than_their_blocks),
        cmocka_unit_test(a_gathered_pile_may_stay_until_the_end),
        cmocka_unit_test(a_librarys_uneven_blocks_need_more_steps),
        cmocka_unit_test(a_buffer_that_is_made_anew_in_each_pass_carries_nothing_over),
        cmocka_unit_test(a_loop_in_forward_needs_more_passes_than_a_sequence_has),
        cmocka_unit_test(what_stacks_freed_after_their_last_allocation_is_not_in_their_sum),
        cmocka_unit_test(a_librarys_handles_need_more_steps),
        cmocka_unit_test(a_librarys_events_may_wait_to_be_collected),
        cmocka_unit_test(a_few_buffers_for_each_worker_do_not_grow),
        cmocka_unit_test(threads_that_pile_up_until_they_end_are_shown_however_they_take_turns),
        cmocka_unit_test(a_ring_may_be_refilled_from_another_line),
        cmocka_unit_test(what_the_interpreters_exit_makes_is_no_work),
        cmocka_unit_test(evidence_is_found_among_thousands_of_stacks),
        cmocka_unit_test(only_a_failure_that_ends_a_working_loop_counts),
        cmocka_unit_test(a_script_may_end_with_less_than_a_pass_of_work),
        cmocka_unit_test(a_long_last_phase_grows),
        cmocka_unit_test(what_follows_the_drop_does_not_matter),
        cmocka_unit_test(a_script_that_only_allocates_must_end_there),
        cmocka_unit_test(an_earlier_block_or_a_later_loops_is_no_gathering),
        cmocka_unit_test(a_training_loops_pile_is_gathered_only_if_it_is_dropped),
        cmocka_unit_test(small_blocks_that_stay_are_not_gathered_by_any_small_one),
        cmocka_unit_test(a_pile_that_no_work_made_is_not_shown),
        cmocka_unit_test(the_users_own_uneven_blocks_need_no_more_steps),
        cmocka_unit_test(a_pile_that_comes_and_goes_between_marks_is_shown),
        cmocka_unit_test(a_pile_in_an_earlier_loop_is_not_replaced),
        cmocka_unit_test(a_pools_segment_gathers_nothing),
        cmocka_unit_test(a_buffer_does_not_follow_itself_or_another_that_is_kept),
        cmocka_unit_test(a_librarys_contexts_need_no_more_steps),
        cmocka_unit_test(a_few_passes_that_only_allocate_are_not_worth_a_finding),
        cmocka_unit_test(the_doubt_says_whether_a_rise_is_short_or_slowing),
        cmocka_unit_test(a_copy_that_replaces_the_last_follows_its_input),
        cmocka_unit_test(a_stack_that_stops_freeing_replaces_nothing),
        cmocka_unit_test(a_cache_that_threads_share_must_have_evicted_for_a_while),
        cmocka_unit_test(a_librarys_streams_need_more_steps_if_they_come_all_at_once),
        cmocka_unit_test(the_users_own_events_need_no_more_steps),
        cmocka_unit_test(only_a_pool_rounds_its_blocks_up),
        cmocka_unit_test(between_marks_only_the_drop_confirms_a_gathering),
        cmocka_unit_test(a_librarys_long_loop_must_free_temporaries),
        cmocka_unit_test(what_was_there_before_tracing_began_is_no_work_and_no_growth),
        cmocka_unit_test(new_blocks_may_take_the_places_of_those_from_before_tracing_began),
        cmocka_unit_test(a_few_trials_are_shown_though_work_follows_them),
        cmocka_unit_test(what_a_few_passes_leave_has_a_rate_only_if_it_leaks),
        cmocka_unit_test(what_is_kept_on_purpose_has_a_rate_only_if_it_grows),
        cmocka_unit_test(a_rise_that_is_explained_is_in_no_sum),
        cmocka_unit_test(a_clean_up_before_the_last_mark_does_not_empty_a_stack_between_marks),
        cmocka_unit_test(what_a_teardown_took_was_not_dropped),
        cmocka_unit_test(native_code_that_only_allocates_grows_in_a_worker_that_its_parent_ended),
        cmocka_unit_test(in_native_code_waits_are_work_while_the_pile_is_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
