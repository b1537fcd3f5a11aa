"""`top`, printed once and on a terminal."""

import os
import pty
import re
import select
import subprocess
import termios

import pytest

from cli.helpers import actor
from support.process import wait_until


class Terminal:
    """`top` on a pseudo-terminal."""

    def __init__(self, cmt, pid):
        self.master, self.device = pty.openpty()
        self.modes = termios.tcgetattr(self.device)
        self.seen = b""
        command = [cmt.build.cli, "top", "--pid", str(pid), "--interval", "100ms"]
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.device)
        env = {**cmt.environment(), "TERM": "xterm"}
        self.process = subprocess.Popen(command, env=env, **streams)

    def wait_for(self, text):
        def shown():
            while select.select([self.master], [], [], 0)[0]:
                self.seen += os.read(self.master, 65536)
            return text.encode() in self.seen

        wait_until(shown, lambda: f"no {text!r} in {self.seen!r}")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.device)


def test_prints_once_without_a_terminal(cmt):
    process = cmt.start(actor(cmt), "cache=1048576", "trials=12", "wait")
    process.wait_for("ready")
    result = cmt.cli("top", "--pid", process.pid)
    assert result.status == 0
    assert "\x1b" not in result.stdout
    growing, largest = result.stdout.split("Fastest-growing")[1].split("Largest")
    assert re.search(r"1000 B .*each trial.* in load_batch", growing)
    assert "make_cache" not in growing
    assert largest.index("make_cache") < largest.index("load_batch")
    assert "trial#12" in result.stdout


def test_finds_processes_by_itself(cmt):
    process = cmt.start(actor(cmt), "cache", "wait", options={"dir": "anywhere"})
    process.wait_for("ready")
    assert re.search(rf"^ +{process.pid} .*actor cache wait$", cmt.cli("top").stdout, re.M)


@pytest.mark.parametrize("ending", ["key", "signal", "process"])
def test_follows_a_process_and_gives_the_terminal_back(cmt, ending):
    process = cmt.start(actor(cmt), "cache", "wait", "batch=2048", "wait")
    process.wait_for("ready")
    terminal = Terminal(cmt, process.pid)
    try:
        terminal.wait_for("make_cache")
        assert termios.tcgetattr(terminal.device) != terminal.modes
        process.send()
        terminal.wait_for("+2 KiB")
        if ending == "key":
            os.write(terminal.master, b"q")
        elif ending == "signal":
            terminal.process.terminate()
        else:
            process.finish()
        terminal.wait_for("\x1b[?1049l")
        assert terminal.process.wait(60) == 0
        assert termios.tcgetattr(terminal.device) == terminal.modes
    finally:
        terminal.close()


def test_refreshes_follow_a_site_down_and_up(cmt):
    """The site is empty at the first analysis, and must come back with the right amounts."""
    program = cmt.compile("""
        #include <cuda_runtime.h>
        #include <stdio.h>
        int main(void) {
            for (size_t size = 1024;; size *= 3) {
                void *block;
                cudaMalloc(&block, size);
                if (size > 1024 && getchar() == EOF)
                    return 0;
                cudaFree(block);
                puts("freed"), fflush(stdout), getchar();
            }
        }
    """)
    process = cmt.start(program)
    process.wait_for("freed")
    terminal = Terminal(cmt, process.pid)
    try:
        terminal.wait_for("nothing is live")
        for keys, size in ("\n", "3 KiB"), ("\n\n", "9 KiB"):
            process.send(keys)
            terminal.wait_for(f"process, {size} live")
            terminal.wait_for(f"{size}      1  device")
        shown = set(re.findall(rb"(\d+ KiB) +(\d+)  device", terminal.seen))
        assert shown == {(b"3 KiB", b"1"), (b"9 KiB", b"1")}
    finally:
        terminal.close()
