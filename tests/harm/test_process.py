"""The tracer leaves a process's life as it is: its children, signals, descriptors and end."""

import signal

import pytest

from harm.compare import harmless, outline, recorded
from support.process import wait_until


@pytest.fixture(params=["preload", "run"])
def how(request):
    return request.param


def test_fork_while_other_threads_allocate(cmt):
    harmless(cmt, cmt.program("harm-fork_while_allocating"))
    assert outline(recorded(cmt)) == ["leak 1000"]


def test_forked_children_keep_their_own_books(cmt, how):
    harmless(cmt, cmt.program("harm-fork_and_exit"), how=how)
    assert outline(recorded(cmt)) == ["leak 1000", "leak 2000", "refused-call"]


@pytest.mark.parametrize("way", ["vfork", "posix_spawn"])
def test_spawned_child_is_traced(cmt, way):
    result = harmless(cmt, cmt.program("harm-spawn"), way, how="run")
    assert outline(result.report) == ["leak 1000", "leak 2000"]
    assert [process["ended"] for process in result.report["processes"]] == ["exit", "exit"]


def test_exec_starts_a_new_recording(cmt, how):
    harmless(cmt, cmt.program("harm-spawn"), "exec", how=how, status=5)
    report = recorded(cmt)
    assert sorted(process["ended"] for process in report["processes"]) == ["exec", "exit"]
    assert sorted(found["bytes"] for found in report["findings"]) == [1000, 2000]


@pytest.mark.parametrize(
    ("way", "status", "ended", "kind"),
    [
        ("return", 0, "exit", "leak"),
        ("moved", 0, "exit", "leak"),
        ("_exit", 4, "exit", "leak"),
        ("quick_exit", 5, "exit", "leak"),
        ("abort", 128 + signal.SIGABRT, "killed", "live"),
        ("segv", 128 + signal.SIGSEGV, "killed", "live"),
        ("kill", 128 + signal.SIGKILL, "killed", "live"),
    ],
)
def test_every_ending_leaves_an_exact_recording(cmt, way, status, ended, kind):
    harmless(cmt, cmt.program("harm-ending"), way, status=status)
    report = recorded(cmt)
    assert (report["processes"][0]["ended"], outline(report)) == (ended, [f"{kind} 1000"])


def test_run_passes_on_a_death_by_signal(cmt):
    result = harmless(cmt, cmt.program("harm-ending"), "kill", how="run", status=137)
    assert outline(result.report) == ["live 1000"]


def test_relative_paths_and_settings_outlast_chdir_and_clearenv(cmt):
    options = {"dir": "recordings", "output": "out.txt"}
    harmless(cmt, cmt.program("harm-ending"), "moved", options=options)
    assert "leak" in (cmt.folder / "out.txt").read_text()
    assert [path.parent.name for path in cmt.recordings()] == ["recordings"]


@pytest.mark.parametrize(("own", "status"), [(0, 9), (3, 3)])
def test_gate_keeps_buffered_output_and_the_programs_own_failure(cmt, own, status):
    result = cmt.preload(cmt.program("harm-ending"), "return", own, options={"exit-code": 9})
    assert (result.status, result.stdout) == (status, "flushed\nwritten only by exit\n")


def test_gate_does_not_wait_for_a_thread_that_reads_stdin(cmt):
    program = cmt.program("harm-blocked_on_stdin")
    plain = cmt.start(program, how="untraced")
    plain.wait_for("still in the buffer")
    if not plain.ends_within(5):
        pytest.skip("this glibc's exit waits for that thread in an untraced program too")
    result = cmt.preload(program, options={"exit-code": 9}, timeout=60)
    assert (result.status, result.stdout) == (9, "still in the buffer\n")


@pytest.mark.simulator  # NVIDIA's runtime can crash in this by itself
def test_exit_while_other_threads_allocate(cmt, variant):
    program = cmt.program("harm-exit_while_allocating", variant)
    for _ in range(5):
        found = outline(harmless(cmt, program, status=7).report)
        assert "leak 1001" in found
        in_flight = {"leak 256", "leak 512", "leak 768", "free-after-teardown"}
        assert set(found) - in_flight == {"leak 1001"}


@pytest.mark.simulator  # NVIDIA's driver needs its descriptors
@pytest.mark.parametrize("first", [0, 3])
def test_every_descriptor_closed(cmt, first):
    harmless(cmt, cmt.program("harm-closed_descriptors"), first)
    assert (cmt.folder / "own-file").read_bytes() == b""
    report = recorded(cmt)
    assert outline(report) == ["leak 1000", "leak 200000"]


def test_supervisor_never_meets_the_reporter(cmt):
    result = harmless(cmt, cmt.program("harm-reaper"))
    assert result.stdout == "wait: -1\n"
    assert "\nlive:" in result.stderr
    assert "leak:" in result.stderr


@pytest.mark.parametrize(("when", "calls"), [("before", 1), ("after", 1), ("ignored", 0)])
def test_programs_own_use_of_the_signal_wins(cmt, when, calls):
    result = harmless(cmt, cmt.program("harm-own_handler"), when)
    assert result.stdout == f"handled {calls}\n"
    assert "\nlive:" not in result.stderr


def test_handler_comes_back_when_the_program_resets_the_signal(cmt):
    process = cmt.start(cmt.program("harm-own_handler"), "reset")
    process.wait_for("\nlive:", "stderr")
    assert process.finish().status == 0


def test_run_answers_the_signal_itself(cmt):
    process = cmt.start(cmt.program("harm-own_handler"), "before", how="run")
    process.wait_for("handled 1")
    process.signal(signal.SIGUSR1)
    process.wait_for("\nlive:", "stderr")
    assert process.finish().status == 0


def test_a_thousand_signals_inside_hooks(cmt):
    result = harmless(cmt, cmt.program("harm-signal_storm"), options={"signal": "WINCH"})
    assert "\nlive:" in result.stderr
    assert outline(recorded(cmt)) == ["leak 1000"]
    wait_until(lambda: len(cmt.recordings()) == 1, lambda: f"left over: {cmt.recordings()}", 20)


def test_thread_with_a_small_stack(cmt):
    kibibytes = 256 if cmt.gpu else 16
    program = cmt.program("harm-small_stack")
    result = harmless(cmt, program, kibibytes, options={"signal": "WINCH"})
    assert "leak:" in result.stderr
    assert outline(recorded(cmt)) == ["double-free", "leak 1000"]


@pytest.mark.simulator  # NVIDIA's driver has cancellation points of its own
def test_tracer_adds_no_cancellation_point(cmt):
    result = harmless(cmt, cmt.program("harm-cancelled"), timeout=30)
    assert outline(result.report) == ["double-free", "leak 1000", "leak 5000"]


def test_stderr_that_nobody_reads(cmt):
    harmless(cmt, cmt.program("harm-broken_stderr"))
    assert outline(recorded(cmt)) == ["invalid-free", "leak 1000"]


@pytest.mark.parametrize(
    "script",
    [
        '"$0"',
        "for i in 1 2 3; do echo $i; done | sort -r | (read first; echo $first)",
        "echo 'int main(void) { return 0; }' | cc -x c - -o empty && ./empty",
    ],
    ids=["itself", "shell", "compiler"],
)
def test_process_without_cuda_shows_no_trace_of_the_tracer(cmt, script):
    result = harmless(cmt, "sh", "-c", script, cmt.program("harm-bystander"))
    assert (result.stderr, result.reports) == ("", [])
    assert list((cmt.folder / "tmp").iterdir()) == []
