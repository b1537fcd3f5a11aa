"""The options and the C API that act inside the traced process."""

import re
import shutil
import signal

import pytest


@pytest.fixture
def steps(cmt):
    return cmt.program("tracer-steps")


def lines_with(result, text):
    return [line for line in result.stderr.splitlines() if line.startswith(f"cumemtrace: {text}")]


def test_first_use_names_the_recording_and_the_command(cmt, steps):
    result = cmt.preload(steps, 100, "free")
    (line,) = lines_with(result, "recording to")
    assert str(cmt.recordings()[0]) in line
    assert f"cumemtrace report --pid {result.report['processes'][0]['pid']}" in line
    assert not lines_with(cmt.preload(steps, 100, "free", options={"quiet": 1}), "recording to")


def test_bad_free_gets_one_line_per_stack(cmt, steps):
    result = cmt.preload(steps, 100, "free", "free", "free")
    assert len(lines_with(result, "double-free")) == 1
    assert result.finding("double-free")["count"] == 2


def test_abort_on_error_stops_at_the_bad_free(cmt, steps):
    result = cmt.run(steps, 100, "free", "free", 200, options=["--abort-on-error"])
    assert (result.status, result.stdout) == (128 + signal.SIGABRT, "alloc 0\nfree 0\n")
    assert result.finding("double-free")["bytes"] == 100


def test_fail_alloc_fails_that_one_alone(cmt, steps):
    result = cmt.run(steps, 100, 200, 400, options=["--fail-alloc", "2"])
    assert result.stdout == "alloc 0\nalloc 2\nalloc 0\n"
    assert result.finding("leak")["bytes"] == 500
    assert result.finding("out-of-memory")["count"] == 1


def test_out_of_memory_is_said_once_counted_and_passes(cmt, steps):
    result = cmt.check(steps, 100, "free", 1 << 50, 1 << 50, 1 << 50, 100, "free")
    assert len(lines_with(result, "out-of-memory")) == 1
    assert (result.status, result.finding("out-of-memory")["count"]) == (0, 3)


def test_log_calls(cmt, steps):
    result = cmt.preload(steps, 100, "free", options={"log-calls": 1})
    (address,) = re.findall(r"alloc (0x\w+) device, 100 bytes on GPU 0", result.stderr)
    assert f"free  {address}, 100 bytes" in result.stderr


def test_report_every_reports_an_idle_process(cmt, steps):
    process = cmt.start(steps, 100, "wait", options={"report-every": "50ms"})
    process.wait_for("live: 100 B", "stderr")
    assert process.finish().status == 0


def test_each_dump_shows_its_own_moment(cmt, steps):
    result = cmt.preload(steps, *[100, "dump"] * 10)
    assert re.findall(r"^live: (\d+) B", result.stderr, re.M) == [f"{n}00" for n in range(1, 11)]


def test_keep_scope_nests(cmt, steps):
    result = cmt.run(steps, "keep", "keep", "unkeep", 100, "unkeep", 200)
    assert (result.finding("retained")["bytes"], result.finding("leak")["bytes"]) == (100, 200)


def test_totals_with_and_without_the_tracer(cmt, steps):
    assert "traced 1: 2 blocks, 300 bytes" in cmt.preload(steps, 100, 200, "totals").stdout
    assert "traced 0: 0 blocks, 0 bytes" in cmt.untraced(steps, 100, 200, "totals").stdout


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("CUMEMTRACE_QUARANTEEN", "1M", "did you mean CUMEMTRACE_QUARANTINE?"),
        ("CUMEMTRACE_SIGNAL", "USR3", "did you mean USR1?"),
        ("CUMEMTRACE_DEPTH", "deep", "is not a number from 1 to 256"),
    ],
)
def test_bad_variable_is_named_and_the_program_runs_on(cmt, steps, name, value, advice):
    result = cmt.preload(steps, 100, "free", env={name: value})
    assert (result.status, result.stdout) == (0, "alloc 0\nfree 0\n")
    assert advice in result.stderr
    assert result.report["verdict"] == "incomplete"


def test_library_alone_prints_totals_and_the_command(cmt, steps):
    alone = shutil.copy(cmt.build.library, cmt.folder)
    result = cmt.untraced(steps, 100, 200, env={"LD_PRELOAD": alone})
    assert result.status == 0
    assert "300 B in 2 blocks live" in result.stderr
    assert f"cumemtrace report {cmt.recordings()[0]}" in result.stderr


@pytest.mark.simulator  # it needs a device that can be filled
def test_quarantine_gives_way_before_memory_runs_out(cmt, steps):
    options = ["--quarantine", "4GiB", "--sim-memory", "2GiB"]
    result = cmt.check(steps, *[1 << 30, "free"] * 3, options=options)
    assert (result.status, result.stdout) == (0, "alloc 0\nfree 0\n" * 3)
    assert not result.findings("out-of-memory")


def test_quarantine_lets_go_at_a_reset(cmt, steps):
    result = cmt.check(
        steps, *[100, "free", "reset", 100, "free"] * 2, options=["--quarantine", "150"]
    )
    assert (result.status, result.stdout) == (0, "alloc 0\nfree 0\n" * 4)
