"""The Optuna sample, with the real Optuna."""

import sys

import pytest

from support.build import REPO

pytest.importorskip("optuna")

SAMPLE = REPO / "samples/optuna_search.py"


def test_search_names_what_each_trial_keeps(cmt):
    result = cmt.check(sys.executable, SAMPLE, "--trials", 12)
    growth = result.finding("growth")
    assert (result.status, growth["site"]["function"]) == (23, "scaled_features")
    assert (growth["growth"]["unit"], growth["per_iteration"]["bytes"]) == ("trial", 2 << 20)
    assert "change: +24 MiB in +12 blocks" in result.stdout


def test_fixed_search_is_clean(cmt):
    result = cmt.check(sys.executable, SAMPLE, "--trials", 12, "--fixed")
    assert (result.status, result.report["growth"]["judged"]) == (0, True)
    assert "change: nothing" in result.stdout
