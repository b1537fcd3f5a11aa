"""A baseline accepts a line for the callers that it had, and only while the leak does not grow."""

import re

import pytest

BASELINE = ["--baseline", "leaks.baseline"]
UPDATE = [*BASELINE, "--update-baseline"]

# Each argument is a function's letter, then how often it is called, a colon and a size.
TENSORS = """
    #include <cuda_runtime_api.h>
    #include <stdio.h>
    struct Storage {
        void *data;
        explicit Storage(int size) { cudaMalloc(&data, size); }
    };
    struct Tensor {
        Storage storage;
        explicit Tensor(int size) : storage(size) {}
    };
    Tensor *last;
    void weights(int size) { last = new Tensor(size); }
    void biases(int size) { last = new Tensor(size); }
    void history(int size) { last = new Tensor(size + 0 * puts("")); }
    __attribute__((noinline)) void step_two(int size) { weights(size); }
    __attribute__((noinline)) void step_one(int size) { step_two(size); }
    void tree(int depth) { depth ? tree(depth - 1), tree(depth - 1) : weights(8); }
    int main(int argc, char **argv)
    {
        for (int i = 1, times, size; i < argc; i++)
            for (sscanf(argv[i] + 1, "%d:%d", &times, &size); times--;) {
                if (*argv[i] == 'w')
                    weights(size);
                if (*argv[i] == 'W')
                    weights(size + 1);
                if (*argv[i] == 'b')
                    biases(size);
                if (*argv[i] == 'h')
                    history(size);
                if (*argv[i] == 's')
                    step_one(size);
                if (*argv[i] == 't')
                    tree(size);
            }
    }
"""


def as_version_1(path):
    """Rewrites the baseline as the first release wrote it: one entry, the sum of all callers."""
    entries = re.findall(r"count=(\d+) bytes=(\d+)(  # .*)", path.read_text())
    count, size = (sum(int(entry[i]) for entry in entries) for i in (0, 1))
    head = re.search(r"^leak device \w+", path.read_text(), re.MULTILINE)[0]
    path.write_text(f"version 1\n{head} count={count} bytes={size}{entries[0][2]}\n")


def failing_callers(cmt, program, calls, options=()):
    result = cmt.check(program, *calls.split(), options=[*BASELINE, *options])
    names = {leak["stack"][2]["function"] for leak in result.findings("leak") if leak["failing"]}
    assert result.status == (23 if names else 0), result.stderr
    return names


def adopt(cmt, program, calls, version):
    assert cmt.check(program, *calls.split(), options=UPDATE).status == 0
    if version == 1:
        as_version_1(cmt.folder / "leaks.baseline")


@pytest.mark.parametrize("version", [1, 2])
def test_a_new_caller_or_new_growth_fails(cmt, version):
    program = cmt.compile(TENSORS, "tensors.cpp")
    for known, calls, new in [
        ("w1:64", "w1:64", set()),
        ("w1:64", "w1:9000", set()),
        ("w1:64", "w1:64 h500:65536", {"history"}),
        ("w1:64", "w1:64 h1:8", {"history"}),
        ("w1:64", "w1:64 W1:4000", {"weights"}),
        ("w1:64", "w500:64", {"weights"}),
        ("w1:64", "h500:64", {"history"}),
        ("w1:64 b1:32", "w1:640 b1:320", set()),
        ("w1:64 b1:32", "w1:64 b1:32 h1:16", {"history"}),
        ("w40:64 b40:32", "w90:64 b90:32", set()),
        ("w40:64", "w40:64 h40:4096", {"history"}),
    ]:
        adopt(cmt, program, known, version)
        assert failing_callers(cmt, program, calls) == new, (known, calls)


def test_a_new_caller_does_not_inherit_the_entry_of_a_fixed_one(cmt):
    program = cmt.compile(TENSORS, "tensors.cpp")
    adopt(cmt, program, "w1:64", 2)
    result = cmt.check(program, "h1:64", options=BASELINE)
    assert result.status == 23
    assert "this call of it seems new" in result.stderr
    assert result.report["fixed"][0]["description"].endswith("from Tensor::Tensor,weights,main")


def test_sizes_are_limited_for_each_caller(cmt):
    program = cmt.compile(TENSORS, "tensors.cpp")
    adopt(cmt, program, "w1:64 b1:3200", 2)
    assert failing_callers(cmt, program, "w1:65 b1:32", ["--baseline-sizes"]) == {"weights"}


def test_a_deeper_recursion_is_no_new_caller(cmt):
    program = cmt.compile(TENSORS, "tensors.cpp")
    adopt(cmt, program, "t1:1", 2)
    assert failing_callers(cmt, program, "t1:2") == set()


@pytest.mark.parametrize("version", [1, 2])
def test_callers_that_an_optimiser_drops_or_merges_stay_known(cmt, version):
    calls = "w1:64 b1:32 s1:16 W1:7"
    adopt(cmt, cmt.compile(TENSORS, "tensors.cpp", ["-O0"]), calls, version)
    optimised = cmt.compile("\n\n" + TENSORS, "tensors.cpp", ["-O2"])
    result = cmt.check(optimised, *calls.split(), options=[*BASELINE, "--baseline-sizes"])
    assert (result.status, result.report["fixed"]) == (0, []), result.stderr
    assert failing_callers(cmt, optimised, calls + " h1:4") == {"history"}
