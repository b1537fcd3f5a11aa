"""Whose frame is blamed."""

import json
import re

import pytest

from blame.programs import line_of

WRAPPED = """\
#include <cuda_runtime_api.h>
#include <memory>
#include <vector>
template <class T> struct PinnedAllocator {
    using value_type = T;
    T *allocate(size_t count) { void *p; cudaMallocHost(&p, count * sizeof(T)); return (T *)p; }
    void deallocate(T *p, size_t) { cudaFreeHost(p); }
};
static void *safe_cuda_malloc(size_t size) { void *p; cudaMalloc(&p, size); return p; }
struct Layer {
    void allocate()
    {
        void *p;
        cudaMalloc(&p, 3); // method
    }
};
static void *cudaTrainingBuffer()
{
    void *p;
    cudaMalloc(&p, 4); // lookalike
    return p;
}
int main()
{
    new std::vector<char, PinnedAllocator<char>>(1); // container
    safe_cuda_malloc(2); // wrapper
    Layer().allocate(); // caller
    cudaTrainingBuffer();
}
"""


def lines_by_size(result):
    return {leak["bytes"]: leak["site"]["line"] for leak in result.findings("leak")}


def test_only_plain_wrappers_are_skipped_by_default(cmt):
    program = cmt.compile(WRAPPED, "wrapped.cpp")
    comments = {1: "container", 2: "wrapper", 3: "method", 4: "lookalike"}
    wanted = {size: line_of(WRAPPED, comment) for size, comment in comments.items()}
    assert lines_by_size(cmt.check(program)) == wanted

    wanted[3] = line_of(WRAPPED, "caller")
    assert lines_by_size(cmt.check(program, options=["--alloc-fn", "Layer::*"])) == wanted


VENDORED = """\
#include "vendor/buffer.h"
int main(void)
{
    return !make_buffer(); // ours
}
"""


@pytest.mark.parametrize(
    ("options", "function"),
    [
        ([], "make_buffer"),
        (["--not-mine", "vendor"], "main"),
        (["--not-mine", "vendor", "--mine", "vendor/buffer.h"], "make_buffer"),
    ],
)
def test_paths_can_be_claimed(cmt, options, function):
    (cmt.folder / "vendor").mkdir()
    (cmt.folder / "vendor/buffer.h").write_text(
        "#include <cuda_runtime_api.h>\n"
        "static void *make_buffer(void) { void *p; cudaMalloc(&p, 8); return p; }\n"
    )
    result = cmt.check(cmt.compile(VENDORED), options=options)
    assert result.finding("leak")["site"]["function"] == function


JUMPS = """\
#include <cuda_runtime_api.h>
struct Batch {
    void *data;
    __attribute__((noinline)) Batch()
    {
        cudaMalloc(&data, 64); // made
    }
    __attribute__((noinline)) ~Batch()
    {
        cudaFree(data); // freed
    }
};
int main()
{
    Batch batch;
    Batch copy = batch;
}
"""


def test_a_function_that_ends_in_the_call_is_still_blamed(cmt):
    finding = cmt.check(cmt.compile(JUMPS, "jumps.cpp", ["-O2"])).finding("double-free")
    sites = [(event["site"]["function"], event["site"]["line"]) for event in finding["history"]]
    freed = ("Batch::~Batch", line_of(JUMPS, "freed"))
    assert sites == [("Batch::Batch", line_of(JUMPS, "made")), freed, freed]
    assert "copied" in finding["hint"]


BRANCHES = """\
#include <cuda_runtime_api.h>
void *small, *large;
__attribute__((noipa)) void grow(int size) // heading
{
    if (size > 100)
        cudaMalloc(&large, size);
    else if (!small)
        cudaMalloc(&small, 100);
}
int main(void)
{
    grow(1000);
    return 0;
}
"""


@pytest.mark.parametrize("in_library", [False, True])
def test_of_several_such_calls_none_is_guessed(cmt, in_library):
    if in_library:
        flags = ["-O2", "-fPIC", "-shared", "-Dmain=run"]
        library = cmt.compile(BRANCHES, "grow.c", flags, output="libgrow.so")
        program = cmt.compile("int run(void); int main(void) { return run(); }", flags=[library])
    else:
        program = cmt.compile(BRANCHES, flags=["-O2"])
    site = cmt.check(program).finding("leak")["site"]
    assert (site["function"], site["line"]) == ("grow", line_of(BRANCHES, "heading"))


UNROLLED = """\
#include <cuda_runtime_api.h>
int main(void)
{
    void *p;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        cudaMalloc(&p, 8);
}
"""


def test_an_unrolled_loop_is_one_finding(cmt):
    assert cmt.check(cmt.compile(UNROLLED, flags=["-O2"])).finding("leak")["count"] == 4


GLOBAL_OWNER = """\
#include <cuda_runtime_api.h>
#include <memory>
std::unique_ptr<void, cudaError_t (*)(void *)> owner(nullptr, cudaFree);
int main()
{
    void *p;
    cudaMalloc(&p, 8); // made
    owner.reset(p);
}
"""


EXIT_HANDLER = """\
#include <cuda_runtime_api.h>
#include <stdlib.h>
static void *buffer;
int main()
{
    atexit([] { cudaFree(buffer); });
    return cudaMalloc(&buffer, 8) != cudaSuccess; // made
}
"""


@pytest.mark.parametrize("source", [GLOBAL_OWNER, EXIT_HANDLER], ids=["destructor", "jump"])
def test_a_late_free_with_no_line_of_the_users_blames_the_allocation(cmt, source):
    finding = cmt.check(cmt.compile(source, "late.cpp", ["-O2"])).finding("free-after-teardown")
    assert finding["failing"]
    assert finding["site"]["line"] == line_of(source, "made")


LIBRARY = """\
#include <cuda_runtime_api.h>
#include <stdlib.h>
struct handle { void *small, *large, *pinned; cudaEvent_t event; };
int cublasCreate_v2(struct handle **result)
{
    struct handle *handle = *result = malloc(sizeof *handle);
    return cudaMalloc(&handle->small, 1000) || cudaMalloc(&handle->large, 20000) ||
           cudaMallocHost(&handle->pinned, 30) || cudaEventCreate(&handle->event);
}
int cublasSgemm_v2(struct handle *handle)
{
    static void *table;
    return !table && cudaMalloc(&table, 500);
}
"""

CALLER = """\
int cublasCreate_v2(void **handle), cublasSgemm_v2(void *handle);
int main(void)
{
    void *handle;
    cublasCreate_v2(&handle); // created
    return cublasSgemm_v2(handle);
}
"""


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_a_librarys_handle_is_one_leak_and_its_own_state_is_none(cmt, linking):
    """The library is a stand-in with cuBLAS's names."""
    name, flags = {"shared": ("libcublas.so", "-shared"), "static": ("cublas.o", "-c")}[linking]
    library = cmt.compile(LIBRARY, "library.c", ["-g0", "-fPIC", flags], output=name)
    result = cmt.check(cmt.compile(CALLER, flags=[library]))
    leak = result.finding("leak")
    assert (leak["call"], leak["count"], leak["bytes"]) == ("cublasCreate", 2, 21000)
    assert leak["site"]["line"] == line_of(CALLER, "created")
    assert "cublasDestroy" in leak["hint"]
    assert result.finding("retained")["bytes"] == 500


NESTED = """\
#include <cuda_runtime_api.h>
void *blocks[2];
int make_workspace(void) { return cudaMalloc(&blocks[0], 64) != cudaSuccess; }
int make_tables(void) { return cudaMalloc(&blocks[1], 32) != cudaSuccess; }
int cublasCreate_v2(void **handle) { return make_workspace() || make_tables(); }
int cublasSgemm_v2(void *handle) { return 0; }
"""


def test_verbose_shows_the_frames_inside_a_library(cmt):
    library = cmt.compile(NESTED, "nested.c", ["-g0", "-fPIC", "-shared"], output="libcublas.so")
    result = cmt.check(cmt.compile(CALLER, flags=[library]))
    assert result.finding("leak")["bytes"] == 96
    assert "make_workspace" not in result.stderr
    (cmt.folder / "saved.json").write_text(json.dumps(result.report))
    text = cmt.cli("report", "-v", "saved.json").stdout
    assert re.findall(r"inside cublasCreate:\n +(\w+)", text) == ["make_workspace", "make_tables"]


PLANNER = """\
#include <cuda_runtime_api.h>
static void *cache;
int cufftPlan1d(void **plan)
{
    return (!cache && cudaMalloc(&cache, 1000)) || cudaMalloc(plan, 20);
}
int cufftDestroy(void *plan)
{
    return cudaFree(plan);
}
"""

PLANS = """\
#include <cuda_runtime_api.h>
int cufftPlan1d(void **plan), cufftDestroy(void *plan);
int main(int argc, char **argv)
{
    for (int i = 0; i < 5; i++) {
        void *plan;
        cufftPlan1d(&plan);
        if (argc == 1)
            cufftDestroy(plan);
    }
    return cudaDeviceReset();
}
"""


def test_a_cache_that_a_reset_ends_is_no_leak_but_forgotten_plans_are(cmt):
    """The library is a stand-in with cuFFT's names."""
    library = cmt.compile(PLANNER, "planner.c", ["-g0", "-fPIC", "-shared"], output="libcufft.so")
    program = cmt.compile(PLANS, flags=[library])
    assert [(each["kind"], each["bytes"]) for each in cmt.check(program).findings()] == [
        ("retained", 1000)
    ]
    assert cmt.check(program, "forget").finding("leak")["count"] >= 5
