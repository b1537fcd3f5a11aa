"""Stand-ins for libraries that need a GPU. Each of cuDNN's handles leaves modules for good."""

import pytest

pytestmark = pytest.mark.simulator

LIBRARY = """
    #include <cuda.h>
    int cudnnCreate(CUdeviceptr *handle)
    {
        CUmodule module;
        return cuModuleLoadData(&module, "code") || cuMemAlloc(handle, 4096);
    }
    int cudnnDestroy(CUdeviceptr handle) { return cuMemFree(handle); }
    """

PROGRAM = """
    #include <cuda_runtime_api.h>
    #include <cumemtrace.h>
    int cudnnCreate(void **handle), cudnnDestroy(void *handle);
    int main(int argc, char **argv)
    {
        cudaFree(0);
        for (int i = 0; i < 200; i++) {
            void *handle;
            if (cudnnCreate(&handle) || (argc > 1 && cudnnDestroy(handle)))
                return 1;
            cumemtrace_mark("call");
        }
    }
    """


@pytest.fixture
def program(cmt):
    flags = ["-shared", "-fPIC", "-s", "-lcuda"]
    library = cmt.compile(LIBRARY, "cudnn.c", flags, runtime=False, output="libcudnn.so.9")
    return cmt.compile(PROGRAM, flags=[library, "-Wl,--allow-shlib-undefined"])


def test_destroyed_handles_are_clean(cmt, program):
    result = cmt.check(program, "destroy")
    assert result.status == 0, result.stderr
    assert [(found["resource"], found["count"]) for found in result.findings()] == [("module", 200)]


def test_kept_handles_grow_at_their_maker(cmt, program):
    leak = cmt.check(program).finding("leak")
    assert (leak["site"]["function"], leak["count"]) == ("main", 200)
    assert leak["per_iteration"]["bytes"] == 4096


NCCL = """
    #include <cuda.h>
    static CUdeviceptr blocks[1000], *next = blocks, ranges[1000], *range = ranges;
    void ncclCommInitAll(int channels)
    {
        for (; channels--; cuMemAlloc(next++, 4096))
            cuMemAddressReserve(range++, 2 << 20, 0, 0, 0);
        cuMemAlloc(next++, 64);
    }
    void ncclCommDestroy(void)
    {
        while (next > blocks)
            cuMemFree(*--next);
        while (range > ranges)
            cuMemAddressFree(*--range, 2 << 20);
    }
    """


@pytest.mark.parametrize(("calls", "channels", "kinds"), [(1, 200, set()), (200, 1, {"growth"})])
def test_a_create_functions_own_loop_is_no_growth(cmt, calls, channels, kinds):
    flags = ["-shared", "-fPIC", "-s", "-lcuda"]
    library = cmt.compile(NCCL, "nccl.c", flags, runtime=False, output="libnccl.so.2")
    source = f"""
        #include <cuda_runtime_api.h>
        void ncclCommInitAll(int), ncclCommDestroy(void);
        int main(void)
        {{
            cudaFree(0);
            for (int i = 0; i < {calls}; i++)
                ncclCommInitAll({channels});
            ncclCommDestroy();
        }}
        """
    result = cmt.check(cmt.compile(source, flags=[library, "-Wl,--allow-shlib-undefined"]))
    assert result.report["processes"][0]["allocations"] >= calls * (channels + 1)
    assert {found["kind"] for found in result.findings()} == kinds
