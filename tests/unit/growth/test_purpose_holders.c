/* What the holders and the labels of blocks say of them: one model's, or a pile that is used. */
#include "analysis/purpose/models.h"
#include "analysis/purpose/set_up.h"
#include "analysis/purpose/uses.h"
#include "analysis/purpose/words.h"
#include "purpose_stage.h"

static struct accounting *const accounting = &stage.accounting;

static uint32_t add_layer(uint32_t parent, const char *name)
{
    *STAGE_ADD(layers) = (struct rec_layer){.parent = parent, .name = stage_text(name)};
    return STAGE_LAST(layers);
}

static void add_label(enum memory_kind kind, uint32_t layer)
{
    *STAGE_ADD(labels) = (struct rec_label){.account = 1, .kind = kind, .layer = layer};
}

/* Of the first account, in blocks of one byte. */
static struct rec_path *hold(const char *text, uint64_t entries, uint64_t count)
{
    struct rec_path *path = stage_path(text);
    path->entries = entries;
    *STAGE_ADD(holdings) = (struct rec_holding){
        .account = 1, .path = STAGE_LAST(paths), .count = count, .bytes = count};
    return path;
}

/* Models. */

TEST(allocations_take_turns_with_a_span_that_reaches_in_between_them)
{
    static const struct {
        const char *what;
        uint64_t count; /* with serial numbers from 100 to 200 */
        struct span span;
        bool takes_turns;
    } rows[] = {
        {"around", 10, {0, 300, 100}, true},
        {"around, with room for it in one gap", 10, {0, 300, 101}, false},
        {"before", 10, {0, 100, 1}, false},
        {"after", 10, {200, 300, 1}, false},
        {"with no gap", 101, {0, 300, 1}, false},
    };
    EACH (row, ALL(rows)) {
        struct rec_account record = {
            .first_serial = 100, .last_serial = 200, .allocated.count = row->count};
        struct span span = row->span;
        assert_row(row->what, takes_turns_with(&record, (span_list){&span, 1}), row->takes_turns);
    }
}

TEST(a_paths_container_is_its_first_with_a_name)
{
    static const char *const rows[][2] = {
        {"nets[*]", "nets"},
        {"self.search.nets[*].head[*]", "nets"},
        {"net.head", "nothing"},
        {"<cycle>[*]", "nothing"},
    };
    stage_open(PYTHON, "");
    EACH (row, ALL(rows))
        assert_string_equal(container_of(accounting, stage_path((*row)[0])) ?: "nothing",
                            (*row)[1]);
}

TEST(some_containers_cannot_hold_many_models)
{
    static const struct {
        const char *path, *function; /* of which it is a local */
        bool may_hold_many;
    } rows[] = {
        {"nets[*]", "", true},
        {"net", "", false},
        {"net.towers[*]", "", false},
        {"net.layers[*]", "", false},
        {"optimizer.state[*]", "", false},
        {"memo[*]", "deepcopy", false},
        {"memo.nets[*]", "deepcopy", true},
        {"nets[*]", "main", true},
        {"nets[*]", "fit", true},
    };
    stage_open(PYTHON, "copy()@\ndeepcopy(net)@");
    struct trace *trace = stage_trace('@', "deepcopy main");
    stage_disown(trace, 0);
    add_layer(add_layer(0, "net"), "towers");
    EACH (row, ALL(rows)) {
        struct rec_path *path = stage_path(row->path);
        path->function = stage_text(row->function);
        assert_row(row->path, may_hold_many_models(accounting, path, trace), row->may_hold_many);
    }
}

enum maker {
    SCRIPT,
    FORWARD,
    BACKWARD,
    NATIVE_CODE
};

/* All such accounts take turns. */
static struct account *made_by(enum maker maker)
{
    STAGE_ADD(stacks)->flags = maker == BACKWARD ? STACK_BORROWED : 0;
    return stage_account(
        stage_trace('@', maker == FORWARD ? "_call_impl" : NULL),
        (struct rec_account){.where.python = maker == NATIVE_CODE ? 0 : STAGE_LAST(stacks),
                             .allocated.count = 10,
                             .last_serial = 100});
}

TEST(one_models_tensors_are_not_made_in_between_passes)
{
    static const struct {
        const char *what;
        enum memory_kind kind;
        enum maker own, other;
        bool is_of_one;
    } rows[] = {
        {"parameters", MEMORY_PARAMETERS, SCRIPT, SCRIPT, true},
        {"an optimizer's state", MEMORY_OPTIMIZER_STATE, SCRIPT, SCRIPT, true},
        {"plain blocks", MEMORY_BLOCKS, SCRIPT, SCRIPT, false},
        {"activations", MEMORY_ACTIVATIONS, SCRIPT, SCRIPT, false},
        {"between forward passes", MEMORY_PARAMETERS, SCRIPT, FORWARD, false},
        {"between backward passes", MEMORY_PARAMETERS, SCRIPT, BACKWARD, false},
        {"one backward pass", MEMORY_BLOCKS, BACKWARD, BACKWARD, true},
        {"one beside a native thread", MEMORY_BLOCKS, BACKWARD, NATIVE_CODE, true},
        {"many backward passes", MEMORY_GRADIENTS, BACKWARD, SCRIPT, false},
    };
    EACH (row, ALL(rows)) {
        stage_open(NATIVE, "f();@");
        const struct account *account = made_by(row->own);
        made_by(row->other);
        add_label(row->kind, 0);
        struct models models = models_of(accounting);
        assert_row(row->what, is_of_one_model(accounting, &models, account), row->is_of_one);
    }
}

TEST(a_holding_of_a_failure_holds_most_of_no_account)
{
    stage_open(PYTHON, "f()@");
    struct account *account =
        stage_account(stage_trace('@', NULL), (struct rec_account){.history.most_bytes = 100});
    assert_true(holds_most(&(struct rec_holding){.bytes = 51}, account));
    assert_false(holds_most(&(struct rec_holding){.bytes = 50}, account));
    assert_false(holds_most(&(struct rec_holding){.bytes = 51}, accounting->accounts.items));
}

TEST(many_small_blocks_are_most_of_an_account_with_a_large_temporary)
{
    stage_open(PYTHON, "f()@");
    struct account *account =
        stage_account(stage_trace('@', NULL),
                      (struct rec_account){.history = {.most_count = 20, .most_bytes = 100}});
    assert_true(holds_most(&(struct rec_holding){.count = 11, .bytes = 11}, account));
    assert_false(holds_most(&(struct rec_holding){.count = 10, .bytes = 10}, account));
}

TEST(the_graph_of_one_pass_is_in_no_container)
{
    assert_true(is_graph_of_one_pass(&(struct rec_path){.way = HOLD_GRAPH, .passes = 1}));
    assert_false(is_graph_of_one_pass(&(struct rec_path){.way = HOLD_GRAPH, .passes = 2}));
    assert_false(is_graph_of_one_pass(&(struct rec_path){.way = HOLD_VIEW, .passes = 1}));
    assert_false(is_graph_of_one_pass(
        &(struct rec_path){.way = HOLD_GRAPH, .passes = 1, .flags = PATH_PILES}));
}

/* Set-up. */

#define STEPS "for step in range(n):\n  f()@\n"

static struct account *open_pile(const char *source, uint64_t count)
{
    stage_open(PYTHON, source);
    return stage_account(stage_trace('@', NULL), (struct rec_account){.allocated.count = count,
                                                                      .last_serial = 2 * count,
                                                                      .history.most_count = count});
}

TEST(an_index_is_a_models_own_only_if_one_of_its_layers_follows)
{
    static const struct {
        const char *path;
        bool is_sequential;
        uint64_t entries;
        bool is_one_model;
    } rows[] = {
        {"nets[*].attention", true, 100, true}, {"nets[*].attention", false, 100, false},
        {"nets[*].weight", true, 400, true},    {"nets[*].net", true, 100, false},
        {"nets[*]", true, 400, false},
    };
    EACH (row, ALL(rows)) {
        struct account *account = open_pile(STEPS, 400);
        uint32_t layer = add_layer(add_layer(0, "net"), row->is_sequential ? "*" : "encoder");
        add_label(MEMORY_PARAMETERS, add_layer(layer, "attention"));
        hold(row->path, row->entries, 400);
        find_set_up(accounting);
        assert_row(row->path, account->may_be_set_up, row->is_one_model);
    }
}

TEST(entries_count_the_blocks_only_of_an_account_that_one_container_holds)
{
    static const struct {
        const char *path;
        uint64_t entries, held, blocks_in_entry;
    } rows[] = {
        {"kept[*]", 100, 400, 4}, {"kept[*]", 150, 400, 0},   {"kept[*]", 100, 200, 0},
        {"kept[*]", 0, 400, 0},   {"layers[*]", 100, 400, 0}, {"kept[*]", 75, 300, 4},
        {"kept[*]", 101, 400, 4},
    };
    EACH (row, ALL(rows)) {
        struct account *account = open_pile(STEPS, 400);
        hold(row->path, row->entries, row->held);
        hold("at_failure[*]", 100, 400);
        stage.recording.holdings.items[STAGE_LAST(holdings)].account = 0;
        find_set_up(accounting);
        assert_row(row->path, account->blocks_in_entry, row->blocks_in_entry);
        /* Where the stack has freed some, the rest need not be in any entry. */
        ((struct rec_account *)account->record)->history.refill_serial = 1;
        account->blocks_in_entry = 0;
        find_set_up(accounting);
        assert_row(row->path, account->blocks_in_entry, row->held < 400 ? 0 : row->blocks_in_entry);
    }
}

/* Uses. */

static void assert_gone_through(const char *source, const char *path, bool expected)
{
    stage_open(PYTHON, source);
    assert_row(source, is_gone_through(accounting, stage_trace('@', NULL), stage_path(path)),
               expected);
}

TEST(a_loop_goes_through_a_list_if_it_reads_each_entry)
{
    static const char *const sources[] = {
        "f()@\nfor p in kept:\n  n += p.size(0)\n  write(p)",
        "f()@\nfor i, (p, y) in tqdm(enumerate(zip(labels[1:], kept))): write(p)",
        "f()@\nfor p in reversed(sorted(list(self.kept))): write(p)",
        "f()@\nrows = [\n  p.view(batch_size)\n  for p in kept\n]",
        "f()@\nrows = [[p * w for w in ws] for p in kept if p.any()]",
        "f()@\ndef g(): pass\nasync for p in kept: write(p)",
        "def g():\n  def h(): pass\n  f()@\n  for p in kept: write(p)\ng()@",
        "def g():\n  if more: kept.append(f())@\nfor p in kept: write(p)\ng()@",
        "options = dict(kept=1)\nother = {}\nkept = []\nf()@\nfor p in kept: write(p)",
    };
    EACH (source, ALL(sources))
        assert_gone_through(*source, "kept[*]", true);
}

TEST(a_list_is_not_gone_through_by_what_only_looks_like_such_a_loop)
{
    static const char *const sources[] = {
        "f()@\n# for p in kept: write(p)",
        "f()@\nprint('waiting for results in kept ones')",
        "f()@\n'''\nfor p in kept: write(p)\n'''",
        "f()@\nfor p in others: log(kept)",
        "f()@\nlog([p for p in others], kept)",
        "f()@\nnew = [p for p in others if p not in kept]",
        "f()@\nfor p in random.sample(kept, 4): write(p)",
        "f()@\nfor p in list(kept)[-5:]: write(p)",
        "for token in generate(prompt, kept):@\n  write(token)",
        "f()@\nfor p in kept:\n  total += p.numel()\nwrite(total)",
        "f()@\nfor p in kept:\n  total += p.nelement()\n  n += len(p)",
        "f()@\nfor p in kept:\n  total += p.nbytes\n  n += p.element_size()",
        "f()@\nn = sum(p.shape[0] for p in kept)",
        "f()@\nfor p in kept:\n  del p",
        "kept = {}\nf()@\nfor key in kept: write(key)",
        "kept = dict()\nf()@\nfor key in kept: write(key)",
        "kept = OrderedDict()\nf()@\nfor key in kept: write(key)",
        "f()@\nasync def g():\n  for p in kept: write(p)",
        "def g():\n  f()@\nfor p in kept: write(p)",
    };
    EACH (source, ALL(sources))
        assert_gone_through(*source, "kept[*]", false);
}

TEST(a_loop_over_one_list_does_not_go_through_another)
{
    assert_gone_through("f()@\nfor p in self.kept: write(p)", "model.kept[*]", true);
    assert_gone_through("kept = model(x)@\nfor p in kept: write(p)", "model.kept[*]", false);
    assert_gone_through("for w in self.workers:\n  w.step()@", "self.workers[*].history[*]", false);
    assert_gone_through("for row in rows:\n  row.append(f())@", "rows[*][*]", false);
}

#define SOLVE(line, result) "def solve():\n  " line "@\n  for q in Q: use(q)\n  return " result "\n"

TEST(a_list_keeps_its_use_when_it_is_returned_under_another_name)
{
    assert_gone_through(SOLVE("Q.append(f())", "Q, H") "kept, H = solve()@", "kept[*]", true);
    assert_gone_through(SOLVE("Q.append(f())", "Q") "run.kept = solve()@", "run.kept[*]", true);
    assert_gone_through(SOLVE("Q.append(f())", "Q, H") "both = solve()@", "both[0][*]", true);
    assert_gone_through(SOLVE("Q.append(f())", "Q") "scores = solve(kept)@", "kept[*]", false);
    assert_gone_through(SOLVE("Q.append(f())", "H") "kept = solve()@", "kept[*]", false);
    assert_gone_through(SOLVE("Q = f()", "Q") "kept = solve()@", "kept[*]", false);
}

TEST(a_tensor_is_listed_itself_only_by_the_line_that_makes_it_or_by_its_name)
{
    static const struct {
        const char *source, *functions;
        bool is_listed;
    } rows[] = {
        {"kept.append(\n  model(x)@\n)", NULL, true},
        {"kept = [model(x) for x in data]@", NULL, true},
        {"out = model(x)@\nlog(out)\nkept.append(out)", NULL, true},
        {"y = x * 2@\ncall()@\nkept.append(model(x))@", "forward _call_impl", true},
        {"y = x * 2@\ncall()@\nkept.append(make(x))@", "make wrapper", false},
        {"self.buffer = f()@\nkept.append(self.on_change)", NULL, false},
        {"out = model(x)@\nkept.append(lambda: out)", NULL, false},
        {"def g():\n  out = model(x)@\nkept.append(out)", NULL, false},
        {"kept.append(f())", NULL, false},
    };
    EACH (row, ALL(rows)) {
        stage_open(PYTHON, row->source);
        assert_row(row->source, is_itself_listed(accounting, stage_trace('@', row->functions)),
                   row->is_listed);
    }
    stage_open(PYTHON, "library()@\nkept.append(f())@");
    struct trace *trace = stage_trace('@', NULL);
    stage_disown(trace, 0);
    assert_true(is_itself_listed(accounting, trace));
}

TEST(odd_sources_and_names_go_through_nothing)
{
    static const char *const sources[] = {
        "@",         "# note@",       ".append(@",         "for@",
        "for p in@", "for p in (((@", ")]} for in 'kept@", "=@",
    };
    EACH (source, ALL(sources))
        for (const char *const *path = WORDS("kept[*]", "[*]", "a.[*]", "a.in[*]"); *path; path++)
            assert_gone_through(*source, *path, false);
    stage_open(PYTHON, "f()@\nfor p in kept: write(p)");
    struct trace *trace = stage_trace('@', NULL);
    stage_disown(trace, 0);
    assert_false(is_gone_through(accounting, trace, stage_path("kept[*]")));
}

TEST(only_a_pile_of_a_lists_own_tensors_is_read_whole)
{
    static const struct {
        const char *path;
        uint64_t count;
        enum hold_way way;
        bool is_read_whole;
    } rows[] = {
        {"kept[*]", 20, HOLD_REFERENCE, true},   {"kept[*]", 19, HOLD_REFERENCE, false},
        {"kept[*]", 4096, HOLD_REFERENCE, true}, {"kept[*]", 4097, HOLD_REFERENCE, false},
        {"kept[*]", 20, HOLD_VIEW, false},       {"kept", 20, HOLD_REFERENCE, false},
    };
    EACH (row, ALL(rows)) {
        struct account *account =
            open_pile("kept.append(f())@\nfor p in kept: write(p)", row->count);
        hold(row->path, row->count, row->count)->way = row->way;
        find_set_up(accounting);
        assert_row(row->path, account->is_read_whole, row->is_read_whole);
    }
}

/* A buffer that was replaced by a longer one in each of 300 calls. */
static const struct rec_account extended = {
    .allocated.count = 300,
    .history = {.enlargements = 300, .most_count = 2, .refill_serial = 3},
};

TEST(a_kv_cache_is_named_by_the_buffer_that_its_line_extends)
{
    static const struct {
        const char *source;
        bool is_cache;
    } rows[] = {
        {"self.keys = torch.cat([self.keys, new])@", true},
        {"k, v = cat([old[0], k]), cat([old[1], v])@", true},
        {"self.value_cache[layer] = torch.cat(@", true},
        {"return torch.cat([past, x])@", true},
        {"cache['k'] = cat([cache['k'], new])@", true},
        {"self.stats[k] = cat([self.stats[k], v])@", false},
        {"self.best = cat([self.best, x.topk(k).values])@", false},
        {"self.seen = cat(both)  # each value@", false},
        {"self.seen = a + b  # (each value)@", false},
        {"[@", false},
        {"@", false},
    };
    EACH (row, ALL(rows)) {
        stage_open(PYTHON, row->source);
        struct account *account = stage_account(stage_trace('@', "_call_impl"), extended);
        assert_row(row->source, is_kv_cache(accounting, account), row->is_cache);
    }
}

TEST(a_kv_cache_is_replaced_by_a_longer_one_in_most_calls)
{
    static const struct {
        const char *what;
        uint64_t count, enlargements, refill_serial;
        bool is_cache;
    } rows[] = {
        {"rounded sizes", 800, 100, 3, true},
        {"seldom longer", 801, 100, 3, false},
        {"never replaced", 300, 300, 0, false},
        {"longer than a context", 4097, 4097, 3, false},
    };
    EACH (row, ALL(rows)) {
        stage_open(PYTHON, "cat_cuda();@\nk = cat([k, new])@\nforward()@");
        struct trace *trace = stage_trace('@', "cat forward _call_impl");
        stage_frame(trace, 0)->python = false;
        struct rec_account record = extended;
        record.allocated.count = row->count;
        record.history.enlargements = row->enlargements;
        record.history.refill_serial = row->refill_serial;
        assert_row(row->what, is_kv_cache(accounting, stage_account(trace, record)), row->is_cache);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_take_turns_with_a_span_that_reaches_in_between_them),
        cmocka_unit_test(a_paths_container_is_its_first_with_a_name),
        cmocka_unit_test(some_containers_cannot_hold_many_models),
        cmocka_unit_test(one_models_tensors_are_not_made_in_between_passes),
        cmocka_unit_test(a_holding_of_a_failure_holds_most_of_no_account),
        cmocka_unit_test(many_small_blocks_are_most_of_an_account_with_a_large_temporary),
        cmocka_unit_test(the_graph_of_one_pass_is_in_no_container),
        cmocka_unit_test(an_index_is_a_models_own_only_if_one_of_its_layers_follows),
        cmocka_unit_test(entries_count_the_blocks_only_of_an_account_that_one_container_holds),
        cmocka_unit_test(a_loop_goes_through_a_list_if_it_reads_each_entry),
        cmocka_unit_test(a_list_is_not_gone_through_by_what_only_looks_like_such_a_loop),
        cmocka_unit_test(a_loop_over_one_list_does_not_go_through_another),
        cmocka_unit_test(a_list_keeps_its_use_when_it_is_returned_under_another_name),
        cmocka_unit_test(a_tensor_is_listed_itself_only_by_the_line_that_makes_it_or_by_its_name),
        cmocka_unit_test(odd_sources_and_names_go_through_nothing),
        cmocka_unit_test(only_a_pile_of_a_lists_own_tensors_is_read_whole),
        cmocka_unit_test(a_kv_cache_is_named_by_the_buffer_that_its_line_extends),
        cmocka_unit_test(a_kv_cache_is_replaced_by_a_longer_one_in_most_calls),
    };
    return cmocka_run_group_tests(tests, NULL, stage_close);
}
