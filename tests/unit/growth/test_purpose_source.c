/* What is read from the user's source: words, the loops around a line, and what they are for. */
#include "analysis/purpose/backward.h"
#include "analysis/purpose/nesting.h"
#include "analysis/purpose/pointers.h"
#include "analysis/purpose/purpose.h"
#include "analysis/purpose/words.h"
#include "purpose_stage.h"

#include <stdio.h>

static struct accounting *const accounting = &stage.accounting;

/* The stack of the lines that are marked with '@'. */
static struct trace *open_trace(const char *file, const char *source, const char *functions)
{
    stage_open(file, source);
    return stage_trace('@', functions);
}

/* Names. */

TEST(a_name_is_made_of_words)
{
    static const struct {
        const char *name;
        bool has_it;
    } rows[] = {
        {"net", true},       {"load_net2", true},   {"loadNet", true}, {"GPUNet", true},
        {"NET_SIZE", true},  {"nets", true},        {"NETS", true},    {"netSize", true},
        {"netsplit", false}, {"neta", false},       {"planet", false}, {"NETWORK", false},
        {"not", false},      {"n\xc3\xa9t", false},
    };
    EACH (row, ALL(rows))
        assert_row(row->name, has_word(row->name, WORDS("graph", "net")), row->has_it);
    assert_false(has_word(NULL, WORDS("net")));
}

TEST(a_containers_name_says_whether_it_holds_the_parts_of_a_model)
{
    for (const char *const *name = WORDS("encoder_layers", "weights", "heads"); *name; name++)
        assert_row(*name, names_model_parts(*name), true);
    for (const char *const *name = WORDS("saved_weights", "old_heads", "models"); *name; name++)
        assert_row(*name, names_model_parts(*name), false);
}

TEST(a_constructor_has_the_name_of_its_class)
{
    assert_true(is_constructor("ns::Net::Net"));
    for (const char *const *name = WORDS("Net::run", "Network::Net", "Net", "Net:"); *name; name++)
        assert_row(*name, is_constructor(*name), false);
    assert_false(is_constructor(NULL));
}

/* Nesting. */

/* The lines of the loops from the inside out, with a '?' where a branch lies between. */
static const char *shape_of(struct nesting nesting)
{
    static char text[64];
    char *end = text;
    for (size_t i = 0; i <= nesting.depth; i++) {
        end = stpcpy(end, nesting.is_conditional[i] ? "?" : "");
        end += i < nesting.depth ? sprintf(end, "%u", nesting.loop_lines[i]) : 0;
    }
    return text;
}

TEST(the_indentation_shows_the_loops_and_branches_around_a_line)
{
    static const struct {
        const char *file, *source, *shape;
    } rows[] = {
        {PYTHON, "for a in b:\n  if a:\n    while c:\n\n# note\n      f()@", "3?1"},
        {PYTHON, "for a in b:\n  g()\nf()@", ""},
        {PYTHON, "for a in b:\n  x = [f() for c in d]@", "21"},
        {PYTHON, "x = f() # once for all in a run@", ""},
        {PYTHON, "f('wait for it')@", ""},
        {PYTHON, "if any(a for a in b):\n  f()@", "?"},
        {PYTHON, "for a in b:\n  def g():\n    f()@", ""},
        {PYTHON, "for a in b:\n  x = table[a](1)@", "1"},
        {PYTHON, "for a in b:\n  if f():@", "1"},
        {PYTHON, "for a in b:\n  if a: x = f(); y = 1@", "?1"},
        {PYTHON, "for a in b:\n  if a:\n    g()\n  elif f():@", "?1"},
        {PYTHON, "do\n do\n  do\n   do\n    do\n     do\n      do\n       f()@", "765432"},
        {PYTHON, "def g():\n  if a % 5:\n    return\n  f()@", "?"},
        {PYTHON, "def g():\n  if a % 5: return\n\n  f()@", "?"},
        {PYTHON, "def g():\n  if a % 5:\n    log()\n  f()@", ""},
        {PYTHON, "def g():\n  if not a:\n    return\n  f()@", ""},
        {PYTHON, "def g():\n  log('return %d' % a)\n  f()@", ""},
        {PYTHON, "def g():\n  def h():\n    if a % 5: return\n  f()@", ""},
        {NATIVE, "void g() {\nif (a % 5) return;\n}\nvoid h() {\nfor (;;)\n  f();@", "5"},
        {NATIVE, "f(\"wait for all in turn\");@", ""},
        {NATIVE, "for (;;)\n{\n  f();@", "1"},
        {NATIVE, "for (;;) {\n  auto g = [&](int a) {\n    f();@", ""},
        {NATIVE, "for (;;) {\n  auto g = [&] {\n    f();@", ""},
        {NATIVE, "for (;;) {\n  if (f()) return 1;@", "1"},
        {NATIVE, "for (;;) {\n  if (f()) exit(1);@", "1"},
        {NATIVE, "for (;;) {\n  if (a) f();@", "?1"},
    };
    EACH (row, ALL(rows)) {
        const char *shape =
            shape_of(nesting_of(accounting, open_trace(row->file, row->source, NULL)->site));
        if (strcmp(shape, row->shape) != 0)
            fail_msg("%s: '%s', not '%s'", row->source, shape, row->shape);
    }
}

TEST(a_librarys_loops_are_read_only_on_request)
{
    struct trace *trace = open_trace(PYTHON, "for a in b:\n  f()@", NULL);
    stage_disown(trace, 0);
    assert_int_equal(nesting_of(accounting, trace->site).depth, 0);
    assert_int_equal(nesting_in_any_file(accounting, trace->site).depth, 1);
}

TEST(a_line_that_is_in_no_file_is_in_no_loop)
{
    struct trace *trace = open_trace(NATIVE, "for (;;)\n  f();@@", NULL);
    stage_frame(trace, 0)->file = NULL;
    stage_frame(trace, 1)->line = 1000;
    EACH (frame, trace->stack)
        assert_int_equal(nesting_in_any_file(accounting, *frame).depth, 0);
}

TEST(a_loop_around_a_lambda_does_not_run_it)
{
    struct trace *trace = open_trace(PYTHON, "for a in b:\n  f(lambda: g())@", "<lambda>");
    assert_int_equal(nesting_of(accounting, trace->site).depth, 0);
}

/* Pointers. */

#define MALLOC "  cudaMalloc(&p, n);@\n"

/* Recordings share their frames, and the file may be newer than only one of the runs. */
TEST(a_pointer_is_not_called_lost_in_a_file_that_is_newer_than_the_run)
{
    const struct trace *trace = open_trace(NATIVE, "{\n  float *p;\n" MALLOC "}", NULL);
    assert_true(loses_pointer(accounting, trace));
    stage.recording.header.began = 0;
    assert_false(loses_pointer(accounting, trace));
}

TEST(a_local_pointer_that_only_cuda_is_given_is_lost)
{
    static const struct {
        const char *source;
        bool is_lost;
    } rows[] = {
        {"{\n  float *p;\n\n  int n;\n" MALLOC "\n  log();\n}", true},
        {"{\n  float *p;\n" MALLOC "  fill<<<1, 1>>>(p);\n}", true},
        {"{\n  float *p;\n" MALLOC "  cudaMemset(p, 0, n);\n}", true},
        {"{\n  float *p;\n" MALLOC "  cublasSscal(h, n, &a, p, 1);\n}", true},
        {"{\n  float *p;\n  CHECK(cudaMalloc((void **)&p, n));@\n}", true},
        {"{\n  float *p;\n" MALLOC "  all.push_back(p);\n}", false},
        {"{\n  float *p;\n  cudaMalloc(&p, n); }@\nint n;", false},
        {"{\n  float *p;\n  cudaMalloc(&p[i], n);@\n}", false},
        {"{\n  float *p;\n  cudaMalloc(slot,p);@\n}", false},
        {"{\n  float *p;\n  ALLOCATE(&p, n);@\n}", false},
        {"float *p;\n{\n" MALLOC "}", false},
        {"{\n  float *q;\n" MALLOC "}", false},
        {"{\n  p = 0;\n" MALLOC "}", false},
        {"{\n  log(*p);\n" MALLOC "}", false},
        {"{\n  float *p;\n" MALLOC, false},
    };
    EACH (row, ALL(rows))
        assert_row(row->source, loses_pointer(accounting, open_trace(NATIVE, row->source, NULL)),
                   row->is_lost);
}

TEST(no_pointer_is_seen_to_be_lost_without_a_call_and_its_source)
{
    struct trace *trace = open_trace(NATIVE, "{\n  float *p;\n" MALLOC "}", NULL);
    trace->call = NULL;
    assert_false(loses_pointer(accounting, trace));
    trace = stage_trace('@', NULL);
    stage_disown(trace, 0);
    assert_false(loses_pointer(accounting, trace));
    assert_false(loses_pointer(accounting, &(struct trace){.call = "cudaMalloc"}));
}

TEST(a_block_is_kept_by_the_first_frame_that_does_not_return_it)
{
    static const struct {
        const char *file, *source;
        size_t from, keeper;
        size_t librarys; /* the frame that is not the user's, if any */
    } rows[] = {
        {NATIVE, MALLOC "\n  return p;\n}\n  keep(make());@", 0, 1, 0},
        {NATIVE, MALLOC "  return q;\n}\n  keep(make());@", 0, 0, 0},
        {NATIVE, MALLOC "}\n  return p;\n  keep(make());@", 0, 0, 0},
        {NATIVE, "  return take();@\n}\n  q = make();@\n  return q;\n}\n  f();@\n  g();@", 0, 2, 0},
        {NATIVE, "  return take();@\n}\n  auto *q = make();@\n  return q;\n}\n  f();@", 0, 2, 0},
        {NATIVE, MALLOC "  return p;\n}\n  make();@\n  return p;\n}\n  f();@", 0, 1, 0},
        {NATIVE, "  f();@\n  return g();@\n  h();@", 1, 2, 0},
        {NATIVE, "  return f();@\n  invoke();@\n  h();@", 0, 2, 1},
        {NATIVE, "  f();@\n  return g();@\n  h();@", 1, 1, 1},
        {PYTHON, "  return f()@\ng()@", 0, 0, 0},
    };
    EACH (row, ALL(rows)) {
        struct trace *trace = open_trace(row->file, row->source, NULL);
        if (row->librarys)
            stage_disown(trace, row->librarys);
        assert_row(row->source,
                   frame_that_keeps(accounting, trace, stage_frame(trace, row->from))->line,
                   stage_frame(trace, row->keeper)->line);
    }
    assert_null(frame_that_keeps(accounting, &(struct trace){0}, NULL));
}

/* Loops. */

static struct rec_account blocks(uint64_t count)
{
    return (struct rec_account){
        .allocated.count = count, .first_serial = 100, .last_serial = 99 + count};
}

#define LAYERS "for (auto &layer : all)\n  f();@\n"
#define COUNTED "for (int i = 0; i < n; i++)\n  f();@\n"

TEST(headers_and_the_names_of_functions_say_what_a_loop_is_for)
{
    static const struct {
        const char *source, *functions;
        uint64_t count;
        enum purpose purpose;
    } rows[] = {
        {COUNTED, "run", 50, PURPOSE_UNKNOWN},
        {COUNTED, "load", 4096, PURPOSE_LAYERS},
        {COUNTED, "load", 4097, PURPOSE_UNKNOWN},
        {COUNTED, "Net::Net", 50, PURPOSE_LAYERS},
        {COUNTED, "load_batch", 50, PURPOSE_UNKNOWN},
        {COUNTED COUNTED, "load run", 50, PURPOSE_UNKNOWN},
        {LAYERS, "run", 256, PURPOSE_LAYERS},
        {LAYERS, "run", 257, PURPOSE_UNKNOWN},
        {"for (auto &step : all)\n  f();@", "load", 50, PURPOSE_WORK},
        {"for (auto &layer : step)\n  f();@", "load", 50, PURPOSE_LAYERS},
        {"for (;;)\n  f();@", "run", 50, PURPOSE_WORK},
        {"while (1)\n  f();@", "run", 50, PURPOSE_WORK},
        {"while (true)\n  f();@", "run", 50, PURPOSE_WORK},
        {"while (more())\n  f();@", "run", 50, PURPOSE_UNKNOWN},
        {"for (auto &x : all(true))\n  f();@", "run", 50, PURPOSE_UNKNOWN},
        {COUNTED "for (;;)\n  g();@", "run", 50, PURPOSE_UNKNOWN},
        {"for (auto &layer : all) {\n  float *p;\n" MALLOC "}", "load", 50, PURPOSE_WORK},
        {"f();@\ng();@", "take load_model", 50, PURPOSE_LAYERS},
        {"f();@", "load_weights", 50, PURPOSE_LAYERS},
        {"f();@", "load_image", 50, PURPOSE_UNKNOWN},
        {"f();@", "run_model", 50, PURPOSE_UNKNOWN},
    };
    EACH (row, ALL(rows)) {
        struct trace *trace = open_trace(NATIVE, row->source, row->functions);
        assert_row(arena_printf(&stage.report.arena, "%s in %s", row->source, row->functions),
                   purpose_of(accounting, stage_account(trace, blocks(row->count))), row->purpose);
    }
}

TEST(only_the_users_own_function_names_a_loader)
{
    struct trace *trace = open_trace(NATIVE, "f();@", "load_model");
    stage_disown(trace, 0);
    assert_int_equal(purpose_of(accounting, stage_account(trace, blocks(50))), PURPOSE_UNKNOWN);
}

TEST(a_loop_that_was_begun_anew_has_gone_through_no_one_model)
{
    enum {
        INSIDE = 1,
        OUTSIDE,
        IN_OTHER_FILE,
        OWN,
        BEYOND
    };
    /* The 50 blocks have the serial numbers from 100 on. */
    static const struct {
        const char *what;
        struct rec_account_history history;
        uint64_t marks, first_mark, last_mark;
        bool was_run_again, has_no_loop;
    } rows[] = {
        {"a refill", {.refill_serial = 120}, .was_run_again = true},
        {"waits now and then", {.last_waits = 25}, .was_run_again = true},
        {"a wait for each layer", {.last_waits = 26}, .was_run_again = false},
        {"one wait", {.first_waits = 4, .last_waits = 5}, .was_run_again = false},
        {"a line outside", {.predecessors[2] = {OUTSIDE, 2}}, .was_run_again = true},
        {"another file", {.predecessors[0] = {IN_OTHER_FILE, 2}}, .was_run_again = true},
        {"the line before", {.predecessors[0] = {OUTSIDE, 1}}, .was_run_again = false},
        {"a line inside", {.predecessors[0] = {INSIDE, 49}}, .was_run_again = false},
        {"no account", {.predecessors = {{0, 2}, {BEYOND, 2}}}, .was_run_again = false},
        {"a loader's other line", {.predecessors[0] = {OUTSIDE, 2}}, .has_no_loop = true},
        {"a loader's refill", {.refill_serial = 120}, .was_run_again = true, .has_no_loop = true},
        {"marks", {0}, 3, 110, 130, .was_run_again = true},
        {"two marks", {0}, 2, 110, 130, .was_run_again = false},
        {"marks before", {0}, 3, 10, 100, .was_run_again = false},
        {"marks after", {0}, 3, 149, 200, .was_run_again = false},
    };
    EACH (row, ALL(rows)) {
        stage_open(NATIVE, "for (auto &layer : all)\n  f();@\nwhile (more())\n  g();$\nh();");
        stage_account(stage_trace('@', NULL), blocks(50));
        stage_account(stage_trace('$', NULL), blocks(2));
        const struct trace *elsewhere = stage_account(stage_trace('@', NULL), blocks(2))->trace;
        char path[PATH_MAX];
        stage_frame(elsewhere, 0)->file = rig_write("other.cu", "while (a)\n  f();", path);
        struct trace *trace = stage_trace('@', "load_model");
        if (row->has_no_loop)
            stage_frame(trace, 0)->source = NULL;
        struct rec_account record = blocks(50);
        record.history = row->history;
        *STAGE_ADD(series) = (struct rec_series){.marks = row->marks,
                                                 .windows[0].serial = row->first_mark,
                                                 .last_serial = row->last_mark};
        assert_row(row->what, purpose_of(accounting, stage_account(trace, record)),
                   row->was_run_again ? PURPOSE_UNKNOWN : PURPOSE_LAYERS);
    }
}

TEST(a_call_shares_the_loop_that_has_repeated_an_allocation)
{
    static const struct {
        const char *source;
        bool has_come_round, is_shared;
    } rows[] = {
        {"while a:\n  while b:\n    f()@\n    g()$", false, true},
        {"while a:\n  while b:\n    f()@\n  g()$", false, false},
        {"while a:\n  while b:\n    f()@\n  g()$", true, true},
        {"while a:\n  f()@\nwhile b:\n  g()$", true, false},
        {"f()@\nwhile b:\n  g()$", true, false},
    };
    EACH (row, ALL(rows)) {
        struct trace *trace = open_trace(PYTHON, row->source, NULL);
        struct account *account = stage_account(
            trace, (struct rec_account){.history.refill_serial = row->has_come_round});
        assert_row(row->source, is_in_loop_of(accounting, stage_trace('$', NULL), account),
                   row->is_shared);
    }
}

TEST(the_line_in_a_loop_is_that_of_the_innermost)
{
    struct trace *trace = open_trace(PYTHON, "f()@$\nwhile a:\n  g()@\nwhile b:\n  h()@", NULL);
    assert_ptr_equal(line_in_loop(accounting, trace), stage_frame(trace, 1));
    assert_null(line_in_loop(accounting, stage_trace('$', NULL)));
}

TEST(a_comprehension_is_known_by_its_frame_or_its_line)
{
    assert_true(is_in_comprehension(open_trace(PYTHON, "f()@\nx = [g() for a in b]@", NULL)));
    assert_false(is_in_comprehension(open_trace(PYTHON, "for a in b[1:]: f()@", NULL)));
    assert_false(is_in_comprehension(open_trace(NATIVE, "f(\"[one for all in turn]\");@", NULL)));
    struct trace *trace = open_trace(PYTHON, "f()@", "<listcomp>");
    assert_true(is_in_comprehension(trace));
    stage_disown(trace, 0);
    assert_false(is_in_comprehension(trace));
}

/* Collections. */

#define FOR "for (int i = 0; i < n; i++)\n"

TEST(a_loop_fills_a_collection_if_it_does_nothing_else)
{
    static const struct {
        const char *file, *source, *function;
        bool fills;
        uint64_t waits, live, temporaries;
    } rows[] = {
        {NATIVE, FOR "{\n\n  // see f()\n  p = 0;\n" MALLOC "  upload(p);\n}", .fills = true},
        {NATIVE, FOR MALLOC "run();", .fills = true},
        {NATIVE, FOR "{\n#if A\n" MALLOC "  run(p);\n}", .fills = false},
        {NATIVE, FOR MALLOC, .fills = false},
        {NATIVE, FOR MALLOC "}", .fills = false, .waits = 50},
        {NATIVE, FOR MALLOC "}", .fills = false, .live = 50},
        {NATIVE, "for (auto &request : all)\n" MALLOC "}", .fills = false},
        {NATIVE, MALLOC, .fills = false},
        {NATIVE, FOR MALLOC "  run(p);\n}", "load_model", .fills = true},
        {NATIVE, FOR MALLOC "}", "load_model", .fills = false, .waits = 5},
        {NATIVE, FOR MALLOC "  run(p);\n}", "Grid::Grid", .fills = true, .waits = 50},
        {NATIVE, FOR MALLOC "  run(p);\n}", "Grid::Grid", .fills = false, .waits = 5},
        {NATIVE, FOR MALLOC "  run(p);\n}", "create_thumbnails", .fills = false, .waits = 50},
        {PYTHON, "for i in range(n):\n  f()@", "load_model", .fills = false},
        {PYTHON, "for key in a:\n  f()@", .fills = true, .waits = 50, .live = 50},
        {PYTHON, "while a:\n  f()@", .fills = false},
        {PYTHON, "for p in m.parameters():\n  f()@", .fills = true, .waits = 50, .temporaries = 2},
    };
    EACH (row, ALL(rows)) {
        struct trace *trace = open_trace(row->file, row->source, row->function);
        struct rec_account record = blocks(50);
        record.history.last_waits = row->waits;
        record.live.count = row->live;
        record.last_serial += 50 * row->temporaries;
        assert_row(row->source, fills_collection(accounting, stage_account(trace, record)),
                   row->fills);
    }
}

TEST(backward_stands_in_a_loop_or_after_it)
{
    static const struct {
        const char *source;
        enum backward_place place;
    } rows[] = {
        {"f()@\nx.backward()", BACKWARD_UNKNOWN},
        {"for t in T:\n  s += f()@\n\n# note\ny = g(s)\ny.backward()", BACKWARD_AFTER},
        {"for t in T:\n  y, h = f(h)@\nh.sum().backward()", BACKWARD_AFTER},
        {"for t in T:\n  self.all.append(f())@\nstack(self.all).backward()", BACKWARD_AFTER},
        {"for t in T:\n  a.append(f())@\nfor p in a:\n  s += p\ns.backward()", BACKWARD_AFTER},
        {"for t in T:\n  x = g()\n  s += f(x)@\nf(x).backward()", BACKWARD_ABSENT},
        {"for t in T:\n  self.s += f()@\nself.y.backward()", BACKWARD_ABSENT},
        {"for t in T:\n  s += f()@\n  x.backward()\ns.backward()", BACKWARD_INSIDE},
        {"for t in T: f().backward()@", BACKWARD_INSIDE},
        {"for t in T:\n  x - y\n  f()@\nx.backward()", BACKWARD_ABSENT},
        {"sum(f(t) for t in T).backward()@", BACKWARD_AFTER},
        {"a = [f(t) for t in T]@\nsum(a).backward()", BACKWARD_AFTER},
        {"for t in T:\n  s += f()@\ns.backward(retain_graph=True)", BACKWARD_INSIDE},
        {"for t in T:\n  s += f()@\nprint(s) # no s.backward()", BACKWARD_ABSENT},
        {"for t in T:\n  s += f()@\nfor u in U:\n  s.backward()", BACKWARD_ABSENT},
        {"if a:\n  for t in T:\n    s += f()@\ns.backward()", BACKWARD_ABSENT},
        {"with a:\n\n  for t in T:\n    s += f()@\ns.backward()", BACKWARD_AFTER},
        {"def g():\n  for t in T:\n    s += f()@\ny = g()@\ny.backward()", BACKWARD_AFTER},
        {"def g():\n  for t in T:\n    s += f()@\ny = g()@\nz.backward()", BACKWARD_ABSENT},
        {"def g():\n  f()@\nfor t in T:\n  s += g()@\ns.backward()", BACKWARD_AFTER},
        {"def g():\n  for e in E:\n    for t in T:\n      s += f()@\ny = g()@\ny.backward()",
         BACKWARD_ABSENT},
    };
    EACH (row, ALL(rows))
        assert_row(row->source, backward_place_of(accounting, open_trace(PYTHON, row->source, "")),
                   row->place);
    struct trace *called = open_trace(PYTHON, "def g():\n  for t in T:\n    f()@\ng()@", "");
    stage_disown(called, 1);
    assert_int_equal(backward_place_of(accounting, called), BACKWARD_UNKNOWN);
    stage_frame(called, 1)->python = false;
    assert_int_equal(backward_place_of(accounting, called), BACKWARD_ABSENT);
    struct trace *beyond = open_trace(PYTHON, "def g():\n  for t in T:\n    f()@\n# gone@", "");
    assert_int_equal(backward_place_of(accounting, beyond), BACKWARD_UNKNOWN);
}

TEST(a_frames_source_is_read_once)
{
    stage_open(PYTHON, "for a in b:\n  f()@\ng()\n");
    struct frame *frame = stage_frame(stage_trace('@', ""), 0);
    assert_int_equal(nesting_of(&stage.accounting, frame).depth, 1);
    frame->line = 3;
    assert_int_equal(nesting_of(&stage.accounting, frame).depth, 1);
}

TEST(a_line_in_no_loop_is_in_no_loop_of_work)
{
    stage_open(PYTHON, "train(step)@\n");
    struct trace *trace = stage_trace('@', "");
    assert_false(is_in_loop_of_work(&stage.accounting, trace->site, trace));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_made_of_words),
        cmocka_unit_test(a_containers_name_says_whether_it_holds_the_parts_of_a_model),
        cmocka_unit_test(a_constructor_has_the_name_of_its_class),
        cmocka_unit_test(the_indentation_shows_the_loops_and_branches_around_a_line),
        cmocka_unit_test(a_librarys_loops_are_read_only_on_request),
        cmocka_unit_test(a_line_that_is_in_no_file_is_in_no_loop),
        cmocka_unit_test(a_loop_around_a_lambda_does_not_run_it),
        cmocka_unit_test(a_pointer_is_not_called_lost_in_a_file_that_is_newer_than_the_run),
        cmocka_unit_test(a_local_pointer_that_only_cuda_is_given_is_lost),
        cmocka_unit_test(no_pointer_is_seen_to_be_lost_without_a_call_and_its_source),
        cmocka_unit_test(a_block_is_kept_by_the_first_frame_that_does_not_return_it),
        cmocka_unit_test(headers_and_the_names_of_functions_say_what_a_loop_is_for),
        cmocka_unit_test(only_the_users_own_function_names_a_loader),
        cmocka_unit_test(a_loop_that_was_begun_anew_has_gone_through_no_one_model),
        cmocka_unit_test(a_call_shares_the_loop_that_has_repeated_an_allocation),
        cmocka_unit_test(the_line_in_a_loop_is_that_of_the_innermost),
        cmocka_unit_test(a_comprehension_is_known_by_its_frame_or_its_line),
        cmocka_unit_test(a_loop_fills_a_collection_if_it_does_nothing_else),
        cmocka_unit_test(backward_stands_in_a_loop_or_after_it),
        cmocka_unit_test(a_frames_source_is_read_once),
        cmocka_unit_test(a_line_in_no_loop_is_in_no_loop_of_work),
    };
    return cmocka_run_group_tests(tests, NULL, stage_close);
}
