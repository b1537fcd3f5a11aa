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
    assert result.report["processes"][0].get("skipped_kernels", 0) == (0 if cmt.gpu else 5)

    result = cmt.check(program, "forget")
    leaks = [leak for leak in result.findings("leak") if leak["resource"] == "device"]
    assert {leak["call"]: leak["bytes"] for leak in leaks} == {
        "cublasCreate": 1024 + (128 << 10) + (64 << 20),
        "cudnnCreate": 25348,
        "cufftPlan1d": 1 << 20,
        "curandCreateGenerator": 2560000,
    }, result.stderr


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
