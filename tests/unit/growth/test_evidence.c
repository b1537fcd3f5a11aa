/* Each test has one steady rise that a piece of evidence explains, and mostly its twin without. */
#include "ledger/history_log.h"
#include "piles.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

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

TEST(new_blocks_may_take_the_places_of_those_from_before_tracing_began)
{
    begin(true);
    for (int step = 0; step < 100; step++) {
        pile_up(1, 1, 0);
        rec_earlier_frees_count(rig->writer.header, rig->time);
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

TEST(a_kv_cache_explains_no_blocks_that_pile_up_beside_it)
{
    rig = rig_open_with_source("for token in tokens:\n    k = cat([k, new])\n    keep()\n");
    rig->function = "_call_impl";
    for (uint64_t token = 1, old = 0; token <= 300; token++) {
        uint64_t cache = rig_alloc(rig, 2, 1024 * token);
        if (old)
            rig_free(rig, old);
        old = cache;
        rig_alloc(rig, 3, 4096);
    }
    assert_int_equal(rig_outcome(rig, 2), GROWTH_RISING);
    assert_int_equal(rig_outcome(rig, 3), GROWTH_GROWS);
    rig_close(rig);
}

TEST(one_long_run_of_an_inner_loop_carries_nothing_over)
{
    const int lengths[] = {10, 12, 9, 14, 11, 13, 200};
    for (int keeps_all = 0; keeps_all < 2; keeps_all++) {
        rig = rig_open_with_source("for n in lengths:\n"
                                   "    for t in range(n):\n"
                                   "        parts.append(f())\n"
                                   "    use(parts)\n");
        uint64_t parts[200];
        for (size_t run = 0; run < COUNT_OF(lengths); run++) {
            for (int i = 0; i < lengths[run]; i++) {
                rig_temporary(rig, 3, 64);
                ledger_python_instruction(1);
                parts[i] = rig_alloc(rig, 3, 4096);
                ledger_python_instruction(0);
            }
            rig_temporary(rig, 4, 64);
            for (int i = 0; !keeps_all && run + 1 < COUNT_OF(lengths) && i < lengths[run]; i++)
                rig_free(rig, parts[i]);
        }
        assert_int_equal(rig_outcome(rig, 3), keeps_all ? GROWTH_GROWS : GROWTH_RISING);
        rig_close(rig);
    }
}

/* Each call makes a new state of 30 blocks, and 8 of every tenth state are kept. */
TEST(a_compiled_step_is_one_pass_and_its_state_no_part_of_the_rise)
{
    rig = rig_open_with_source("for i in range(300):\n    state = step(state)\n");
    uint64_t parts[30] = {0};
    for (uint32_t step = 0; step < 300; step++) {
        uint64_t old[COUNT_OF(parts)];
        memcpy(old, parts, sizeof old);
        ledger_framework_call(step + 1);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            parts[i] = rig_alloc(rig, 2, 1000);
        ledger_framework_call(0);
        for (size_t i = step % 10 == 1 ? 8 : 0; step && i < COUNT_OF(old); i++)
            rig_free(rig, old[i]);
    }
    assert_int_equal(rig_outcome(rig, 2), GROWTH_GROWS);
    assert_int_equal(rig_finding(rig, 2)->growth->iterations, 300);
    assert_in_range(rig_rate(rig, 2).bytes, 760, 840);
    rig_close(rig);
}

TEST(buffers_that_followed_their_input_and_are_long_gone_do_not_rise)
{
    for (int row = 0; row < 3; row++) {
        bool goes_on = row > 0, stays = row == 2;
        rig = rig_open();
        uint64_t old = 0;
        for (uint64_t step = 1; step <= 40; step++) {
            rig_temporary(rig, TEMPORARY, 64 * step);
            uint64_t buffer = rig_alloc(rig, HELD, 1000 * step);
            if (old)
                rig_free(rig, old);
            old = buffer;
        }
        if (!stays)
            rig_free(rig, old);
        for (int step = 0; goes_on && step < 200; step++)
            rig_temporary(rig, OTHER, 64);
        assert_int_equal(rig_outcome(rig, HELD), row == 1 ? GROWTH_NONE : GROWTH_RISING);
        rig_close(rig);
    }
}

TEST(what_lies_inside_a_bounded_deques_entries_is_bounded_too)
{
    for (int is_inside = 0; is_inside < 2; is_inside++) {
        rig = rig_open();
        for (int i = 0; i < 300; i++) {
            rig_temporary(rig, 2, 64);
            rig_alloc(rig, 1, 1000);
        }
        rig_hold(rig, "recent[*]", (struct rec_path){.flags = PATH_PILES, .bound = 3}, 100);
        rig_hold(rig, is_inside ? "recent[*][*]" : "other[*]", (struct rec_path){0}, 100);
        rig_hold(rig, "params[*]", (struct rec_path){0}, 100);
        assert_int_equal(rig_outcome(rig, 1), is_inside ? GROWTH_BOUNDED : GROWTH_GROWS);
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pile_that_is_joined_into_one_block_was_gathered),
        cmocka_unit_test(a_large_pile_that_comes_and_goes_is_shown),
        cmocka_unit_test(a_buffer_follows_its_input_if_temporaries_do),
        cmocka_unit_test(blocks_that_never_fit_again_grow_though_temporaries_get_larger),
        cmocka_unit_test(small_tensors_are_gathered_into_less_than_their_blocks),
        cmocka_unit_test(a_gathered_pile_may_stay_until_the_end),
        cmocka_unit_test(a_buffer_that_is_made_anew_in_each_pass_carries_nothing_over),
        cmocka_unit_test(a_few_buffers_for_each_worker_do_not_grow),
        cmocka_unit_test(threads_that_pile_up_until_they_end_are_shown_however_they_take_turns),
        cmocka_unit_test(a_ring_may_be_refilled_from_another_line),
        cmocka_unit_test(evidence_is_found_among_thousands_of_stacks),
        cmocka_unit_test(an_earlier_block_or_a_later_loops_is_no_gathering),
        cmocka_unit_test(a_training_loops_pile_is_gathered_only_if_it_is_dropped),
        cmocka_unit_test(small_blocks_that_stay_are_not_gathered_by_any_small_one),
        cmocka_unit_test(a_pile_that_no_work_made_is_not_shown),
        cmocka_unit_test(a_pile_that_comes_and_goes_between_marks_is_shown),
        cmocka_unit_test(a_pile_in_an_earlier_loop_is_not_replaced),
        cmocka_unit_test(a_pools_segment_gathers_nothing),
        cmocka_unit_test(a_buffer_does_not_follow_itself_or_another_that_is_kept),
        cmocka_unit_test(the_doubt_says_whether_a_rise_is_short_or_slowing),
        cmocka_unit_test(a_copy_that_replaces_the_last_follows_its_input),
        cmocka_unit_test(a_stack_that_stops_freeing_replaces_nothing),
        cmocka_unit_test(a_cache_that_threads_share_must_have_evicted_for_a_while),
        cmocka_unit_test(only_a_pool_rounds_its_blocks_up),
        cmocka_unit_test(between_marks_only_the_drop_confirms_a_gathering),
        cmocka_unit_test(new_blocks_may_take_the_places_of_those_from_before_tracing_began),
        cmocka_unit_test(a_clean_up_before_the_last_mark_does_not_empty_a_stack_between_marks),
        cmocka_unit_test(a_kv_cache_explains_no_blocks_that_pile_up_beside_it),
        cmocka_unit_test(one_long_run_of_an_inner_loop_carries_nothing_over),
        cmocka_unit_test(a_compiled_step_is_one_pass_and_its_state_no_part_of_the_rise),
        cmocka_unit_test(buffers_that_followed_their_input_and_are_long_gone_do_not_rise),
        cmocka_unit_test(what_lies_inside_a_bounded_deques_entries_is_bounded_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
