"""`run` starts a command as a shell would, and reports once."""

import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from cli.helpers import actor, failing, last_line
from support.build import Build, toolkit_folder
from support.process import TIMEOUT, wait_until
from support.runner import Runner

# Prints the number of each signal that it gets, and ends at a line of input. It polls, since Python
# would not run the handler of a signal that came just before a blocking read until that returned.
LISTENER = """
import os, select, signal
for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2:
    signal.signal(number, lambda number, frame: os.write(1, b"got %d\\n" % number))
os.write(1, b"ready\\n")
while not select.select([0], [], [], 0.01)[0]:
    pass
"""


def test_status_and_streams_are_the_commands(cmt):
    script = 'read line; echo "out $line"; echo err >&2; "$0" cache; exit 3'
    result = cmt.run("sh", "-c", script, actor(cmt), stdin="in\n")
    assert (result.status, result.stdout) == (3, "out in\n")
    assert result.stderr.startswith("err\n")
    assert result.stderr.count("FAILED") == 1


def test_findings_change_the_status_only_with_exit_code(cmt):
    assert cmt.run(actor(cmt), "cache").status == 0
    assert cmt.run(actor(cmt), "cache", options=["--exit-code", 9]).status == 9


def test_commands_that_cannot_start(cmt):
    (cmt.folder / "plain").write_text("echo text\n")
    assert cmt.run("no-such-command").status == 127
    assert cmt.check("./plain").status == 126
    (cmt.folder / "plain").chmod(0o755)
    assert cmt.run("./plain").stdout == "text\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_the_command_and_the_report_still_comes(cmt, number):
    process = cmt.start(actor(cmt), "cache=100", "sleep=100000", how="run")
    process.wait_for("sleeping")
    process.signal(number)
    result = process.finish()
    assert result.status == 128 + number
    assert result.finding("live")["bytes"] == 100


def test_signals_are_passed_on(cmt):
    process = cmt.start(sys.executable, "-c", LISTENER, how="run")
    process.wait_for("ready")
    process.signal(signal.SIGUSR2)
    process.wait_for("got")
    result = process.finish()
    assert (result.status, result.stdout) == (0, f"ready\ngot {signal.SIGUSR2}\n")


def test_with_no_report_signal_usr1_is_the_programs(cmt):
    process = cmt.start(sys.executable, "-c", LISTENER, how="run", options=["--signal", "none"])
    process.wait_for("ready")
    process.signal(signal.SIGUSR1)
    process.wait_for(f"got {signal.SIGUSR1}")
    assert process.finish().status == 0


def test_ctrl_c_arrives_once(cmt, request):
    master, terminal = pty.openpty()
    command = ["setsid", "--ctty", cmt.build.cli, "run", "--", sys.executable, "-c", LISTENER]
    with subprocess.Popen(
        command, stdin=terminal, stdout=subprocess.PIPE, text=True, env=cmt.environment()
    ) as process:
        watchdog = threading.Timer(TIMEOUT, os.killpg, [process.pid, signal.SIGKILL])
        request.addfinalizer(watchdog.cancel)
        watchdog.start()
        assert process.stdout.readline() == "ready\n"
        # Stopped, run sees its copy only after the program has taken its own.
        process.send_signal(signal.SIGSTOP)
        os.write(master, b"\x03")
        assert process.stdout.readline() == f"got {signal.SIGINT}\n"
        process.send_signal(signal.SIGUSR2)
        process.send_signal(signal.SIGCONT)
        assert process.stdout.readline() == f"got {signal.SIGUSR2}\n"
        os.write(master, b"\n")
        assert process.stdout.read() == ""
    os.close(master)
    os.close(terminal)


def test_the_command_inherits_signal_settings_and_descriptors(cmt):
    show = ["sh", "-c", "ls /proc/self/fd; exec grep -E 'SigBlk|SigIgn' /proc/self/status"]
    ignoring = ["env", "--ignore-signal=HUP,CHLD", "--block-signal=USR2"]
    for command in show, ["grep", "-E", "SigBlk|SigIgn", "/proc/self/status"]:
        traced = cmt.untraced(*ignoring, cmt.build.cli, "run", "--", *command)
        assert (traced.status, traced.stdout) == (0, cmt.untraced(*ignoring, *command).stdout)


def test_children_get_the_tracers_options_and_not_the_gates(cmt):
    options = ["--depth", 9, "--alloc-fn", "a<b, c>", "--alloc-fn", "d", "--mine", "tmp"]
    env = {"CUMEMTRACE_EXIT_CODE": 0, "LD_PRELOAD": "libm.so.6"}
    result = cmt.run("env", "-0", options=options, env=env)
    seen = dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)
    assert seen["LD_PRELOAD"] == f"{cmt.build.library}:libm.so.6"
    assert seen["CUMEMTRACE_DEPTH"] == "9"
    assert seen["CUMEMTRACE_ALLOC_FN"] == "a<b, c>\nd\n"
    assert seen["CUMEMTRACE_MINE"] == f"{cmt.folder}/tmp\n"
    assert not {"CUMEMTRACE_EXIT_CODE", "CUMEMTRACE_OUTPUT"} & seen.keys()


def test_output_names(cmt):
    options = ["-o", "new/r.%p.%h.%r.100%%.json"]
    result = cmt.run(actor(cmt), "cache", options=options, env={"RANK": 5, "WORLD_SIZE": 8})
    pid = result.report["processes"][0]["pid"]
    path = cmt.folder / f"new/r.{pid}.{socket.gethostname()}.5.100%.json"
    assert json.loads(path.read_text()) == result.report


def test_an_output_that_cannot_be_written_is_an_error(cmt):
    (cmt.folder / "full.json").symlink_to("/dev/full")
    result = cmt.check(actor(cmt), "use", options=["-o", "full.json"])
    assert result.status == 125
    assert "cannot write full.json: No space left" in result.stderr
    assert "clean" in last_line(result.stderr)


def test_runs_that_share_a_folder_keep_apart(cmt):
    options = ["--dir", "shared"]
    first = cmt.start(actor(cmt), "cache", "wait", how="check", options=options)
    first.wait_for("ready")
    assert failing(cmt.check(actor(cmt), "batch", options=options).report) == {"load_batch": 256}
    assert failing(first.finish().report) == {"make_cache": 256}
    assert cmt.check(actor(cmt), "use", options=options).status == 0


def test_a_folder_that_cannot_be_used_does_not_stop_the_job(cmt):
    result = cmt.check(actor(cmt), "cache", options=["--dir", "/dev/null/recordings"])
    assert result.status == 23
    assert "recording in the default folder instead" in result.stderr


def test_a_run_without_cuda_leaves_nothing(cmt):
    cmt.run("true")
    assert [path.name for path in (cmt.folder / "tmp").rglob("*")] == [f"cumemtrace-{os.getuid()}"]


def test_finished_recordings_are_cleared_after_a_week(cmt):
    running = cmt.start(actor(cmt), "use", "wait")
    running.wait_for("ready")
    cmt.run(actor(cmt), "use")
    cmt.run(actor(cmt), "use")
    alive, old, recent = cmt.recordings()
    foreign = alive.with_name("notes.txt")
    foreign.touch()
    for path in alive, old, old.parent, foreign:
        os.utime(path, (time.time() - 8 * 24 * 3600,) * 2)
    cmt.run("true")
    assert set(cmt.recordings()) == {alive, recent}
    assert foreign.exists()
    assert not old.parent.exists()


def test_works_from_a_path_that_the_loader_would_split(cmt):
    tree = cmt.folder / ("my tools" if cmt.gpu else "my tools: new")
    for part in "bin", "lib":
        shutil.copytree(cmt.build.root / part, tree / part, symlinks=True)
    (cmt.folder / "work").mkdir()
    moved = Runner(Build(tree), cmt.folder / "work", cmt.gpu)
    assert failing(moved.check(actor(cmt), "cache").report) == {"make_cache": 256}
    library = moved.cli("--library-path").stdout.strip()
    assert "FAILED" in cmt.untraced(actor(cmt), "cache", env={"LD_PRELOAD": library}).stderr


LEAK = """
    #include <cuda_runtime_api.h>
    int main(void) { void *block; return cudaMalloc(&block, 77); }
"""


def test_a_program_with_address_sanitizer(cmt):
    program = cmt.compile(LEAK, flags=["-fsanitize=address"])
    result = cmt.check(program, env={"ASAN_OPTIONS": "detect_leaks=0:protect_shadow_gap=0"})
    assert result.status == 23, result.stderr


@pytest.mark.simulator
class TestSimulate:
    def test_beats_a_programs_rpath(self, cmt):
        (cmt.folder / "old.c").write_text(LEAK)
        libraries = toolkit_folder("lib64", "lib")
        flags = [f"-I{toolkit_folder('include')}", f"-L{libraries}", "-lcudart"]
        flags.append(f"-Wl,--disable-new-dtags,-rpath,{libraries}")
        subprocess.run(["cc", "old.c", "-o", "old", *flags], cwd=cmt.folder, check=True)
        assert cmt.check("./old").finding("leak")["bytes"] == 77
        assert cmt.check("env", "A=1", "./old").finding("leak")["bytes"] == 77

    def test_names_the_flag_for_a_static_runtime(self, cmt):
        static = toolkit_folder("lib64", "lib") / "libcudart_static.a"
        program = cmt.compile(LEAK, flags=[static, "-lrt", "-s"], runtime=False)
        result = cmt.check(program)
        assert (result.status, result.report["verdict"]) == (125, "incomplete")
        assert "nvcc -cudart shared" in last_line(result.stderr)
        assert "nvcc -cudart shared" in cmt.check("sh", "-c", program).stderr

    def test_takes_its_own_static_runtime(self, cmt):
        assert cmt.check(cmt.program("actor", "static"), "cache").status == 23

    def test_sets_the_devices(self, cmt):
        options = ["--sim-devices", 3, "--sim-memory", "1.5gb"]
        result = cmt.run("sh", "-c", "echo $CUDASIM_DEVICES $CUDASIM_MEMORY", options=options)
        assert result.stdout == f"3 {3 << 29}\n"


def test_report_every(cmt):
    process = cmt.start(actor(cmt), "cache=100", "wait", how="run", options=["--report-every=50ms"])
    wait_until(lambda: process.output("stderr").count("live: 100 B") >= 2, lambda: "two reports")
    assert process.finish().finding("leak")["bytes"] == 100
