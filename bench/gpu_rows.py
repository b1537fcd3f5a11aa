"""The rows that call CUDA from C. They need a GPU."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from figures import FINE_RATIO, NS, show
from profiler import profiled
from rig import Rig, recorded_bytes
from turns import BRIEF_TURNS, Pace, Results, Side

# Its turns are up to 20 times as long as the others'.
SANITIZER_ROUNDS = 5


def sides_for(rig: Rig, command: Sequence[object], recordings: Path) -> dict[str, Side]:
    sides = {"untraced": Side(command), "traced": Side(command, rig.traced(recordings))}
    for tree in rig.other_prefixes:
        other = {"LD_PRELOAD": str(tree / "lib/libcumemtrace.so")}
        sides[str(tree)] = Side(command, rig.traced(rig.new_folder()) | other)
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
    for peer in results.sides:
        if peer not in ("untraced", "traced"):
            show(f"{peer} / untraced", results[peer] / results["untraced"], FINE_RATIO)


def compare(rig: Rig, job: str, limit: float, pace: Pace) -> None:
    recordings = rig.new_folder()
    sides = sides_for(rig, [rig.gpu_worker, job], recordings)
    with profiled(rig, sides, pace) as results:
        recorded_bytes(recordings)
        show_ratios(results, limit)


def malloc(rig: Rig) -> None:
    """cudaMalloc + cudaFree, 1 KiB, 30 frames"""
    compare(rig, "pairs", 1.08, BRIEF_TURNS)


def malloc_async(rig: Rig) -> None:
    """cudaMallocAsync + cudaFreeAsync, 1 KiB, 30 frames"""
    compare(rig, "async-pairs", 1.20, BRIEF_TURNS)


def launch(rig: Rig) -> None:
    """kernel launch"""
    recordings = rig.new_folder()
    results = rig.interleave(sides_for(rig, [rig.gpu_worker, "launches"], recordings), Pace())
    recorded_bytes(recordings)
    show_ratios(results, None)
    launcher = results.fact("traced", "launcher").strip()
    show("hooks in front of cuLaunchKernel", int(str(rig.library) == launcher), "{}", 0)


def threads(rig: Rig) -> None:
    """16 threads, each in cudaMalloc + cudaFree"""
    compare(rig, "threaded-pairs", 1.10, Pace(is_pinned=False))


ROWS = [malloc, malloc_async, launch, threads]
