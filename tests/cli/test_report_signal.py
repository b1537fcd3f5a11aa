"""The signal that asks `run` for a report also reaches a program that wants it, and only once."""

import os
import re
import signal
from pathlib import Path

import pytest

from cli.helpers import actor
from support.process import wait_until

WANTING = r"""
    #define _GNU_SOURCE
    #pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    #include <cuda_runtime_api.h>
    #include <pthread.h>
    #include <signal.h>
    #include <string.h>
    #include <sys/signalfd.h>
    #include <unistd.h>

    static sigset_t set;
    static void got(int number) { write(1, "got\n", 4); }
    static void *leave_at_input(void *unused) { char c; while (read(0, &c, 1) < 0); _exit(0); }
    static void *wait_for_signals(void *unused) { for (int n; !sigwait(&set, &n);) got(n); }

    int main(int argc, char **argv)
    {
        pthread_t thread;
        void *block;
        sigaddset(&set, SIGUSR1);
        if (!strcmp(argv[1], "early") || !strcmp(argv[1], "no main"))
            signal(SIGUSR1, got);
        else if (strcmp(argv[1], "late"))
            sigprocmask(SIG_BLOCK, &set, NULL);
        cudaMalloc(&block, 100);
        if (!strcmp(argv[1], "late"))
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = got}, NULL);
        if (!strcmp(argv[1], "sigset"))
            sigset(SIGUSR1, got);
        pthread_create(&thread, NULL, leave_at_input, NULL);
        if (!strcmp(argv[1], "thread"))
            pthread_create(&thread, NULL, wait_for_signals, NULL);
        write(1, "ready\n", 6);
        if (!strcmp(argv[1], "no main"))
            pthread_exit(NULL);
        if (!strcmp(argv[1], "sigwait"))
            wait_for_signals(NULL);
        struct signalfd_siginfo info;
        if (!strcmp(argv[1], "signalfd"))
            for (int file = signalfd(-1, &set, 0); read(file, &info, sizeof info) > 0;)
                got(0);
        for (;;)
            pause();
    }
"""


def ask(process, send, times=2):
    process.wait_for("ready")
    for count in range(1, times + 1):
        send(process.pid, signal.SIGUSR1)
        process.wait_for(f"dump {count} is kept", "stderr")
        process.wait_for("got", count=count)
    result = process.finish("\n")
    assert (result.status, result.stdout) == (0, "ready\n" + "got\n" * times)


@pytest.mark.parametrize(
    "way", ["early", "late", "sigset", "no main", "sigwait", "thread", "signalfd"]
)
def test_a_program_that_handles_or_waits_for_it_gets_it(cmt, way):
    ask(cmt.start(cmt.compile(WANTING), way, how="run"), os.kill)


def test_it_reaches_a_program_behind_a_shell(cmt):
    ask(cmt.start("sh", "-c", '"$0" early; true', cmt.compile(WANTING), how="run"), os.kill)


def test_a_signal_to_the_whole_job_is_not_repeated(cmt):
    ask(cmt.start(cmt.compile(WANTING), "early", how="run"), os.killpg)


def test_an_earlier_signal_to_the_children_alone_does_not_cost_the_next(cmt):
    process = cmt.start(cmt.compile(WANTING), "early", how="run")
    process.wait_for("ready")
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(lambda: len(children.read_text().split()) == 2, children.read_text)
    pids = children.read_text().split()
    for pid in pids:
        os.kill(int(pid), signal.SIGUSR1)
    statuses = [Path(f"/proc/{pid}/status") for pid in pids]
    wait_until(
        lambda: all(re.search(r"ShdPnd:\s0+\n", path.read_text()) for path in statuses),
        lambda: "the signal stays pending",
    )
    process.signal(signal.SIGUSR1)
    process.wait_for("got", count=2)
    assert process.finish("\n").status == 0


@pytest.mark.parametrize("acts", [["wait"], ["use", "wait"]])
def test_any_other_program_is_spared(cmt, acts):
    process = cmt.start(actor(cmt), *acts, how="run")
    process.wait_for("ready")
    process.signal(signal.SIGUSR1)
    process.wait_for("is kept" if "use" in acts else "no process has used CUDA", "stderr")
    assert process.finish("\n").status == 0
    assert not list(cmt.folder.rglob("actor.*.dump*"))
