"""A report does not blame a program for what the simulator did to it."""

import signal
import sys

import pytest

pytestmark = pytest.mark.simulator

MAY_BE_WHY = "the simulator skips kernels, so their results mean nothing; that may be why"
SOURCE = """
    #include <cuda.h>
    #include <cuda_runtime_api.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    int main(int argc, char **argv)
    {
        CUmodule module;
        CUfunction kernel;
        int *result, answer = 0;
        cudaMalloc((void **)&result, sizeof *result);
        if (strstr(argv[1], "refused") && cudaGraphicsUnregisterResource(NULL))
            return strstr(argv[1], "ignores") ? 0 : 1;
        cuModuleLoadData(&module, "");
        cuModuleGetFunction(&kernel, module, "solve");
        do {
            cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
            cudaMemcpy(&answer, result, sizeof answer, cudaMemcpyDeviceToHost);
            puts("step");
            fflush(stdout);
        } while (strstr(argv[1], "waits") && answer != 42 && !usleep(10000));
        cuModuleUnload(module);
        cudaFree(result);
        return strstr(argv[1], "checks") && answer != 42;
    }
    """


@pytest.fixture
def program(cmt):
    return cmt.compile(SOURCE, flags=["-lcuda"])


def test_giving_up_at_an_unsupported_call_is_no_leak(cmt, program):
    result = cmt.check(program, "refused")
    assert (result.status, result.report["verdict"]) == (1, "incomplete"), result.stderr
    assert [finding["kind"] for finding in result.findings()] == ["live"]
    assert "not support cudaGraphicsUnregisterResource" in result.stderr.splitlines()[-1]


def test_a_program_that_succeeds_all_the_same_still_leaks(cmt, program):
    result = cmt.check(program, "refused, ignores")
    assert (result.status, result.finding("leak")["bytes"]) == (23, 4), result.stderr


def test_a_failed_check_is_explained(cmt, program):
    result = cmt.check(program, "checks")
    assert result.status == 1
    assert f"{MAY_BE_WHY} the program failed" in " ".join(result.stderr.split())


def test_a_loop_that_never_ends_is_explained(cmt, program):
    process = cmt.start(program, "waits", how="check")
    process.wait_for("step")
    process.signal(signal.SIGTERM)
    said = " ".join(process.finish().stderr.split())
    assert f"{MAY_BE_WHY} the program did not reach its end" in said


@pytest.mark.parametrize("mode", ["waits", "plain"])
def test_a_parent_that_gives_up_on_its_child_is_explained(cmt, program, mode):
    parent = (
        "import subprocess, sys\n"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)\n"
        "child.stdout.readline()\n"
        "if 'waits' in sys.argv: child.kill()\n"
        "child.wait()\n"
        "sys.exit(1)\n"
    )
    result = cmt.check(sys.executable, "-c", parent, program, mode)
    assert result.status == 1
    assert " ".join(result.stderr.split()).count(f"{MAY_BE_WHY} the program failed") == 1


def test_a_good_run_needs_no_explanation(cmt, program):
    result = cmt.check(program, "plain")
    assert (result.status, result.report["notices"]) == (0, [])
