"""PyTorch's pool, against its own figures, and the package under PyTorch and Lightning."""

import sys
from pathlib import Path

import pytest

from python.stages import PACKAGE, pool_figures, stages

pytestmark = pytest.mark.gpu

PROGRAMS = Path(__file__).parent / "programs"
TOTALS = PROGRAMS / "torch_totals.py"


def line_of(program, comment):
    lines = (PROGRAMS / program).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


@pytest.mark.parametrize("setting", ["backend:native", "expandable_segments:True"])
def test_pytorch_totals(cmt, setting):
    env = {"PYTORCH_CUDA_ALLOC_CONF": setting}
    for allocated, reserved, report in stages(cmt, 6, TOTALS, "graphs", env=env):
        assert pool_figures(report, "PyTorch") == (allocated, reserved)


def test_pytorch_totals_with_the_async_backend(cmt):
    env = {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
    for allocated, reserved, report in stages(cmt, 5, TOTALS, env=env):
        assert pool_figures(report, "cudaMallocAsync") == (allocated, reserved)


def test_fragmentation_is_named(cmt):
    result = cmt.check(sys.executable, PROGRAMS / "torch_fragmented.py")
    shortage = result.finding("out-of-memory")["shortage"]
    assert (result.status, shortage["fragmented"], shortage["recovered"]) == (0, True, True)
    figures = [shortage[name] for name in ("pool_reserved", "pool_in_use", "largest_gap")]
    assert figures == [256 << 20, 64 << 20, 48 << 20]


def sizes_of_tensors(report, line):
    """The mean size of the tensors of each stack that is blamed on this line."""
    return {
        use["total_bytes"] / use["total_count"]
        for use in report["usage"]
        if use["resource"] == "pool-block" and report["frames"][use["site"]]["line"] == line
    }


def test_gradients_are_tied_to_their_own_threads_backward(cmt):
    program = "torch_two_trainers.py"
    report = cmt.run(sys.executable, PROGRAMS / program).report
    for name, size in (("small", 4096), ("large", 262144)):
        assert sizes_of_tensors(report, line_of(program, name)) == {512, size}


def test_profiler_gives_the_same_events(cmt):
    command = sys.executable, PROGRAMS / "torch_profiled.py"
    untraced, traced = cmt.untraced(*command), cmt.run(*command)
    assert len(untraced.stdout.splitlines()) > 3, untraced.stderr
    assert (traced.status, traced.stdout) == (0, untraced.stdout)


def test_lightning_callback(cmt):
    result = cmt.check(sys.executable, PROGRAMS / "lightning_marks.py", env=PACKAGE)
    series = {each["name"]: each["marks"] for each in result.report["processes"][0]["series"]}
    assert series == {"step": 40, "epoch": 8, "fit": 1}
    finding = result.finding("growth")
    assert finding["site"]["line"] == line_of("lightning_marks.py", "kept")
    assert (finding["growth"]["unit"], finding["per_iteration"]["bytes"]) == ("epoch", 1 << 20)


def test_search_with_trials(cmt):
    result = cmt.check(sys.executable, PROGRAMS / "torch_search.py", env=PACKAGE)
    assert result.status == 23, result.stderr
    assert result.findings("growth")[0]["site"]["line"] == line_of("torch_search.py", "kept")
    assert (
        f"torch_search.py:{line_of('torch_search.py', 'largest')}" in result.stdout.splitlines()[1]
    )
    balance = result.report["processes"][0]["devices"][0]["balance"]
    assert (balance["whole_device"], balance["remainder_rise"]) == (False, 0)
