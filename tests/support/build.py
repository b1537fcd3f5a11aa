"""Where the product, the test programs and the CUDA Toolkit are."""

import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Build:
    """A build folder, or anything else with the installed layout."""

    root: Path

    @classmethod
    def from_environment(cls):
        return cls(Path(os.environ.get("CMT_BUILD", REPO / "build")).resolve())

    @property
    def cli(self):
        return self.root / "bin/cumemtrace"

    @property
    def library(self):
        return self.root / "lib/libcumemtrace.so"

    @property
    def include(self):
        return self.root / "include"

    @property
    def sim(self):
        return self.root / "lib/cumemtrace/sim"


def toolkit_root():
    if "CUDA_HOME" in os.environ:
        return Path(os.environ["CUDA_HOME"])
    nvcc = shutil.which("nvcc")
    return Path(nvcc).resolve().parents[1] if nvcc else Path("/usr/local/cuda")


def toolkit_folder(*names):
    """The first of the toolkit's folders that exists, in NVIDIA's layout or in conda's."""
    root = toolkit_root()
    for base in (root / f"targets/{platform.machine()}-linux", root):
        for name in names:
            if (base / name).is_dir():
                return base / name
    raise FileNotFoundError(f"no {names[0]} folder in {root}: set CUDA_HOME to a CUDA Toolkit")
