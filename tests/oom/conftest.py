import os

import pytest


@pytest.fixture
def whole_gpu(pytestconfig):
    """For a test that fills the device, which would make those beside it fail."""
    if pytestconfig.getoption("--gpu") and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("fills the GPU: scripts/test-gpu runs it by itself afterwards")
