/* What a library makes for itself may be a cache or a workspace, and so is slower to fail. */
#include "piles.h"

#include <stdlib.h>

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

/* The rig gives these functions' names to the frames of a library. */
void cudnnCreate(void);
void get_blas_handle(void) __asm__("_ZN2at4cuda24getCurrentCUDABlasHandleEv");

void free_pinned(void) __asm__("_ZN2at24CachingHostAllocatorImpl4freeEPv");

void free_pinned(void)
{
    held_count = 3;
}

void cudnnCreate(void)
{
    held_count = 1;
}

void get_blas_handle(void)
{
    held_count = 2;
}

TEST(the_modules_behind_a_librarys_handles_need_more_steps)
{
    for (int handles = 100; handles <= 300; handles += 200) {
        begin(false);
        rig->resource = RESOURCE_MODULE;
        rig_native(rig, "libcudnn.so.9@", (uintptr_t)cudnnCreate + 1);
        for (int step = 0; step < handles; step++) {
            rig_alloc(rig, HELD, 0);
            rig_mark(rig, "step");
        }
        END_WITH(handles == 100 ? GROWTH_RISING : GROWTH_GROWS);
    }
}

TEST(a_workspace_for_each_stream_does_not_grow)
{
    begin(true);
    rig_native(rig, "libtorch_cuda.so@", (uintptr_t)get_blas_handle + 1);
    for (int stream = 0; stream < 96; stream++) {
        rig_alloc(rig, HELD, 4096);
        rig_mark(rig, "step");
    }
    END_WITH(GROWTH_NONE);
}

TEST(the_events_of_a_pools_frees_do_not_grow)
{
    begin(false);
    rig->resource = RESOURCE_EVENT;
    rig_native(rig, "libtorch_cuda.so@", (uintptr_t)free_pinned + 1);
    pile_up(500, 0, 0);
    END_WITH(GROWTH_NONE);
}

TEST(a_workspace_gathers_nothing)
{
    begin(true);
    pile_up(300, 1, 0);
    rig_native(rig, "libtorch_cuda.so@", (uintptr_t)get_blas_handle + 1);
    rig_alloc(rig, OTHER, UINT64_C(300) * 4096);
    END_WITH(GROWTH_GROWS);
}

TEST(only_the_addresses_that_a_pool_reserves_are_left_out)
{
    static const struct {
        const char *stack, *file;
        enum resource resource;
        enum growth_outcome outcome;
    } rows[] = {
        {"libc10_cuda.so:10", NULL, RESOURCE_ADDRESS_RANGE, GROWTH_NONE},
        {"libc10_cuda.so:10", NULL, RESOURCE_STREAM, GROWTH_GROWS},
        {"libnccl.so:10", NULL, RESOURCE_ADDRESS_RANGE, GROWTH_GROWS},
        {NULL, "/site-packages/numba/cuda/driver.py", RESOURCE_ADDRESS_RANGE, GROWTH_GROWS},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        begin(false);
        rig->resource = rows[i].resource;
        rig->library = rows[i].file ? "reserve" : NULL;
        rig->library_file = rows[i].file;
        if (rows[i].stack)
            rig_native(rig, rows[i].stack);
        for (int step = 0; step < 300; step++) {
            rig_alloc(rig, HELD, 1 << 21);
            rig_mark(rig, "step");
        }
        END_WITH(rows[i].outcome);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_librarys_uneven_blocks_need_more_steps),
        cmocka_unit_test(a_librarys_handles_need_more_steps),
        cmocka_unit_test(a_librarys_events_may_wait_to_be_collected),
        cmocka_unit_test(the_users_own_uneven_blocks_need_no_more_steps),
        cmocka_unit_test(a_librarys_contexts_need_no_more_steps),
        cmocka_unit_test(a_librarys_streams_need_more_steps_if_they_come_all_at_once),
        cmocka_unit_test(the_users_own_events_need_no_more_steps),
        cmocka_unit_test(the_modules_behind_a_librarys_handles_need_more_steps),
        cmocka_unit_test(a_workspace_for_each_stream_does_not_grow),
        cmocka_unit_test(the_events_of_a_pools_frees_do_not_grow),
        cmocka_unit_test(a_workspace_gathers_nothing),
        cmocka_unit_test(only_the_addresses_that_a_pool_reserves_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
