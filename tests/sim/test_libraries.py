"""The stand-ins for cuBLAS, cuBLASLt, cuDNN, cuFFT and cuRAND, against the libraries and headers in
PyTorch's wheels. libraries.txt holds the answers that a GPU gives too."""

import subprocess
from pathlib import Path

import pytest

from sim.test_interface import exports

HERE = Path(__file__).parent
LIBRARIES = ["libcublas.so.13", "libcudnn.so.9", "libcufft.so.12", "libcurand.so.10"]


@pytest.fixture(scope="module")
def wheels(frameworks):
    """The folder that holds NVIDIA's wheels."""
    where = [frameworks, "-c", "import nvidia; print(*nvidia.__path__)"]
    return Path(subprocess.check_output(where, text=True).strip())


def real(wheels, name):
    return next(wheels.glob(f"*/lib/{name}"))


def compile_with_libraries(cmt, wheels, source):
    flags = [real(wheels, name) for name in (*LIBRARIES, "libcublasLt.so.13")]
    for package in ("cu13", "cudnn"):
        flags += ["-idirafter", wheels / package / "include", f"-Wl,-rpath,{wheels / package}/lib"]
    return cmt.compile(source, "program.cpp", flags)


def test_answers_and_forgotten_handles(cmt, wheels):
    program = compile_with_libraries(cmt, wheels, (HERE / "libraries.cpp").read_text())
    result = cmt.check(program)
    assert result.stdout == (HERE / "libraries.txt").read_text()
    assert result.status == 0, result.stderr
    assert result.report["processes"][0].get("skipped_kernels", 0) == (0 if cmt.gpu else 6)

    result = cmt.check(program, "forget")
    leaks = [leak for leak in result.findings("leak") if leak["resource"] == "device"]
    assert {leak["call"]: leak["bytes"] for leak in leaks} == {
        "cublasCreate": 1024 + (128 << 10) + (64 << 20),
        "cudnnCreate": 25348,
        "cufftPlan1d": 1 << 20,
        "curandCreateGenerator": 2560000,
        "curandGenerateNormal": 196608,
    }, result.stderr


@pytest.mark.simulator
@pytest.mark.parametrize(
    ("create", "last", "cause"),
    [
        ("cublasCreate(&blas[i])", "", "leak"),
        ("cufftPlan1d(&plans[i], 1 << 22, CUFFT_C2C, 1)", "", "leak"),
        ("i < 4 && cublasCreate(&blas[i])", "cudaMalloc(&block, 1900 << 20);", "too-large"),
    ],
)
def test_handles_that_fill_the_gpu_are_a_leak_and_a_few_are_not(cmt, wheels, create, last, cause):
    source = f"""
        #include <cublas_v2.h>
        #include <cufft.h>
        cublasHandle_t blas[100];
        cufftHandle plans[100];
        void *block;
        int main()
        {{
            for (int i = 0; i < 100; i++)
                if ({create})
                    return 1;
            {last}
        }}
        """
    result = cmt.run(compile_with_libraries(cmt, wheels, source), options=["--sim-memory", "2G"])
    assert result.finding("out-of-memory")["shortage"]["cause"] == cause, result.stderr


@pytest.mark.simulator
def test_a_handle_of_several_blocks_is_one_pass(cmt, wheels):
    source = """
        #include <cublas_v2.h>
        int main()
        {
            cublasHandle_t blas;
            for (int i = 0; i < 40; i++)
                cublasCreate(&blas);
        }
        """
    result = cmt.check(compile_with_libraries(cmt, wheels, source))
    assert "64.1 MiB (3 blocks) for each pass of the loop" in result.stderr


@pytest.mark.simulator
def test_a_forgotten_work_space_of_a_convolution_is_a_leak(cmt, wheels):
    source = """
        #include <cudnn.h>
        int main()
        {
            cudnnHandle_t dnn;
            cudnnConvolutionFwdAlgoPerf_t offers[4];
            int count;
            size_t size;
            void *space;
            cudnnCreate(&dnn);
            cudnnGetConvolutionForwardAlgorithm_v7(dnn, 0, 0, 0, 0, 4, &count, offers);
            cudnnGetConvolutionForwardWorkspaceSize(dnn, 0, 0, 0, 0, offers->algo, &size);
            if (size == offers->memory && offers[count - 1].memory == 0)
                cudaMalloc(&space, size);
            return cudnnDestroy(dnn);
        }
        """
    result = cmt.check(compile_with_libraries(cmt, wheels, source))
    assert (result.status, result.finding("leak")["bytes"]) == (23, 4096)


@pytest.mark.simulator
def test_a_call_that_is_not_covered_is_named(cmt, wheels):
    source = """
        #include <cublasXt.h>
        int main() { cublasXtHandle_t handle; cublasXtCreate(&handle); }
        """
    result = cmt.check(compile_with_libraries(cmt, wheels, source))
    assert result.status == 125
    assert "incomplete: the simulator does not support cublasXtCreate" in result.stderr


@pytest.mark.simulator
@pytest.mark.parametrize("name", [*LIBRARIES, "libcupti.so.13"])
def test_every_real_name_is_exported(build, wheels, name):
    theirs = exports(real(wheels, name))
    assert len(theirs) > 20
    assert theirs - exports(next(build.sim.rglob(name))) == set()
