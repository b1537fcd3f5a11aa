"""The samples show what their comments promise, under a bare preload."""

import signal

import pytest

from samples.trainer import assert_leak_is_reported, leaking_line

BAD_FREES = {
    "double_free": "double-free",
    "invalid_free": "invalid-free",
    "mismatched_free": "mismatched-free",
    "free_after_reset": "free-after-teardown",
    "free_at_exit": "free-after-teardown",
}


def test_trainer_leaks_its_activations(cmt, variant):
    result = cmt.preload(cmt.program("trainer", variant))
    assert result.status == 0
    assert_leak_is_reported(result)
    assert len(result.findings()) == 1, result.stderr
    assert ("loss" in result.stdout) is cmt.gpu


def test_fixed_trainer_is_clean(cmt, variant):
    result = cmt.preload(cmt.program("trainer_fixed", variant))
    assert (result.status, result.report["verdict"], result.findings()) == (0, "clean", [])


def test_signal_reports_what_is_live_and_the_trainer_goes_on(cmt, variant):
    trainer = cmt.start(cmt.program("trainer", variant), 100000, 10)
    trainer.wait_for("epoch 1:")
    trainer.signal(signal.SIGUSR1)
    assert "leak:" not in trainer.wait_for(f"trainer.cu:{leaking_line()}", "stderr")
    trainer.wait_for("epoch", count=trainer.output().count("epoch") + 1)


@pytest.mark.parametrize("name", BAD_FREES)
def test_bad_free_is_flagged(cmt, name, variant):
    result = cmt.preload(cmt.program(name, variant))
    assert result.status == 0
    assert result.finding(BAD_FREES[name])["site"]["file"].endswith(f"{name}.cpp")
    assert len(result.findings()) == 1, result.stderr
