"""The benchmark still measures what it says. No figure is judged."""

import re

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
    assert rows == ["pair", "scattered", "start", "long-run", "blocks", "ranks", "marks"]


def test_an_unknown_row_is_refused(cmt):
    result = bench(cmt, "pears")
    assert result.status == 2
    assert "no row is called pears" in result.stderr
