"""When blocks are held, and when they are not. tests/scenarios/quarantine has the findings."""

import pytest

pytestmark = pytest.mark.simulator  # Only the simulator promises to hand an address out again.

PROGRAM = """
    #include <cuda_runtime_api.h>
    #include <dlfcn.h>
    #include <stdio.h>
    int nvmlDeviceGetMemoryInfo(void *device, void *memory);
    int main(int argc, char **argv)
    {
        void *large = NULL, *old, *young;
        BEFORE;
        cudaMalloc(&old, 4096);
        cudaFree(old);
        BETWEEN;
        cudaMalloc(&young, 4096);
        puts(young == old ? "reused" : "held");
        return cudaFree(young) || cudaFree(large);
    }
    """
MOST_OF_THE_DEVICE = "cudaMalloc(&large, 13ul << 30)"


def build(cmt, before="", between="", flags=()):
    return cmt.compile(PROGRAM.replace("BEFORE", before).replace("BETWEEN", between), flags=flags)


def test_only_check_has_it_by_default(cmt):
    program = build(cmt)
    assert cmt.check(program).stdout == "held\n"
    assert cmt.check(program, options=["--quarantine", "0"]).stdout == "reused\n"
    assert cmt.check(program, env={"CUMEMTRACE_QUARANTINE": "0"}).stdout == "reused\n"
    assert cmt.run(program).stdout == "reused\n"
    assert cmt.preload(program).stdout == "reused\n"


@pytest.mark.parametrize("when", ["before", "between"])
def test_nothing_is_held_on_a_device_with_little_to_spare(cmt, when):
    # The first block keeps the page, so that the second address comes back if it is not held.
    steps = {"before": "cudaMalloc(&young, 512);", "between": ""}
    steps[when] += MOST_OF_THE_DEVICE
    assert cmt.check(build(cmt, **steps)).stdout == "reused\n"


def test_nothing_is_held_once_the_program_may_ask_nvml(cmt):
    looks_up = 'dlsym(dlopen("libnvidia-ml.so.1", RTLD_NOW), "nvmlDeviceGetMemoryInfo")'
    assert cmt.check(build(cmt, between=looks_up)).stdout == "reused\n"
    calls = "if (argc > 1) nvmlDeviceGetMemoryInfo(0, 0)"
    linked = build(cmt, before=calls, flags=[cmt.build.sim / "libnvidia-ml.so.1"])
    assert cmt.check(linked).stdout == "reused\n"
