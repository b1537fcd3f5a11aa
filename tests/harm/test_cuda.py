"""The tracer leaves CUDA's state as it is."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from harm.compare import harmless, outline, recorded


@pytest.mark.parametrize("options", [{}, {"copies": 1, "quarantine": "1MiB"}], ids=["plain", "all"])
def test_stream_capture_survives(cmt, variant, options):
    harmless(cmt, cmt.program("harm-capture", variant), options=options)
    assert outline(recorded(cmt)) == ["leak 1000"]


def test_no_context_is_made(cmt):
    result = harmless(cmt, cmt.program("harm-no_context"))
    assert "at first: active 0, current 0" in result.stdout
    assert outline(recorded(cmt)) == ["refused-call"]


def test_last_error_is_the_programs(cmt, variant):
    harmless(cmt, cmt.program("harm-last_error", variant))
    assert outline(recorded(cmt)) == ["invalid-free", "out-of-memory"]


def test_freed_by_another_thread_while_the_address_is_reused(cmt, variant):
    result = harmless(cmt, cmt.program("harm-handoff", variant))
    # Whether the queue between the threads grows is up to the scheduler.
    assert [found for found in outline(result.report) if found != "growth"] == ["leak 1000"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("arguments", "obstacle"), [([], "still at work"), (["signal"], "inside a CUDA call")]
)
def test_exit_does_not_wait_for_a_kernel(cmt, arguments, obstacle):
    result = harmless(cmt, cmt.program("harm-exit_while_busy", "static"), *arguments)
    assert result.finding("leak")["bytes"] == 1000
    assert obstacle in result.stderr


@pytest.mark.parametrize(
    ("way", "obstacle"),
    [
        # CUDA does not say what becomes of a program that calls exit there.
        pytest.param("callback", "inside a CUDA call", marks=pytest.mark.simulator),
        pytest.param("cancelled", "still at work", marks=pytest.mark.simulator),
        ("errx", "inside libc"),
    ],
)
def test_cupti_is_left_alone_where_it_is_unsafe(cmt, way, obstacle):
    program = cmt.program("harm-exit_unannounced", "static")
    result = harmless(cmt, program, way, env={"CUDASIM_BUSY": 1})
    assert result.finding("leak")["bytes"] == 1000
    assert obstacle in result.stderr


def test_a_thread_that_exits_with_a_cancellation_pending_still_ends_the_program(cmt):
    result = harmless(cmt, cmt.program("harm-exit_unannounced", "static"), "cancelled")
    assert result.finding("leak")["bytes"] == 1000


def test_exit_breaks_no_other_threads_capture(cmt):
    for _ in range(3 if cmt.gpu else 60):
        result = cmt.preload(cmt.program("harm-exit_while_capturing", "static"))
        assert result.status == 0, result.stderr


@pytest.mark.gpu
@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
def test_torch_profiler_gives_the_same_events(cmt):
    result = harmless(cmt, sys.executable, Path(__file__).parent / "programs/cuda/profiled.py")
    assert result.report["verdict"] == "clean", result.stderr
