"""What the rows work with: the tree that is measured, and the workers built for it."""

from __future__ import annotations

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from figures import Failed, require
from turns import Environment, Pace, Results, Side, environment, strings, take_turns, warm_workers

HERE = Path(__file__).resolve().parent


class Rig:
    def __init__(
        self,
        prefix: Path,
        folder: Path,
        rounds: int,
        scale: float,
        wants_profile: bool,
        other_prefixes: list[Path],
    ) -> None:
        self.wants_profile, self.other_prefixes = wants_profile, other_prefixes
        self.prefix, self.folder, self.rounds, self.scale = prefix, folder, rounds, scale
        self.cli = prefix / "bin/cumemtrace"
        self.library = prefix / "lib/libcumemtrace.so"
        self.simulator = {"LD_LIBRARY_PATH": str(prefix / "lib/cumemtrace/sim")}
        nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
        self.toolkit = Path(os.environ.get("CUDA_HOME") or Path(nvcc).resolve().parents[1])

    def scaled(self, count: float) -> int:
        return max(1, round(count * self.scale))

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def traced(self, folder: Path) -> Environment:
        """The environment of a bare preload with the default options."""
        return {"LD_PRELOAD": str(self.library), "CUMEMTRACE_DIR": str(folder)}

    def run(self, *command: object, env: Environment | None = None) -> str:
        words = strings(command)
        done = subprocess.run(words, env=environment(env or {}), capture_output=True, text=True)
        if done.returncode != 0:
            raise Failed(f"{' '.join(words)} gave {done.returncode}:\n{done.stderr[-2000:]}")
        return done.stdout

    def compile(self, name: str, *command: object) -> Path:
        self.run(
            *command, "-O2", "-g", f"-I{self.prefix}/include", "-o", self.folder / name, "-ldl"
        )
        return self.folder / name

    def shared_library(self, name: str, source: Path) -> Path:
        return self.compile(name, "cc", "-shared", "-fPIC", "-xc", source)

    def simulated_program(self, name: str, source: Path) -> Path:
        headers = [*self.toolkit.glob("targets/*/include"), self.toolkit / "include"]
        runtime = self.prefix / "lib/cumemtrace/sim/libcudart.so.13"
        flags = ["-pthread", *(f"-I{path}" for path in headers)]
        return self.compile(name, "cc", source, runtime, *flags)

    @functools.cached_property
    def host_worker(self) -> Path:
        return self.simulated_program("host-worker", HERE / "worker.c")

    @functools.cached_property
    def gpu_worker(self) -> Path:
        """With nvcc's default, the static runtime."""
        sources = HERE / "worker.c", HERE / "kernel.cu"
        return self.compile("gpu-worker", self.toolkit / "bin/nvcc", "-arch=native", *sources)

    def interleave(self, sides: dict[str, Side], pace: Pace, rounds: int | None = None) -> Results:
        with warm_workers(sides, pace, self.folder) as workers:
            return take_turns(workers, pace, rounds or self.rounds)

    def time_report(self, recordings: Path, *options: object) -> tuple[float, int]:
        """The seconds and the peak bytes of `cumemtrace report`."""
        measured = [sys.executable, "-S", HERE / "measure.py", self.cli, "report", recordings]
        seconds, peak = self.run(*measured, *options).split()
        return float(seconds), int(peak)

    def read_report(self, recordings: Path) -> Any:
        return json.loads(self.run(self.cli, "report", "--format", "json", recordings))


def recorded_bytes(folder: Path) -> int:
    """Also makes sure that the traced side was traced."""
    sizes = [path.stat().st_size for path in folder.rglob("*.cmt")]
    require(sizes, "the tracer left no recording")
    return sum(sizes)
