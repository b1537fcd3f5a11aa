"""A long loop that only sets things up does not fail, and the leaks that resemble it do."""

from pathlib import Path

import pytest

CASES = Path(__file__).parent / "programs/torch_set_up.py"


def test_going_through_a_model_once_is_told_from_a_leak(cmt, frameworks):
    result = cmt.run(frameworks, CASES, timeout=300)
    assert result.status == 0, result.stderr
    names = {int(pid): name for name, pid in map(str.split, result.stdout.splitlines())}
    assert len(names) == 37
    verdicts = {}
    for process in result.report["processes"]:
        last_line = cmt.cli("report", process["recording"]).stdout.splitlines()[-1]
        verdicts[names[process["pid"]]] = last_line
    failed = {name for name, line in verdicts.items() if "FAILED: " in line}
    assert failed == {name for name in names.values() if name.startswith("leaks_")}, verdicts
    # Each model has three weights of 4 KiB, and three biases in blocks of 512 bytes.
    assert "+13.5 KiB for each pass of the loop" in verdicts["leaks_new_models"]


PROGRAM = """\
#include <cuda_runtime_api.h>
enum { COUNT = 400 };
static void *a[COUNT], *b[COUNT];
static char host[4096];
static void process(int i)
{
    cudaMalloc(&b[i], 4096);
}
static void %s(void)
{
    for (int i = 0; i < COUNT; i++) {
        cudaMalloc(&a[i], 4096);
        %s;
    }
}
int main(void)
{
    %s();
    cudaDeviceSynchronize();
    for (int i = 0; i < COUNT; i++) {
        cudaFree(a[i]);
        cudaFree(b[i]);
    }
}
"""


@pytest.mark.parametrize(
    ("function", "statement", "fails"),
    [
        ("run", "cudaMalloc(&b[i], 4096)", False),
        ("run", "cudaMemcpy(a[i], host, 4096, cudaMemcpyHostToDevice)", False),
        ("load_weights", "cudaDeviceSynchronize()", False),
        ("run", "cudaMemset(a[i], 0, 4096)", False),
        ("run", "b[i] = 0", False),
        ("run", "\n// A remark.\n        cudaGetLastError()", True),
        ("run", "cudaMallocAsync(&b[i], 4096, 0);\n        cudaStreamQuery(0)", True),
        ("run", "cudaMemcpy(host, a[i], 4096, cudaMemcpyDeviceToHost)", True),
        ("run", "cudaDeviceSynchronize()", True),
        ("run", "\n        cudaGetLastError()", True),
        ("run", "process(i)", True),
        ("create_thumbnails", "cudaDeviceSynchronize()", True),
    ],
)
def test_native_loop_is_judged_by_its_body_and_its_name(cmt, function, statement, fails):
    result = cmt.check(cmt.compile(PROGRAM % (function, statement, function)))
    outcomes = {found["growth"]["outcome"] for found in result.findings("growth")}
    assert (result.status, outcomes) == ((23, {"grows"}) if fails else (0, {"still-rising"}))


@pytest.mark.parametrize(
    ("counter", "ending", "fails"),
    [("i", "cudaEventDestroy", False), ("i", "(void)", True), ("frame", "cudaEventDestroy", True)],
)
def test_native_loop_that_only_allocates_sets_up_what_is_freed(cmt, counter, ending, fails):
    source = f"""
        #include <cuda_runtime_api.h>
        int main(void)
        {{
            cudaEvent_t events[400];
            for (int {counter} = 0; {counter} < 400; {counter}++)
                cudaEventCreate(&events[{counter}]);
            for (int i = 0; i < 400; i++)
                {ending}(events[i]);
        }}
    """
    assert cmt.check(cmt.compile(source)).finding("growth")["failing"] == fails
