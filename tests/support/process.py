"""A process that a test started, and what it left behind."""

import contextlib
import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

TIMEOUT = 120


@dataclass
class Result:
    status: int  # as a shell gives it: 128+N after signal N
    stdout: str
    stderr: str
    pid: int
    report_paths: list[Path]

    @property
    def reports(self):
        """The JSON reports: one from `run` or `check`, one per process under a bare preload."""
        return [json.loads(path.read_text()) for path in self.report_paths]

    @property
    def report(self):
        reports = self.reports
        assert len(reports) == 1, f"{len(reports)} reports; status {self.status}\n{self.stderr}"
        return reports[0]

    def findings(self, kind=None):
        return [found for found in self.report["findings"] if kind in (None, found["kind"])]

    def finding(self, kind=None):
        """The only finding of this kind."""
        found = self.findings(kind)
        assert len(found) == 1, f"{len(found)} findings of kind {kind}\n{self.stderr}"
        return found[0]


def wait_until(condition, describe, timeout=TIMEOUT):
    """Returns the first true value of condition(), or fails with the text of describe()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {describe()}"
        time.sleep(0.01)
    return value


def default_signals():
    """Under nohup or with &, the tests inherit ignored signals, which their programs must not."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        signal.signal(number, signal.SIG_DFL)


class Process:
    """Runs in a process group of its own. Its output goes to files, so it never blocks."""

    def __init__(self, command, env, cwd, logs):
        self._logs = logs
        with open(logs / "stdout", "wb") as out, open(logs / "stderr", "wb") as err:
            self._popen = subprocess.Popen(
                [str(word) for word in command],
                env=env,
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                start_new_session=True,
                preexec_fn=default_signals,
            )
        self.pid = self._popen.pid

    def output(self, stream="stdout"):
        return (self._logs / stream).read_text(errors="replace")

    def wait_for(self, text, stream="stdout", count=1, timeout=TIMEOUT):
        """Waits until the text has been printed `count` times, and returns the stream so far."""

        def printed():
            ended = self._popen.poll() is not None
            found = self.output(stream).count(text) >= count
            assert found or not ended, f"ended without {text!r}\n{self.output('stderr')}"
            return found

        wait_until(printed, lambda: f"no {text!r}\n{self.output('stderr')}", timeout)
        return self.output(stream)

    def send(self, text="\n"):
        self._popen.stdin.write(text.encode())
        self._popen.stdin.flush()

    def signal(self, number):
        self._popen.send_signal(number)

    def ends_within(self, seconds):
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(seconds)
        return self._popen.returncode is not None

    def finish(self, stdin="", timeout=TIMEOUT):
        """Closes its input and waits for its end."""
        try:
            self._popen.communicate(stdin.encode(), timeout=timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"hung: {self._popen.args}\n{self.output('stderr')}") from None
        code = self._popen.returncode
        return Result(
            status=128 - code if code < 0 else code,
            stdout=self.output("stdout"),
            stderr=self.output("stderr"),
            pid=self.pid,
            report_paths=sorted(self._logs.glob("report*.json")),
        )

    def kill(self):
        """Ends it and its children, unless it has been waited for."""
        if self._popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._popen.wait()
