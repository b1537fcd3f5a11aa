"""The pytest plugin's options and start. `pytest --cumemtrace` fails the tests that leak."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import pytest

from cumemtrace._command import CommandError, find_command
from cumemtrace._sizes import parse_size
from cumemtrace._tracer import is_traced


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cumemtrace", "CUDA memory leaks")
    group.addoption(
        "--cumemtrace",
        action="store_true",
        help="Fail the tests that leak CUDA memory. A test that leaves any is run again, to tell "
        "a leak from a cache that is filled on first use.",
    )
    group.addoption(
        "--cumemtrace-max-leak",
        default="0",
        metavar="SIZE",
        help="What one run of a test may leak, unless its marker says otherwise.",
    )
    group.addoption(
        "--cumemtrace-allow-no-cuda",
        action="store_true",
        help="A session in which no test used CUDA may pass.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cumemtrace(max_leak=SIZE, repeats=2, skip=False): what one run of the test may leak, how "
        "often it is run again if it leaves memory, or that it is not to be checked",
    )
    if not config.getoption("cumemtrace"):
        return
    try:
        max_leak = parse_size(config.getoption("cumemtrace_max_leak"))
    except ValueError as error:
        raise pytest.UsageError(f"--cumemtrace-max-leak: {error}") from None
    if not is_traced():
        _restart_traced(config)

    # These lean on pytest's inner parts, which sessions without the option should not depend on.
    from cumemtrace._pytest_check import LeakCheck
    from cumemtrace._pytest_summary import Summary

    config.pluginmanager.register(LeakCheck(max_leak), "cumemtrace-check")
    config.pluginmanager.register(Summary(config), "cumemtrace-summary")


def _own_command_line() -> list[str] | None:
    """None if pytest is not the whole program but was called by one, which must not start over."""
    script = Path(sys.argv[0])
    if script.name in ("pytest", "py.test"):
        arguments = sys.argv
    elif script.parts[-2:] == ("pytest", "__main__.py"):
        arguments = ["-m", "pytest", *sys.argv[1:]]
    else:
        return None
    return [sys.executable, *getattr(sys, "orig_argv", ["", *arguments])[1:]]


def _restart_traced(config: pytest.Config) -> None:
    """The tracer must be loaded from a process's start, so this one becomes `cumemtrace run`."""
    if "libcumemtrace" in os.environ.get("LD_PRELOAD", ""):
        raise pytest.UsageError(
            "--cumemtrace: the tracer in LD_PRELOAD did not load; see `cumemtrace doctor`"
        )
    command_line = _own_command_line()
    if not command_line:
        raise pytest.UsageError("--cumemtrace: start this program with `cumemtrace run -- ...`")
    try:
        command = str(find_command())
    except CommandError as error:
        raise pytest.UsageError(f"--cumemtrace: {error}") from None
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    os.chdir(config.invocation_params.dir)
    os.execv(command, [command, "run", "--quiet", "--", *command_line])
