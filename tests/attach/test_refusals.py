"""What cannot be joined is left as it was, and the user is told why."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from attach.jobs import maps, succeed
from support.process import wait_until

WAITER = """
    #include <stdio.h>
    #include <sys/prctl.h>
    #include <sys/ptrace.h>
    int main(void) {
        PREPARE;
        puts("ready");
        fflush(stdout);
        return getchar() != 'x';
    }
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to change users or mounts")


def waiter(cmt, prepare="", flags=()):
    return cmt.compile(WAITER, flags=[f"-DPREPARE={prepare}", *flags], runtime=False)


def check_refused(result, process, *words, untouched=True):
    assert result.status == 125
    assert all(word in result.stderr for word in words), result.stderr
    assert not untouched or "libcumemtrace" not in maps(process)
    process.signal(signal.SIGCONT)
    ended = process.finish("x")
    assert (ended.status, ended.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "takes the pid of one"),
        (["1", "2"], "takes the pid of one"),
        (["trainer"], "trainer is not a pid"),
        (["0"], "there is no process 0"),
        (["99999999999"], "there is no process 99999999999"),
    ],
)
@pytest.mark.parametrize("command", ["attach", "detach"])
def test_a_bad_pid_is_named(cmt, command, arguments, words):
    result = cmt.cli(command, *arguments)
    assert (result.status, words in result.stderr) == (125, True), result.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "report.html"], "only makes with --duration"),
        (["--duration", "1s", "--format", "wrong"], "wrong"),
        (["--duration", "soon"], "soon"),
        (["--quarantine", "1M"], "--quarantine"),
    ],
)
def test_bad_options_are_refused_before_the_process_is_touched(cmt, job, options, words):
    process = job(waiter(cmt))
    check_refused(cmt.cli("attach", process.pid, *options), process, words)


def test_a_threads_id_leads_to_its_process(cmt, job):
    process = job(cmt.program("attach-cramped"), "thread")
    [thread] = {task.name for task in Path(f"/proc/{process.pid}/task").iterdir()} - {
        str(process.pid)
    }
    check_refused(cmt.cli("attach", thread), process, f"is a thread of process {process.pid}")


@pytest.mark.parametrize("step", ["flock", "ptrace", "pwrite"])
def test_an_end_in_the_middle_is_not_taken_for_another_cause(cmt, job, step):
    """A library in front of one of the command's calls ends the process there."""
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        int kill(int, int), usleep(unsigned);
        long STEP(long a, long b, long c, long d) {
            long (*real)(long, long, long, long) = dlsym(RTLD_NEXT, "STEP");
            kill(atoi(getenv("JOB")), 9);
            usleep(10000);
            return real(a, b, c, d);
        }
    """.replace("STEP", step)
    ender = cmt.compile(source, "ender.c", ["-shared", "-fPIC"], runtime=False)
    process = job(waiter(cmt))
    result = cmt.cli("attach", process.pid, env={"LD_PRELOAD": ender, "JOB": process.pid})
    assert (result.status, "it has ended" in result.stderr) == (125, True), result.stderr


def test_a_stopped_process_stays_stopped(cmt, job):
    process = job(waiter(cmt))
    process.signal(signal.SIGSTOP)
    status = Path(f"/proc/{process.pid}/status")
    wait_until(lambda: "(stopped)" in status.read_text(), status.read_text)
    result = cmt.cli("attach", process.pid)
    assert "(stopped)" in status.read_text()
    check_refused(result, process, "it is stopped", f"kill -CONT {process.pid}")


def test_a_debugger_is_named(cmt, job):
    process = job(waiter(cmt, "ptrace(PTRACE_TRACEME, 0, 0, 0)"))
    result = cmt.cli("attach", process.pid)
    assert f"a debugger (process {os.getpid()})" in result.stderr
    assert process.finish("x").status == 0


def test_another_libc_is_refused(cmt, job):
    process = job(waiter(cmt, flags=["-static"]))
    check_refused(cmt.cli("attach", process.pid), process, "linked statically", "musl")


def test_a_thread_in_a_signal_handler_is_not_used(cmt, job):
    program = cmt.compile("""
        #include <signal.h>
        #include <stdio.h>
        static int letter;
        static void wait_there(int number) { puts("ready"); fflush(stdout); letter = getchar(); }
        int main(void) { signal(SIGUSR1, wait_there); raise(SIGUSR1); return letter != 'x'; }
    """)
    process = job(program)
    check_refused(cmt.cli("attach", process.pid), process, "safe point")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 100;", "is not built like the drivers that cumemtrace knows"),
        (None, "a test call"),
    ],
)
def test_an_unknown_driver_is_refused(cmt, job, body, words):
    """The second has slots, but hands out functions that do not go through them."""
    slotted = """
        static int real(void) { return 100; }
        __attribute__((used)) static int (*init_slot)(void) = real, (*alloc_slot)(void) = real;
        __attribute__((used)) static int hand_out(const char *name, void **function) {
            *function = real;
            return 0;
        }
        __asm__(".globl cuInit, cuMemAlloc_v2, cuGetProcAddress\\n"
                "cuInit: jmp *init_slot(%rip)\\n"
                "cuMemAlloc_v2: jmp *alloc_slot(%rip)\\n"
                "cuGetProcAddress: jmp hand_out");
    """
    source = f"int cuInit(void) {{ {body} }}" if body else slotted
    cmt.compile(source, "driver.c", ["-shared", "-fPIC"], runtime=False, output="libcuda.so.1")
    process = job(waiter(cmt), env={"LD_LIBRARY_PATH": cmt.folder, "LD_AUDIT": None})
    check_refused(cmt.cli("attach", process.pid), process, words, untouched=False)
    assert not cmt.recordings()


def test_a_folder_that_cannot_be_written_is_named(cmt, job):
    process = job(waiter(cmt))
    result = cmt.cli("attach", process.pid, "--dir", "/dev/null/kept")
    assert "tracing process" in succeed(cmt, "attach", process.pid).stderr
    check_refused(result, process, "cannot keep recordings in /dev/null/kept", untouched=False)


def test_a_preloaded_process_is_not_entered(cmt):
    server = cmt.start(cmt.program("attach-server"))
    server.wait_for("served")
    assert "traced already" in succeed(cmt, "attach", server.pid).stderr
    assert "stays traced" in cmt.cli("detach", server.pid).stderr
    assert server.finish().status == 0


def as_nobody(cmt, *arguments):
    """The command is run through a descriptor, since that user may not reach its folder."""
    source = """
import os, sys
command = os.open(sys.argv[1], os.O_RDONLY)
os.setuid(65534)
os.execve(command, sys.argv[1:], {})
"""
    return cmt.untraced(sys.executable, "-c", source, cmt.build.cli, *arguments)


@needs_root
@pytest.mark.simulator
def test_another_users_process_needs_sudo(cmt, job):
    process = job(waiter(cmt))
    check_refused(as_nobody(cmt, "attach", process.pid), process, "belongs to user 0", "sudo")


@needs_root
@pytest.mark.simulator
def test_a_protected_process_needs_sudo(cmt, job):
    process = job(waiter(cmt, "setuid(65534)", ["-include", "unistd.h"]))
    check_refused(as_nobody(cmt, "attach", process.pid), process, "protected from debug", "sudo")


@needs_root
@pytest.mark.simulator
def test_a_library_that_the_job_cannot_read_is_named(cmt, job):
    private = cmt.folder / "private"
    private.mkdir(0o700)
    for part in cmt.build.cli, cmt.build.library:
        (private / part.parent.name).mkdir()
        shutil.copy(part, private / part.parent.name)
    process = job(waiter(cmt, "setuid(65534)", ["-include", "unistd.h"]))
    result = cmt.untraced(private / "bin/cumemtrace", "attach", process.pid)
    check_refused(result, process, "its user must be able to read", "Permission denied")


@needs_root
def test_another_view_of_the_files_is_refused(cmt, job):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces are not allowed here")
    hide = f"mount --bind /dev/null {cmt.build.library} && exec {waiter(cmt)}"
    process = job("unshare", "--mount", "sh", "-c", hide)
    check_refused(cmt.cli("attach", process.pid), process, "sees other files", "same path")
