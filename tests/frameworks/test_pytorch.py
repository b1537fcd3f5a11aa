"""PyTorch's pool, against its own figures, and the package under PyTorch and Lightning."""

import re
from pathlib import Path

import pytest

from python.stages import PACKAGE, pool_figures, stages
from support.build import REPO

PROGRAMS = Path(__file__).parent / "programs"
TOTALS = PROGRAMS / "torch_totals.py"


def line_of(program, comment):
    lines = (PROGRAMS / program).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


@pytest.mark.parametrize("setting", ["backend:native", "expandable_segments:True"])
def test_pytorch_totals(cmt, frameworks, setting):
    env = {"PYTORCH_CUDA_ALLOC_CONF": setting}
    for allocated, reserved, report in stages(cmt, 6, TOTALS, "graphs", env=env, python=frameworks):
        assert pool_figures(report, "PyTorch") == (allocated, reserved)


def test_pytorch_totals_with_the_async_backend(cmt, frameworks):
    env = {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
    for allocated, reserved, report in stages(cmt, 5, TOTALS, env=env, python=frameworks):
        assert pool_figures(report, "cudaMallocAsync") == (allocated, reserved)


def test_fragmentation_is_named(cmt, frameworks):
    result = cmt.check(frameworks, PROGRAMS / "torch_fragmented.py")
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


def test_gradients_are_tied_to_their_own_threads_backward(cmt, frameworks):
    program = "torch_two_trainers.py"
    report = cmt.run(frameworks, PROGRAMS / program).report
    for name, size in (("small", 4096), ("large", 262144)):
        assert sizes_of_tensors(report, line_of(program, name)) == {512, size}


@pytest.mark.gpu
def test_profiler_gives_the_same_events(cmt, frameworks):
    command = frameworks, PROGRAMS / "torch_profiled.py"
    untraced, traced = cmt.untraced(*command), cmt.run(*command)
    assert len(untraced.stdout.splitlines()) > 3, untraced.stderr
    assert (traced.status, traced.stdout) == (0, untraced.stdout)


def test_lightning_callback(cmt, frameworks):
    result = cmt.check(frameworks, PROGRAMS / "lightning_marks.py", env=PACKAGE)
    series = {each["name"]: each["marks"] for each in result.report["processes"][0]["series"]}
    assert series == {"step": 40, "epoch": 8, "fit": 1}
    finding = result.finding("growth")
    assert finding["site"]["line"] == line_of("lightning_marks.py", "kept")
    assert (finding["growth"]["unit"], finding["per_iteration"]["bytes"]) == ("epoch", 1 << 20)


def test_search_with_trials(cmt, frameworks):
    result = cmt.check(frameworks, PROGRAMS / "torch_search.py", env=PACKAGE)
    assert result.status == 23, result.stderr
    assert result.findings("growth")[0]["site"]["line"] == line_of("torch_search.py", "kept")
    assert (
        f"torch_search.py:{line_of('torch_search.py', 'largest')}" in result.stdout.splitlines()[1]
    )
    balance = result.report["processes"][0]["devices"][0]["balance"]
    assert (balance["whole_device"], balance["remainder_rise"]) == (False, 0)


def test_bare_preload_lists_the_segments(cmt, frameworks, keep):
    result = cmt.preload(frameworks, REPO / "tests/gpu/torch_train.py")
    keep(result.stdout + result.stderr)
    assert (result.status, result.report["verdict"]) == (0, "clean"), result.stderr
    reserved = int(re.search(r"reserved (\d+)", result.stdout).group(1))
    assert pool_figures(result.report, "PyTorch")[1] == reserved
    assert result.findings("retained")


def test_readme_example(cmt, frameworks):
    example = re.search(r"```console\n(.*?)```", (REPO / "README.md").read_text(), re.S)[1]
    _, command, *shown = example.splitlines()
    result = cmt.check(frameworks, REPO / command.split()[-1])
    assert result.status == 23
    assert [line for line in shown if line not in result.stderr] == [], result.stderr
