"""What a new user does first on a GPU: nvcc's defaults, and a bare LD_PRELOAD."""

import re
import signal
import subprocess

import pytest

from samples import trainer
from support.build import toolkit_root

pytestmark = pytest.mark.gpu


def build_trainer(cmt, *flags):
    nvcc = toolkit_root() / "bin/nvcc"
    subprocess.run([nvcc, "-g", *flags, trainer.SOURCE, "-o", cmt.folder / "trainer"], check=True)
    return "./trainer"


def test_leaky_trainer(cmt, keep):
    result = cmt.preload(build_trainer(cmt))
    keep(result.stdout + result.stderr)
    assert result.status == 0
    trainer.assert_leak_is_reported(result)


def test_fixed_trainer(cmt, keep):
    result = cmt.preload(build_trainer(cmt, "-DFIXED"))
    keep(result.stdout + result.stderr)
    assert (result.status, result.report["verdict"], result.findings()) == (0, "clean", [])
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", result.stdout)]
    assert losses[-1] < losses[0] / 2


def test_signal_during_training(cmt, keep):
    process = cmt.start(build_trainer(cmt), 100000, 10)
    process.wait_for("epoch 50:")
    process.signal(signal.SIGUSR1)
    process.wait_for(f"trainer.cu:{trainer.leaking_line()}", "stderr")
    process.wait_for("epoch", count=process.output().count("epoch") + 1)
    keep(process.output() + process.output("stderr"))
