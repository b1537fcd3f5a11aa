"""Fixtures for running Python programs that find the package and `import gpu`."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

from python.stages import PACKAGE
from support.build import REPO


@pytest.fixture(autouse=True)
def python_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", PACKAGE["PYTHONPATH"])
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture
def script(cmt):
    """Saves source text in the test's folder, and gives the command that runs it."""

    def save(source, name="script.py"):
        (cmt.folder / name).write_text(textwrap.dedent(source).lstrip("\n"))
        return sys.executable, name

    return save


@pytest.fixture
def interpreter():
    """Gives the path of a version of CPython that scripts/test installed."""

    def find(version):
        path = Path(os.environ.get("CMT_PYTHONS", REPO / ".deps/pythons"), version, "bin/python3")
        if not path.exists():
            (pytest.fail if "CI" in os.environ else pytest.skip)(f"{path} is not installed")
        return path

    return find
