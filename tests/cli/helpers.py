"""What the tests of the command and of the gate share."""

import json
import os
import re
import signal
from contextlib import contextmanager, suppress


def actor(cmt):
    """actor.c, as nvcc would link it on a GPU."""
    return cmt.program("actor", "static" if cmt.gpu else "shared")


def record(cmt, *acts, folder="recordings"):
    """Runs the actor, and returns the folder with its recording."""
    cmt.run(actor(cmt), *acts, options=["--dir", folder])
    return cmt.folder / folder


def as_json(cmt, *arguments, **settings):
    result = cmt.cli(*arguments, "--format", "json", **settings)
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def failing(report):
    """{function: bytes} of the findings that fail."""
    totals = {}
    for finding in report["findings"]:
        if finding["failing"]:
            name = finding["site"]["function"]
            totals[name] = totals.get(name, 0) + finding["bytes"]
    return totals


def last_line(text):
    return text.splitlines()[-1]


def announced_pid(text):
    """Of the actor that last printed 'ready PID' or 'sleeping PID'."""
    return int(re.findall(r"(?:ready|sleeping) (\d+)", text)[-1])


@contextmanager
def ending(pid):
    """Ends a process that the test left running on purpose."""
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
