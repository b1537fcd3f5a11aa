"""Baselines, and fingerprints across builds."""

import re

import pytest

from cli.helpers import actor, as_json, failing, record

BASELINE = ["--baseline", "leaks.baseline"]
UPDATE = [*BASELINE, "--update-baseline"]


def test_only_what_is_new_or_larger_fails(cmt):
    assert cmt.check(actor(cmt), "cache=100", options=UPDATE).status == 0
    assert cmt.check(actor(cmt), "cache=900", options=BASELINE).status == 0
    sizes = [*BASELINE, "--baseline-sizes"]
    assert cmt.check(actor(cmt), "cache=100", options=sizes).status == 0
    assert cmt.check(actor(cmt), "cache=101", options=sizes).status == 23
    result = cmt.check(actor(cmt), "cache", "batch", options=BASELINE)
    assert (result.status, failing(result.report)) == (23, {"load_batch": 256})


def test_a_fixed_leak_is_pointed_out_and_leaves_at_an_update(cmt):
    cmt.check(actor(cmt), "cache", "batch", options=UPDATE)
    result = cmt.check(actor(cmt), "cache", options=BASELINE)
    assert result.status == 0
    assert "load_batch" in result.stderr
    assert len(result.report["fixed"]) == 1
    cmt.check(actor(cmt), "cache", options=UPDATE)
    assert "load_batch" not in (cmt.folder / "leaks.baseline").read_text()


@pytest.mark.parametrize(
    ("acts", "status"), [("", 125), ("use exit=1", 1), ("fork use die=9", 125)]
)
def test_a_run_that_went_wrong_does_not_update(cmt, acts, status):
    cmt.check(actor(cmt), "cache", options=UPDATE)
    before = (cmt.folder / "leaks.baseline").read_text()
    result = cmt.check(actor(cmt), *acts.split(), options=UPDATE)
    assert result.status == status
    assert "left as it was" in result.stderr
    assert (cmt.folder / "leaks.baseline").read_text() == before


@pytest.mark.parametrize(
    ("acts", "option"),
    [
        ("trials=20", "--older-than=1h"),
        ("trials=20", "--from=trial#15"),
        ("trials=20", "--from=trial#15 --max-leak=10K"),
        ("", "--allow-no-cuda"),
        ("fork use die=9", "--allow-killed"),
    ],
)
def test_a_run_seen_in_part_neither_drops_nor_shrinks_an_entry(cmt, acts, option):
    cmt.check(actor(cmt), "trials=20", options=UPDATE)
    before = (cmt.folder / "leaks.baseline").read_text()
    assert "count=20 bytes=20000" in before
    result = cmt.check(actor(cmt), *acts.split(), options=[*UPDATE, *option.split()])
    assert result.status == 0
    assert "no entry was changed or dropped" in result.stderr
    assert (cmt.folder / "leaks.baseline").read_text() == before


def test_a_run_seen_in_part_only_adds_entries(cmt):
    cmt.check(actor(cmt), "cache=100", options=UPDATE)
    options = [*UPDATE, "--older-than=1ms"]
    result = cmt.check(actor(cmt), "cache=900", "batch", "sleep=50", options=options)
    assert result.status == 0
    assert "with 2 entries; it had 1" in result.stderr
    assert "bytes=100  # actor.c make_cache" in (cmt.folder / "leaks.baseline").read_text()


def test_a_run_seen_in_part_keeps_an_entry_without_limits(cmt):
    entry = "leak device 0123456789  # by hand\n"
    (cmt.folder / "leaks.baseline").write_text(entry)
    assert cmt.check(actor(cmt), "use", options=[*UPDATE, "--older-than=1h"]).status == 0
    assert (cmt.folder / "leaks.baseline").read_text().endswith(entry)


# aN and bN leak N bytes from lines that differ, pN and qN from lines with the same text; m marks.
LINES = """
    #include <cuda_runtime_api.h>
    #include <cumemtrace.h>
    #include <stdlib.h>
    void *first, *second, *twin;
    int main(int argc, char **argv)
    {
        for (int i = 1; i < argc; i++) {
            size_t size = atoi(argv[i] + 1);
            if (*argv[i] == 'a')
                cudaMalloc(&first, size);
            if (*argv[i] == 'b')
                cudaMalloc(&second, size);
            if (*argv[i] == 'p')
                cudaMalloc(&twin, size);
            if (*argv[i] == 'q')
                cudaMalloc(&twin, size);
            if (*argv[i] == 'm')
                cumemtrace_mark("t");
        }
    }
"""


def entries(cmt):
    text = (cmt.folder / "leaks.baseline").read_text()
    return [(name, int(size)) for size, name in re.findall(r"bytes=(\d+) .*\(&(\w+)", text)]


@pytest.mark.parametrize(
    ("whole", "part", "expected"),
    [
        ("a5000 m", "a5000 m b10 m", [("first", 5000), ("second", 10)]),
        ("a100 m", "a100 m b900000 m", [("first", 100), ("second", 900000)]),
        ("p100 q9000 m", "p100 m q8000 m", [("twin", 100), ("twin", 9000)]),
        ("p100 m", "p100 m q9500 m", [("twin", 100)]),
    ],
)
def test_a_run_seen_in_part_raises_no_entry(cmt, whole, part, expected):
    program = cmt.compile(LINES, "lines.c", ["-O0"])
    cmt.check(program, *whole.split(), options=UPDATE)
    result = cmt.check(program, *part.split(), options=[*UPDATE, "--from=t#1"])
    assert (result.status, entries(cmt)) == (0, expected), result.stderr


def test_a_line_with_other_text_is_accepted_only_if_it_is_no_larger(cmt):
    program = cmt.compile(LINES, "lines.c", ["-O0"])
    cmt.check(program, "a100", options=UPDATE)
    assert cmt.check(program, "b100", options=BASELINE).status == 0
    assert cmt.check(program, "b101", options=BASELINE).status == 23


@pytest.mark.parametrize(
    ("acts", "too_large"),
    [("p8000 q90", []), ("p90 q8000", []), ("q8000", []), ("p9500 q90", [9500])],
)
def test_lines_with_the_same_text_take_the_entries_that_fit(cmt, acts, too_large):
    program = cmt.compile(LINES, "lines.c", ["-O0"])
    cmt.check(program, "p100", "q9000", options=UPDATE)
    result = cmt.check(program, *acts.split(), options=[*BASELINE, "--baseline-sizes"])
    assert [leak["bytes"] for leak in result.findings("leak") if leak["failing"]] == too_large
    assert result.status == (23 if too_large else 0)


@pytest.mark.parametrize(
    "inputs",
    [
        "whole.json selected.json",
        "selected.json whole.json",
        "selected.json whole",
        "whole empty --allow-no-cuda",
        "with-empty.json",
    ],
)
def test_one_input_seen_in_part_keeps_the_entries(cmt, inputs):
    cmt.check(actor(cmt), "cache", "batch", options=UPDATE)
    before = (cmt.folder / "leaks.baseline").read_text()
    record(cmt, "cache", folder="whole")
    record(cmt, "batch", folder="other")
    (cmt.folder / "empty").mkdir()
    cmt.cli("report", "whole", "-o", "whole.json")
    cmt.cli("report", "other", "--older-than=1h", "-o", "selected.json")
    cmt.cli("report", "whole", "empty", "--allow-no-cuda", "-o", "with-empty.json")
    assert cmt.cli("check", *inputs.split(), *UPDATE, "-o", "all.json").status == 0
    report = as_json(cmt, "report", "all.json")
    assert "selection" not in report
    assert sum(notice.get("partial", False) for notice in report["notices"]) == 1
    assert (cmt.folder / "leaks.baseline").read_text() == before
    assert cmt.cli("check", "whole.json", *UPDATE).status == 0
    assert "load_batch" not in (cmt.folder / "leaks.baseline").read_text()


def test_a_whole_run_shrinks_an_entry(cmt):
    cmt.check(actor(cmt), "cache=900", options=UPDATE)
    cmt.check(actor(cmt), "cache=100", options=UPDATE)
    assert "count=1 bytes=100 " in (cmt.folder / "leaks.baseline").read_text()


def test_an_update_does_not_overwrite_another_kind_of_file(cmt):
    (cmt.folder / "leaks.baseline").write_text("int main() {}\n")
    assert cmt.check(actor(cmt), "cache", options=UPDATE).status == 125
    assert (cmt.folder / "leaks.baseline").read_text() == "int main() {}\n"


# Each kind of function that an optimiser or a compiler names in its own way.
SHAPES = """
    #include <cuda_runtime.h>
    void *kept;
    namespace {
    void hidden(int size) { cudaMalloc(&kept, size); }
    }
    namespace net {
    template <class T, unsigned N> struct Layer {
        Layer() { cudaMalloc(&kept, sizeof(T) * N); }
        void operator()() { cudaMallocHost(&kept, 8); }
        template <class U> static void grow(U size) { cudaMalloc(&kept, size); }
    };
    }
    static void unrolled() { for (int i = 0; i < 2; i++) cudaMalloc(&kept, 16); }
    static __attribute__((noinline)) void cloned(int size, int) { cudaMalloc(&kept, size); }
    __attribute__((noinline)) void last_call() { cudaMalloc(&kept, 40); }
    int main()
    {
        hidden(32);
        net::Layer<long, 4> layer;
        layer();
        layer.grow(24ul);
        unrolled();
        cloned(48, 1);
        last_call();
        auto lambda = [](int size) { cudaMalloc(&kept, size); };
        lambda(56);
    }
"""


def test_fingerprints_survive_optimising_and_moving(cmt):
    for folder in "one", "two":
        (cmt.folder / folder).mkdir()
    first = cmt.compile(SHAPES, "one/shapes.cpp", ["-O0"], output="one/app")
    moved = "\n" * 7 + SHAPES
    moved = moved.replace("hidden(32);\n", "[] {}(); hidden(32);\n")
    second = cmt.compile(moved, "two/shapes.cpp", ["-O2"], output="two/renamed")
    assert len(cmt.check(first, options=UPDATE).findings("leak")) == 8
    result = cmt.check(second, options=BASELINE)
    assert (result.status, result.report["fixed"]) == (0, []), result.stderr
