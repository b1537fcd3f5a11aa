"""Fixtures for jobs that run with no tracer, and are joined later."""

import platform

import pytest

from support.build import REPO


@pytest.fixture(autouse=True)
def joinable(monkeypatch):
    if platform.machine() != "x86_64":
        pytest.skip("a running process can only be joined on x86-64")
    monkeypatch.setenv("PYTHONPATH", f"{REPO / 'src/python'}:{REPO / 'tests/python/programs'}")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture(autouse=True)
def command_on_path(monkeypatch, build):
    """The Python package finds the tracer beside the command."""
    monkeypatch.setenv("PATH", str(build.cli.parent), prepend=":")


@pytest.fixture
def job(cmt):
    """Starts an untraced program, and waits until it has printed a word."""

    def start(*command, word="ready", **settings):
        process = cmt.start(*command, how="untraced", **settings)
        process.wait_for(word)
        return process

    return start
