"""What the tests of other languages share."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from blame.programs import line_of
from support.build import toolkit_folder

PROGRAMS = Path(__file__).with_name("programs")


def line(program, comment):
    return line_of((PROGRAMS / program).read_text(), comment)


def cuda_flags():
    """The flags with which a C compiler finds the shared runtime, and those that link it."""
    libraries = toolkit_folder("lib64", "lib")
    return [f"-I{toolkit_folder('include')}"], [
        f"-L{libraries}",
        f"-Wl,--enable-new-dtags,-rpath,{libraries}",
    ]


def compiler(name):
    """The path of a compiler. $CMT_RUSTC and the like name another than the system's."""
    path = os.environ.get(f"CMT_{name.upper()}") or shutil.which(name, path="/usr/bin")
    return path or shutil.which(name) or pytest.skip(f"needs {name}: run scripts/test")


def build_with(cmt, name, *arguments, env=None):
    command = [compiler(name), *map(str, arguments)]
    environment = os.environ | (env or {})
    built = subprocess.run(command, cwd=cmt.folder, env=environment, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr


def own_lines(trace):
    return [(frame["function"], frame["line"]) for frame in trace["stack"] if frame.get("mine")]
