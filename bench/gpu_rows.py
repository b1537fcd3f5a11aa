"""The rows that call CUDA from C. They need a GPU."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from figures import FINE_RATIO, NS, show
from profiler import profile
from rig import Rig, recorded_bytes
from turns import BRIEF_TURNS, Pace, Results, Side

# Its turns are up to 20 times as long as the others'.
SANITIZER_ROUNDS = 5


def sides_for(rig: Rig, command: Sequence[object], recordings: Path) -> dict[str, Side]:
    sides = {"untraced": Side(command), "traced": Side(command, rig.traced(recordings))}
    if rig.other_prefix:
        other = {"LD_PRELOAD": str(rig.other_prefix / "lib/libcumemtrace.so")}
        sides["other build"] = Side(command, rig.traced(rig.new_folder()) | other)
    if sanitizer := shutil.which("compute-sanitizer", path=rig.toolkit / "bin"):
        checked = [sanitizer, "--leak-check", "full", *command]
        sides["compute-sanitizer"] = Side(
            checked, copies=1, is_peer=True, most_rounds=SANITIZER_ROUNDS
        )
    else:
        print("  compute-sanitizer is not installed")
    return sides


def show_ratios(results: Results, limit: float | None) -> None:
    show("untraced", results["untraced"], NS)
    show("added by tracing", results["traced"] - results["untraced"], NS)
    show("traced / untraced", results["traced"] / results["untraced"], FINE_RATIO, limit)
    for peer in "other build", "recorder", "compute-sanitizer":
        if peer in results:
            show(f"{peer} / untraced", results[peer] / results["untraced"], FINE_RATIO)


def compare(rig: Rig, job: str, limit: float | None, pace: Pace) -> Results:
    recordings = rig.new_folder()
    sides = sides_for(rig, [rig.gpu_worker, job], recordings)
    results = rig.interleave(sides, pace)
    recorded_bytes(recordings)
    show_ratios(results, limit)
    if limit:
        profile(rig, sides, pace)
    return results


def malloc(rig: Rig) -> None:
    """cudaMalloc + cudaFree, 1 KiB, 30 frames"""
    compare(rig, "pairs", 1.08, BRIEF_TURNS)


def malloc_async(rig: Rig) -> None:
    """cudaMallocAsync + cudaFreeAsync, 1 KiB, 30 frames"""
    compare(rig, "async-pairs", 1.20, BRIEF_TURNS)


def launch(rig: Rig) -> None:
    """kernel launch"""
    launcher = compare(rig, "launches", None, Pace()).fact("traced", "launcher").strip()
    show("hooks in front of cuLaunchKernel", int(str(rig.library) == launcher), "{}", 0)


def threads(rig: Rig) -> None:
    """16 threads, each in cudaMalloc + cudaFree"""
    compare(rig, "threaded-pairs", 1.10, Pace(is_pinned=False))


ROWS = [malloc, malloc_async, launch, threads]
