"""Times untraced runs, traced runs and other tools in turns.

A figure is the median of the rounds, with the quartiles in brackets. A missed target does not
change the exit status; a row that could not be measured as meant does.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import attach_rows
import framework_rows
import gpu_rows
import holder_rows
import host_rows
import pool_rows
from figures import Failed, Unavailable
from rig import HERE, Rig

HOST_ROWS = host_rows.ROWS + holder_rows.ROWS + pool_rows.HOST_ROWS + attach_rows.HOST_ROWS
GPU_ROWS = gpu_rows.ROWS + framework_rows.ROWS + pool_rows.GPU_ROWS + attach_rows.GPU_ROWS
ROWS = {row.__name__.replace("_", "-"): row for row in GPU_ROWS + HOST_ROWS}
GROUPS = {"gpu": GPU_ROWS, "host": HOST_ROWS}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<16}{row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"rows (the group gpu, then from pair on the group host):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a row or a group; by default all")
    parser.add_argument(
        "--prefix",
        type=Path,
        default=os.environ.get("CMT_BUILD", HERE.parent / "build"),
        help="the build folder or installed tree to measure",
    )
    parser.add_argument(
        "--against",
        type=Path,
        action="append",
        default=[],
        metavar="TREE",
        help="another build, which takes turns with this one in the GPU rows; may be repeated",
    )
    parser.add_argument("--rounds", type=int, default=61, help="turns for each worker")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the large counts")
    parser.add_argument(
        "--profile",
        action="store_true",
        help="with perf, also say where the added time goes in the rows that repeat an operation",
    )
    arguments = parser.parse_args()
    for name in arguments.rows:
        if name not in ROWS and name not in GROUPS:
            parser.error(f"no row is called {name}; there are {', '.join([*GROUPS, *ROWS])}")
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be positive")
    for tree in arguments.prefix, *arguments.against:
        if not (tree / "lib/libcumemtrace.so").exists():
            parser.error(f"{tree} has no lib/libcumemtrace.so")
    return arguments


def find_gpu() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "--id=0"]
    answer = subprocess.run(query, capture_output=True, text=True)
    return answer.stdout.strip() if answer.returncode == 0 else ""


def describe_machine(gpu: str) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(f"{processor}, {cores} cores, load {load:.1f}; {gpu or 'no GPU'}")


def run_row(name: str, rig: Rig, gpu: str) -> bool:
    row = ROWS[name]
    print(f"\n{name}: {row.__doc__}", flush=True)
    try:
        if row in GPU_ROWS and not gpu:
            raise Unavailable("there is no GPU")
        row(rig)
    except Unavailable as reason:
        print(f"  skipped: {reason}")
    except Failed as reason:
        print(f"  FAILED: {reason}")
        return False
    return True


def main() -> int:
    arguments, gpu = parse_arguments(), find_gpu()
    wanted = arguments.rows or GROUPS
    grouped = [row for group in wanted for row in GROUPS.get(group, [])]
    names = [name for name, row in ROWS.items() if name in wanted or row in grouped]
    describe_machine(gpu)
    if arguments.scale != 1:
        print(f"Counts are {arguments.scale:g} times those named, so the targets do not apply.")
    with tempfile.TemporaryDirectory(prefix="cumemtrace-bench-") as folder:
        rig = Rig(
            arguments.prefix.resolve(),
            Path(folder),
            arguments.rounds,
            arguments.scale,
            arguments.profile,
            [tree.resolve() for tree in arguments.against],
        )
        failures = [name for name in names if not run_row(name, rig, gpu)]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
