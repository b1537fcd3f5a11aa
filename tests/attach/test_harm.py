"""Attaches and detaches at random moments. CMT_ATTACHES sets how many times, over all kinds."""

import os
import random
import signal
import sys
import time
from pathlib import Path

import pytest

from attach.jobs import PROGRAMS, maps, succeed
from support.process import wait_until

KINDS = ["malloc", "dlopen", "asleep", "polling", "forking", "computing", "signalled", "threads"]
ROUNDS = -(-int(os.environ.get("CMT_ATTACHES", "48")) // len(KINDS))
ROUNDS_PER_PROCESS = 6  # Only a process's first attach loads the library.


def check_right(process):
    result = process.finish(timeout=30)
    assert (result.status, result.stderr) == (0, ""), result.stdout
    return result.stdout.splitlines()[-1]


def thread_count(process):
    return len(list(Path(f"/proc/{process.pid}/task").iterdir()))


@pytest.mark.parametrize("kind", KINDS)
def test_random_moments_do_no_harm(cmt, job, kind, keep):
    endings = []
    for first in range(0, ROUNDS, ROUNDS_PER_PROCESS):
        process = job(cmt.program("attach-busy"), kind)
        threads = thread_count(process)
        for _ in range(min(ROUNDS_PER_PROCESS, ROUNDS - first)):
            for command in "attach", "detach":
                time.sleep(random.uniform(0, 0.02))
                succeed(cmt, command, process.pid)
        assert ".cmt" not in maps(process)
        wait_until(lambda: thread_count(process) == threads, lambda: "a thread stays", 10)  # noqa: B023
        endings.append(check_right(process))
    keep("\n".join(endings))


def test_random_moments_do_no_harm_to_python(cmt, job):
    """Each detach has the holders looked for, while threads allocate from CuPy's pool."""
    pytest.importorskip("cupy")
    process = job(sys.executable, PROGRAMS / "busy.py")
    for _ in range(ROUNDS):
        for command in "attach", "detach":
            time.sleep(random.uniform(0, 0.05))
            succeed(cmt, command, process.pid)
    assert check_right(process) == "right"


@pytest.mark.parametrize(
    ("kind", "victims"), [("polling", "COMMAND"), ("polling", "BOTH"), ("computing", "BOTH")]
)
def test_a_command_that_is_killed_does_no_harm(cmt, job, kind, victims):
    """A library in front of ptrace kills the command at each of its steps in turn.

    The child that holds the thread is killed too, once the thread's wait has been put right.
    """
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <signal.h>
        #include <stdlib.h>
        #include <unistd.h>
        enum { COMMAND, BOTH };
        static int steps;
        long ptrace(int request, int id, void *address, void *data) {
            long (*real)(int, int, void *, void *) = dlsym(RTLD_NEXT, "ptrace");
            enum { GETREGS = 12, GETREGSET = 0x4204 };
            int first = VICTIMS == BOTH ? GETREGSET : GETREGS;
            if ((steps || request == first) && ++steps == atoi(getenv("LAST_STEP"))) {
                kill(getsid(0), SIGKILL); /* The command leads its own session. */
                if (VICTIMS == BOTH)
                    raise(SIGKILL);
            }
            return real(request, id, address, data);
        }
    """
    flags = ["-shared", "-fPIC", f"-DVICTIMS={victims}"]
    killer = cmt.compile(source, "killer.c", flags, runtime=False)
    for step in range(1, 200, 1 if ROUNDS > ROUNDS_PER_PROCESS else 4):
        process = job(cmt.program("attach-busy"), kind)
        result = cmt.cli("attach", process.pid, env={"LD_PRELOAD": killer, "LAST_STEP": step})
        time.sleep(0.02)
        check_right(process)
        if result.status != 128 + signal.SIGKILL:
            break
    assert (result.status, step > 20) == (0, True)


@pytest.mark.parametrize("stack", ["thread", "fiber", "main"])
def test_a_stack_with_little_room_is_not_overrun(cmt, job, stack):
    process = job(cmt.program("attach-cramped"), stack)
    succeed(cmt, "attach", process.pid)
    result = process.finish("x")
    assert (result.status, result.stdout) == (0, "ready\n")


def test_a_command_that_has_inherited_children_lets_go_of_the_job(cmt):
    """A shell runs its last command with exec, so the jobs that it started become its children."""
    source = """
import os, subprocess, sys
job = subprocess.Popen([sys.argv[2]], stdout=subprocess.PIPE)
os.set_inheritable(job.stdout.fileno(), True)
job.stdout.readline()
for _ in range(100):
    os.posix_spawnp("true", ["true"], {})
os.execv(sys.argv[1], ["cumemtrace", "attach", str(job.pid), "--duration", "1h"])
"""
    server = cmt.program("attach-server")
    attach = cmt.start(sys.executable, "-c", source, cmt.build.cli, server, how="untraced")
    attach.wait_for("tracing process", "stderr")
    result = attach.finish(timeout=30)
    assert (result.status, result.stderr.count("\n")) == (0, 1), result.stderr


def test_a_long_sleep_is_neither_cut_short_nor_begun_again(cmt, job):
    program = cmt.compile(r"""
        #include <stdio.h>
        #include <time.h>
        int main(void) {
            struct timespec left = {0};
            puts("ready");
            fflush(stdout);
            int status = nanosleep(&(struct timespec){3}, &left);
            printf("%d\n", status);
        }
    """)
    sleeper = job(program)
    began = time.monotonic()
    while time.monotonic() - began < 2 and not sleeper.ends_within(0.05):
        cmt.cli("attach", sleeper.pid, "--duration", "0")
    assert cmt.recordings()
    assert sleeper.finish().stdout == "ready\n0\n"
    assert time.monotonic() - began > 2.5


def test_a_write_that_is_blocked_is_not_cut_short(cmt, job):
    program = cmt.compile(r"""
        #include <pthread.h>
        #include <stdio.h>
        #include <unistd.h>
        static char bytes[1 << 20];
        static int ends[2];
        static void *drain(void *unused) {
            getchar();
            while (read(ends[0], bytes, sizeof bytes) > 0) {}
            return unused;
        }
        int main(void) {
            pipe(ends);
            pthread_create(&(pthread_t){0}, NULL, drain, NULL);
            puts("ready");
            fflush(stdout);
            return write(ends[1], bytes, sizeof bytes) != sizeof bytes;
        }
    """)
    writer = job(program)
    succeed(cmt, "attach", writer.pid)
    assert writer.finish("\n").status == 0
