"""Fixtures for the end-to-end tests. support/runner.py says what `cmt` can do.

    def test_leak(cmt, variant):
        result = cmt.check(cmt.program("my_program", variant), options=["--depth", "8"])
        assert result.status == 23
        assert result.finding("leak")["count"] == 3

Programs run on the simulator, or with --gpu on the real driver. CMT_BUILD names the build folder.
"""

import os
import sys
from pathlib import Path

import pytest

from support.build import REPO, Build
from support.runner import Runner


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use the real driver, not the simulator")


def pytest_runtest_setup(item):
    on_gpu = item.config.getoption("--gpu")
    if item.get_closest_marker("gpu") and not on_gpu:
        pytest.skip("needs a GPU: run scripts/test-gpu")
    if item.get_closest_marker("simulator") and on_gpu:
        pytest.skip("runs on the simulator only")
    if item.get_closest_marker("whole_gpu") and on_gpu and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("fills the GPU: scripts/test-gpu runs it by itself afterwards")


@pytest.fixture(scope="session")
def build():
    return Build.from_environment()


@pytest.fixture
def cmt(build, tmp_path_factory, pytestconfig):
    # The name is short, since multiprocessing puts sockets there, with paths of 107 bytes at most.
    runner = Runner(build, tmp_path_factory.mktemp("t"), gpu=pytestconfig.getoption("--gpu"))
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def frameworks(pytestconfig):
    """The Python that has PyTorch, CuPy and the rest of tests/frameworks.txt."""
    if pytestconfig.getoption("--gpu"):
        return Path(sys.executable)
    python = REPO / ".deps/frameworks/bin/python"
    if not python.exists():
        pytest.skip("needs PyTorch and CuPy: run scripts/test")
    return python


@pytest.fixture(params=["shared", "static"])
def variant(request):
    """Runs a test with each way to link the CUDA runtime."""
    return request.param


@pytest.fixture
def keep(request):
    """Saves a run's output in $CMT_KEEP, for a person to read."""

    def save(text):
        if "CMT_KEEP" in os.environ:
            folder = Path(os.environ["CMT_KEEP"])
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{request.node.name}.txt").write_text(text)

    return save
