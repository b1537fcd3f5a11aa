"""Correct PyTorch and CuPy scripts are clean with no marks and no configuration, and each fails
with one planted leak. On a GPU, the simulator must also give the GPU's result."""

from pathlib import Path

import pytest

from frameworks.planted import SETTINGS, assert_leak_is_named
from support.runner import Runner

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("*.py"))
# Starting PyTorch takes most of a run, so only these run twice on the simulator.
ALSO_CLEAN = ("cupy_solver", "torch_loader", "torch_lstm", "torch_resnet", "torch_attention")


def each_script(is_for_gpu=lambda script: False):
    cases = [
        pytest.param(script, id=script.stem, marks=[pytest.mark.gpu] if is_for_gpu(script) else [])
        for script in SCRIPTS
    ]
    return pytest.mark.parametrize("script", cases)


@each_script(lambda script: script.stem not in ALSO_CLEAN)
def test_correct_script_is_clean(cmt, frameworks, script):
    result = cmt.check(frameworks, script, env=SETTINGS)
    assert (result.status, result.report["verdict"]) == (0, "clean"), result.stderr


def outcome(result):
    """The verdict, and the bytes per iteration of each line that fails."""
    rates = {}
    for finding in result.findings():
        if finding["failing"]:
            site = finding["site"]["file"], finding["site"]["line"]
            rates[site] = rates.get(site, 0) + finding["per_iteration"]["bytes"]
    return result.report["verdict"], rates


def peak(result):
    return max(process["peak_bytes"] for process in result.report["processes"])


@each_script()
def test_planted_leak_is_named(cmt, frameworks, script, keep):
    result = cmt.check(frameworks, script, "leak", env=SETTINGS)
    assert_leak_is_named(result, script)
    assert [notice for notice in result.report["notices"] if notice["blocking"]] == []
    if cmt.gpu:
        simulator = Runner(cmt.build, cmt.folder, gpu=False)
        simulated = simulator.check(frameworks, script, "leak", env=SETTINGS)
        keep(f"{outcome(result)}\npeak {peak(result)}, simulated {peak(simulated)}\n")
        assert simulated.report["simulated"]
        assert outcome(simulated) == outcome(result)
