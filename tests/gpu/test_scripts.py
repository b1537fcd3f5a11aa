"""As frameworks/test_scripts.py, for what the simulator cannot run: JAX, Numba and cuSOLVER."""

import sys
from pathlib import Path

import pytest

from frameworks import planted

pytestmark = pytest.mark.gpu

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("*.py"))
# JAX would otherwise take most of a GPU that others may be using.
SETTINGS = planted.SETTINGS | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_correct_script_is_clean(cmt, script):
    result = cmt.check(sys.executable, script, env=SETTINGS)
    assert (result.status, result.report["verdict"]) == (0, "clean"), result.stderr


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_planted_leak_is_named(cmt, script):
    result = cmt.check(sys.executable, script, "leak", env=SETTINGS)
    planted.assert_leak_is_named(result, script)


def test_numbas_setting_shows_frees_as_they_happen(cmt):
    script = Path(__file__).parent / "scripts/numba_kernel.py"
    result = cmt.run(sys.executable, script, env={"NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT": 0})
    array_bytes = 32768 * 4
    assert result.status == 0, result.stderr
    assert result.report["processes"][0]["peak_bytes"] <= 4 * array_bytes  # 13 without it
