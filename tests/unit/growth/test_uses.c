/* Piles that the program needs: lists that it goes through, KV caches and pyramids. */
#include "scripts.h"

#include <stdio.h>

static void expect(struct rig *rig, uint32_t line, enum growth_outcome expected, const char *what)
{
    enum growth_outcome outcome = rig_outcome(rig, line);
    if (outcome != expected)
        fail_msg("%s: outcome %d, not %d: %s", what, outcome, expected,
                 outcome ? rig_finding(rig, line)->growth->doubt ?: "" : "");
    rig_close(rig);
}

/* Line 4 fills the list. */
static struct rig *fill(const char *before, const char *after, int passes, int blocks_in_pass)
{
    char source[400];
    snprintf(source, sizeof source,
             "%s\nfor step in range(n):\n    model()\n    kept.append(f())\n%s\n", before, after);
    struct rig *rig = rig_open_with_source(source);
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
    while (passes-- > 0) {
        repeat(rig, 3, 1);
        for (int i = 0; i < blocks_in_pass; i++)
            rig_alloc(rig, 4, 1024);
    }
    return rig;
}

TEST(a_list_is_needed_if_its_function_takes_each_entry)
{
    static const struct {
        const char *before, *after;
        bool is_needed;
    } rows[] = {
        {"", "for p in kept: write(p)", true},
        {"", "\n\nfor i, p in enumerate(self.kept): write(p)", true},
        {"", "rows = [p.cpu() for p in kept]", true},
        {"for p in kept: write(p)", "", true},
        {"", "for p in kept[-20:]: write(p)", false},
        {"", "for p in kept.keys(): write(p)", false},
        {"", "for i in range(len(kept)): write(p)", false},
        {"", "print(sum(p.numel() for p in kept))", false},
        {"", "if p in kept:", false},
        {"", "for kept in others: write(p)", false},
        {"", "for p in kept_before: write(p)", false},
        {"", "  def report():\n    for p in kept: write(p)", false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = fill(rows[i].before, rows[i].after, 300, 1);
        rig_hold(rig, "kept[*]", (struct rec_path){.entries = 300}, 300);
        expect(rig, 4, rows[i].is_needed ? GROWTH_RISING : GROWTH_GROWS, rows[i].after);
    }
}

TEST(a_list_of_callbacks_that_are_called_is_no_need_for_their_tensors)
{
    struct rig *rig = rig_open_with_source(
        "for step in range(n):\n    x = f()\n    kept.append(lambda: x)\nfor p in kept: p()\n");
    for (int step = 0; step < 300; step++)
        rig_alloc(rig, 2, 1024);
    rig_hold(rig, "kept[*]", (struct rec_path){.entries = 300}, 300);
    expect(rig, 2, GROWTH_GROWS, "callbacks");
}

static void free_each(struct rig *rig, const uint64_t *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rig_free(rig, blocks[i]);
}

/* No line appends to the list here, as when a pool of threads or gather() makes it. */
TEST(a_pile_is_needed_if_each_block_is_read_back)
{
    static const struct {
        const char *what, *pool, *path;
        uint32_t way;
        enum {
            NO_PILE,
            NEVER_FREED,
            FREED_BEFORE,
            FREED_AFTER
        } other;
        int waits_in_pass, waits_after;
        enum growth_outcome outcome;
    } rows[] = {
        {"named", "PyTorch", "results[*]", HOLD_REFERENCE, NO_PILE, 0, 300, GROWTH_RISING},
        {"in an expression", "CuPy", "results[*]", HOLD_UNNAMED, NO_PILE, 1, 300, GROWTH_RISING},
        {"in gather()", "PyTorch", "task._children[*]", HOLD_REFERENCE, NO_PILE, 0, 300,
         GROWTH_RISING},
        {"returned", "PyTorch", "handed_on[*]", HOLD_REFERENCE, NO_PILE, 0, 300, GROWTH_RISING},
        {"the waits of a checkpoint", "PyTorch", "unread[*]", HOLD_REFERENCE, NO_PILE, 0, 300,
         GROWTH_GROWS},
        {"both of a pair", "PyTorch", "results[*]", HOLD_REFERENCE, NEVER_FREED, 0, 600,
         GROWTH_RISING},
        {"one of a pair", "PyTorch", "results[*]", HOLD_REFERENCE, NEVER_FREED, 0, 300,
         GROWTH_GROWS},
        {"one of a pair that is freed", "PyTorch", "results[*]", HOLD_REFERENCE, FREED_AFTER, 0,
         300, GROWTH_GROWS},
        {"inputs that are gone", "PyTorch", "results[*]", HOLD_REFERENCE, FREED_BEFORE, 0, 300,
         GROWTH_RISING},
        {"half of them", "PyTorch", "results[*]", HOLD_REFERENCE, NO_PILE, 0, 150, GROWTH_GROWS},
        {"in every pass", "PyTorch", "results[*]", HOLD_REFERENCE, NO_PILE, 300, 0, GROWTH_GROWS},
        {"small views", "PyTorch", "results[*]", HOLD_VIEW, NO_PILE, 0, 300, GROWTH_GROWS},
        {"waits that may be frees", "tensors", "results[*]", HOLD_REFERENCE, NO_PILE, 0, 300,
         GROWTH_GROWS},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = rig_open_with_source("def work():\n"
                                               "    for result in results: result.cpu()\n"
                                               "    x = f()\n"
                                               "    z = f()\n"
                                               "    y = f()\n"
                                               "    return handed_on\n");
        uint32_t pool = rig->pool = ledger_pool(rig->ledger, rows[i].pool, true);
        uint64_t results[300], others[300];
        rig_native(rig, "libtorch_cuda.so:1");
        for (int input = 0; input < 300; input++)
            rig_alloc(rig, 9, 1024);
        for (int pass = 0; pass < 300; pass++) {
            if (pass < 100)
                rig_alloc(rig, 10 + (uint32_t)pass, 1024);
            repeat(rig, INNER, 1);
            rig->pool = 0;
            rig_alloc(rig, INNER, 1024);
            rig->pool = pool;
            if (rows[i].other != NO_PILE)
                others[pass] = rig_alloc(rig, OTHER, 1024);
            results[pass] = rig_alloc(rig, 5, 1024);
            for (int wait = 0; wait < rows[i].waits_in_pass; wait++)
                ledger_count_wait(rig->ledger);
        }
        rig_hold(rig, rows[i].path, (struct rec_path){.way = rows[i].way}, 300);
        rig_hold(rig, "<tuple>[0]", (struct rec_path){.way = HOLD_UNNAMED}, 1);
        if (rows[i].other == FREED_BEFORE)
            free_each(rig, others, COUNT_OF(others));
        for (int wait = 0; wait < rows[i].waits_after; wait++)
            ledger_count_wait(rig->ledger);
        free_each(rig, results, COUNT_OF(results));
        if (rows[i].other == FREED_AFTER)
            free_each(rig, others, COUNT_OF(others));
        expect(rig, 5, rows[i].outcome, rows[i].what);
    }
}

TEST(a_backlog_that_is_worked_off_in_the_end_grows)
{
    struct rig *rig = rig_open();
    rig->pool = ledger_pool(rig->ledger, "PyTorch", true);
    uint64_t backlog[50];
    for (int tick = 0; tick < 400; tick++) {
        repeat(rig, TEMPORARY, 1);
        repeat(rig, OTHER, 1);
        if (tick % 8 == 7)
            backlog[tick / 8] = rig_alloc(rig, LEAK, 1024);
    }
    rig_hold(rig, "<list>[*]", (struct rec_path){.way = HOLD_UNNAMED}, COUNT_OF(backlog));
    for (size_t i = 0; i < COUNT_OF(backlog); i++) {
        ledger_count_wait(rig->ledger);
        rig_free(rig, backlog[i]);
    }
    expect(rig, LEAK, GROWTH_GROWS, "backlog");
}

TEST(going_through_a_list_excuses_only_its_own_tensors_and_only_so_many)
{
    static const struct {
        const char *what, *path;
        int passes, blocks_in_pass;
        uint32_t way;
        uint64_t held;
    } rows[] = {
        {"parts of its entries", "kept[*].model", 300, 1, HOLD_REFERENCE, 300},
        {"what its views pin", "kept[*]", 300, 1, HOLD_VIEW, 300},
        {"few of the blocks", "kept[*]", 300, 1, HOLD_REFERENCE, 3},
        {"no container", "<cycle>[*]", 300, 1, HOLD_REFERENCE, 300},
        {"an inner loop's", "kept[*]", 300, 5, HOLD_REFERENCE, 1500},
        {"too many", "kept[*]", 5000, 1, HOLD_REFERENCE, 5000},
        {"out of memory", "kept[*]", 301, 1, HOLD_REFERENCE, 301},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig =
            fill("", "for p in kept: write(p)", rows[i].passes, rows[i].blocks_in_pass);
        rig_hold(rig, rows[i].path, (struct rec_path){.way = rows[i].way}, rows[i].held);
        if (rows[i].passes == 301)
            rig_run_out(rig, 4);
        expect(rig, 4, GROWTH_GROWS, rows[i].what);
    }
}

struct decoding {
    const char *what, *line, *function;
    int requests, tokens;
    bool resets, trains, piles;
    enum growth_outcome outcome;
};

/* Line 5 extends the cache, line 6 another buffer of the sequence, and line 7 one for all. */
static struct rig *decode(const struct decoding *row, uint32_t *judged)
{
    char source[400];
    snprintf(source, sizeof source,
             "for request in requests:\n    prompt()\n    for token in tokens:\n        embed()\n"
             "        %s\n        ids = cat(ids)\n    log = cat(log)\n",
             row->line);
    struct rig *rig = rig_open_with_source(source);
    rig->function = row->function;
    uint64_t buffers[3] = {0}, lengths[3] = {0};
    for (int step = 0; step < row->requests * row->tokens; step++) {
        bool is_first = step % row->tokens == 0, is_last = (step + 1) % row->tokens == 0;
        repeat(rig, 2, is_first ? 20 : 0);
        if (is_first && row->resets)
            lengths[0] = lengths[1] = 0;
        rig->in_backward = row->trains;
        call(rig, 4, row->trains ? "backward" : "embed");
        rig->in_backward = false;
        for (size_t i = 0; i < (is_last ? 3 : 2); i++) {
            uint64_t old = buffers[i];
            buffers[i] = rig_alloc(rig, 5 + (uint32_t)i, 1024 * ++lengths[i]);
            if (old && !row->piles)
                rig_free(rig, old);
        }
    }
    *judged = row->resets ? 7 : 5;
    return rig;
}

TEST(the_kv_cache_of_one_sequence_does_not_fail)
{
    static const char *const keys = "k = cat([k, new])";
    const struct decoding rows[] = {
        {"one sequence", keys, "_call_impl", 1, 300, .outcome = GROWTH_RISING},
        {"another buffer", "seen = cat([seen, new])", "_call_impl", 1, 300,
         .outcome = GROWTH_GROWS},
        {"no model", keys, "other", 1, 300, .outcome = GROWTH_GROWS},
        {"longer than a context", keys, "_call_impl", 1, 5000, .outcome = GROWTH_GROWS},
        {"never reset", keys, "_call_impl", 30, 10, .outcome = GROWTH_GROWS},
        {"a log beside it", keys, "_call_impl", 30, 30, .resets = true, .outcome = GROWTH_GROWS},
        {"training", keys, "_call_impl", 1, 300, .trains = true, .outcome = GROWTH_GROWS},
        {"each one kept", keys, "_call_impl", 1, 300, .piles = true, .outcome = GROWTH_GROWS},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint32_t line;
        struct rig *rig = decode(&rows[i], &line);
        expect(rig, line, rows[i].outcome, rows[i].what);
    }
}

TEST(blocks_whose_bytes_converge_are_a_slowing_rise)
{
    static const struct {
        const char *what;
        uint64_t quarters[4]; /* the size of a block in each */
        int passes;
        enum growth_outcome outcome;
    } rows[] = {
        {"a pyramid", {64000, 4000, 250, 16}, 17, GROWTH_RISING},
        {"set-up, then a leak", {64000, 250, 250, 250}, 17, GROWTH_GROWS},
        {"a leak that eases", {64000, 64000, 250, 250}, 17, GROWTH_GROWS},
        {"a leak that returns", {64000, 4000, 250, 4000}, 17, GROWTH_GROWS},
        {"a few trials", {64000, 4000, 250, 16}, 5, GROWTH_GROWS},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = rig_open();
        for (int pass = 0; pass < rows[i].passes; pass++) {
            rig_alloc(rig, LEAK, rows[i].quarters[(pass - 1) * 4 / (rows[i].passes - 1) * !!pass]);
            rig_mark(rig, "level");
        }
        expect(rig, LEAK, rows[i].outcome, rows[i].what);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_needed_if_its_function_takes_each_entry),
        cmocka_unit_test(a_list_of_callbacks_that_are_called_is_no_need_for_their_tensors),
        cmocka_unit_test(a_pile_is_needed_if_each_block_is_read_back),
        cmocka_unit_test(a_backlog_that_is_worked_off_in_the_end_grows),
        cmocka_unit_test(going_through_a_list_excuses_only_its_own_tensors_and_only_so_many),
        cmocka_unit_test(the_kv_cache_of_one_sequence_does_not_fail),
        cmocka_unit_test(blocks_whose_bytes_converge_are_a_slowing_rise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
