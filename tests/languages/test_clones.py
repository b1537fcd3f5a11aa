"""What a compiler splits off a function is shown as that function."""

import pytest

from blame.programs import line_of
from languages.sources import build_with, cuda_flags

# Each function here is one that a compiler splits or copies under another name.
REGIONS = """\
#include <cuda_runtime_api.h>

#include <coroutine>
#include <cstdlib>

struct Net {
    void forward();
};

void Net::forward()
{
    auto size = [] { return 1; };
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++) {
        void *out;
        cudaMalloc(&out, size()); // region
    }
}

static void prefetch()
{
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task
    {
        void *batch;
        cudaMalloc(&batch, 20); // task
    }
}

__attribute__((noinline)) void recover(int count)
{
    if (__builtin_expect(count == 1, 0)) {
        void *spare;
        cudaMalloc(&spare, 300); // cold
        exit(0);
    }
}

struct Job {
    struct promise_type {
        static Job get_return_object()
        {
            return {};
        }
        static std::suspend_never initial_suspend()
        {
            return {};
        }
        static std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
};

static Job serve(int size)
{
    void *reply;
    cudaMalloc(&reply, size); // coroutine
    co_return;
}

int main(int argc, char **)
{
    Net().forward();
    prefetch();
    serve(4000);
    recover(argc);
}
"""

SITES = {
    "region": (2, "Net::forward"),
    "task": (20, "prefetch"),
    "cold": (300, "recover"),
    "coroutine": (4000, "serve"),
}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("g++", "-g"), ("g++", "-g -O2"), ("g++", "-O2"), ("clang++", "-g"), ("clang++", "-g -O2")],
)
def test_regions_and_clones_have_their_functions_name(cmt, compiler, flags):
    include, link = cuda_flags()
    source = cmt.folder / "regions.cpp"
    source.write_text(REGIONS)
    options = ["-std=c++20", "-fopenmp", *flags.split(), *include, *link]
    build_with(cmt, compiler, *options, source, "-lcudart", "-o", "regions")
    leaks = cmt.check(cmt.folder / "regions").findings("leak")
    for comment, (size, function) in SITES.items():
        found = [leak for leak in leaks if leak["site"]["function"] == function]
        assert sum(leak["bytes"] for leak in found) == size, [leak["site"] for leak in leaks]
        if "-g" in flags:
            assert {leak["site"]["line"] for leak in found} == {line_of(REGIONS, comment)}
    names = {frame["function"] for leak in leaks for frame in leak["stack"] if frame.get("mine")}
    assert names <= {"main", *(function for _, function in SITES.values())}
