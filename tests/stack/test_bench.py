"""The benchmark still measures what it says. No figure is judged."""

import re
import subprocess
import sys

import pytest

from support.build import REPO, toolkit_root

pytestmark = pytest.mark.simulator


def bench(cmt, *arguments):
    command = [REPO / "scripts/bench", "--prefix", cmt.build.root, *arguments]
    return cmt.untraced(*command, env={"CUDA_HOME": toolkit_root()}, timeout=120)


def test_every_row_of_the_host_runs(cmt):
    result = bench(cmt, "--rounds", "2", "--scale", "0.003", "host")
    assert result.status == 0, result.stdout + result.stderr
    rows = re.findall(r"^([a-z-]+): .*\n  (?!skipped)", result.stdout, re.MULTILINE)
    assert " ".join(rows) == (
        "pair scattered start long-run blocks ranks marks suppressions json-report top holders "
        "attached"
    )


def test_a_profile_finds_the_tracer_on_the_traced_side_alone(cmt):
    result = bench(cmt, "--rounds", "3", "--profile", "pair")
    assert result.status == 0, result.stdout + result.stderr
    if skipped := re.search(r"skipped: (.*)", result.stdout):
        pytest.skip(skipped[1])
    assert re.search(r"libcumemtrace\.so +0 +[1-9]", result.stdout), result.stdout
    layers = re.findall(r"^ +(ledger|stacks|hooks) +(\d+)%$", result.stdout, re.MULTILINE)
    assert sorted(name for name, _ in layers) == ["hooks", "ledger", "stacks"]
    assert sum(int(share) for _, share in layers) > 90


def test_a_commands_peak_is_its_own():
    def peak_mb(megabytes):
        command = [sys.executable, "-c", f"print(len(b'x' * {megabytes}_000_000))"]
        output = subprocess.check_output([sys.executable, REPO / "bench/measure.py", *command])
        return int(output.split()[1]) / 1e6

    ballast = b"x" * 100_000_000
    assert peak_mb(1) < 50 < peak_mb(60) < len(ballast) / 1e6


def test_an_unknown_row_is_refused(cmt):
    result = bench(cmt, "pears")
    assert result.status == 2
    assert "no row is called pears" in result.stderr
