"""What the frameworks need of the simulator beyond a training loop."""

import json
from pathlib import Path

import pytest

from python.stages import PACKAGE

pytestmark = pytest.mark.simulator

PROGRAMS = Path(__file__).parent / "programs"


def test_wide_use_in_a_child(cmt, frameworks):
    starter = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, sys.argv[1]]))"
    result = cmt.run(frameworks, "-c", starter, PROGRAMS / "simulated_features.py")
    assert result.status == 0, result.stderr
    assert json.loads(result.stdout) == {
        "copied": [1, 2, 3],
        "selected": 0,
        "recurrent": [[5, 4, 64], [5, 4, 8], [5, 4, 32]],
        "attention": "ScaledDotProductCudnnAttentionBackward0",
        "refused": "CUDA out of memory",
        "cupy": [[64, 64], [64, 64], [64, 64], [5]],
        "cupy global": [0x01010101] * 2,
    }
    blocking = [notice["message"] for notice in result.report["notices"] if notice["blocking"]]
    assert blocking == ["the simulator does not support cusolverDnCreate in libcusolver.so.12"]


def test_pytest_plugin(cmt, frameworks):
    (cmt.folder / "test_model.py").write_text(
        "import torch\n"
        "kept = []\n"
        "def test_clean(): torch.ones(8, 8).cuda() @ torch.ones(8, 8).cuda()\n"
        "def test_leaks(): kept.append(torch.ones(1024, device='cuda'))\n"
    )
    command = frameworks, "-m", "pytest", "-p", "cumemtrace.pytest_plugin", "--cumemtrace"
    env = PACKAGE | {"CUMEMTRACE_SIMULATE": 1, "LD_LIBRARY_PATH": None, "LD_AUDIT": None}
    env["PATH"] = f"{cmt.build.cli.parent}:/usr/bin:/bin"
    result = cmt.untraced(*command, env=env)
    assert "1 failed, 1 passed" in result.stdout, result.stdout + result.stderr
    assert "FAILED test_model.py::test_leaks" in result.stdout


def test_two_ranks(cmt, frameworks):
    script = Path(__file__).parent / "scripts/torch_distributed.py"
    ranks = 'RANK=0 "$@" & RANK=1 "$@" && wait $!'
    settings = {"options": ["--sim-devices", 2], "env": {"WORLD_SIZE": 2}}
    result = cmt.check("sh", "-c", ranks, "sh", frameworks, script, **settings)
    assert (result.status, result.stdout) == (0, "100\n100\n"), result.stderr
    devices = [each["devices"] for each in result.report["processes"] if each["used_cuda"]]
    assert sorted(use["device"] for uses in devices for use in uses) == [0, 1]


def test_no_interrupt_is_lost_and_expandable_segments_can_be_shared(cmt, frameworks):
    env = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    result = cmt.check(frameworks, PROGRAMS / "torch_interrupted.py", env=env)
    assert result.stdout == "0 32\n", result.stderr
    assert "kept[*]" in result.stderr  # The search for holders has run.
