"""Correct Python scripts are clean with no marks and no configuration, and each fails with one
planted leak, blamed on the line that ends in "# kept"."""

import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("*.py"))
# JAX would otherwise take most of a GPU that others may be using.
SETTINGS = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": 1}
SETTINGS |= {"TORCHINDUCTOR_COMPILE_THREADS": 1}
SINGLE_BUFFERS = {"XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_correct_script_is_clean(cmt, script):
    result = cmt.check(sys.executable, script, env=SETTINGS)
    assert (result.status, result.report["verdict"]) == (0, "clean"), result.stderr


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_planted_leak_is_named(cmt, script):
    result = cmt.check(sys.executable, script, "leak", env=SETTINGS | SINGLE_BUFFERS)
    assert result.status == 23, result.stderr
    failing = [finding for finding in result.findings() if finding["failing"]]
    assert {finding["kind"] for finding in failing} == {"growth"}, result.stderr
    # JAX keeps an event with each array too, which it makes on another line.
    memory = [finding for finding in failing if finding["resource"] != "event"]
    assert len({finding["growth"].get("group") for finding in memory}) == 1, result.stderr
    lines = enumerate(script.read_text().splitlines(), 1)
    if kept := [number for number, line in lines if line.endswith("# kept")]:
        site = failing[0]["site"]
        assert (site["file"], [site["line"]]) == (str(script), kept), result.stderr


def test_numbas_setting_shows_frees_as_they_happen(cmt):
    script = Path(__file__).parent / "scripts/numba_kernel.py"
    result = cmt.run(sys.executable, script, env={"NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT": 0})
    array_bytes = 32768 * 4
    assert result.status == 0, result.stderr
    assert result.report["processes"][0]["peak_bytes"] <= 4 * array_bytes  # 13 without it
