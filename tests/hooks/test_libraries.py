"""A stand-in for cuDNN, whose real handles need a GPU: each leaves modules behind for good."""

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
