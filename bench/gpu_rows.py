"""The rows that need a GPU."""

from __future__ import annotations

import importlib.util
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from figures import MB, NS, RATIO, SECONDS, Sample, Unavailable, require, show
from profiler import profile
from rig import HERE, Rig, recorded_bytes
from turns import BRIEF_TURNS, Pace, Results, Side


def sides_for(rig: Rig, command: Sequence[object], recordings: Path) -> dict[str, Side]:
    sides = {"untraced": Side(command), "traced": Side(command, rig.traced(recordings))}
    if sanitizer := shutil.which("compute-sanitizer", path=rig.toolkit / "bin"):
        checked = [sanitizer, "--leak-check", "full", *command]
        sides["compute-sanitizer"] = Side(checked, copies=1, is_peer=True)
    else:
        print("  compute-sanitizer is not installed")
    return sides


def show_ratios(results: Results, limit: float | None) -> None:
    show("untraced", results["untraced"], NS)
    show("added by tracing", results["traced"] - results["untraced"], NS)
    show("traced / untraced", results["traced"] / results["untraced"], RATIO, limit)
    for peer in "PyTorch's recorder", "compute-sanitizer":
        if peer in results:
            show(f"{peer} / untraced", results[peer] / results["untraced"], RATIO)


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
    compare(rig, "pairs", 1.10, BRIEF_TURNS)


def malloc_async(rig: Rig) -> None:
    """cudaMallocAsync + cudaFreeAsync, 1 KiB, 30 frames"""
    compare(rig, "async-pairs", 1.30, BRIEF_TURNS)


def launch(rig: Rig) -> None:
    """kernel launch"""
    launcher = compare(rig, "launches", None, Pace()).fact("traced", "launcher").strip()
    show("hooks in front of cuLaunchKernel", int(str(rig.library) == launcher), "{}", 0)


def threads(rig: Rig) -> None:
    """16 threads, each in cudaMalloc + cudaFree"""
    compare(rig, "threaded-pairs", 1.15, Pace(is_pinned=False))


def torch(rig: Rig) -> None:
    """a launch-bound PyTorch step, and the report at its exit"""
    if not importlib.util.find_spec("torch"):
        raise Unavailable(f"{sys.executable} has no PyTorch")
    command = [sys.executable, HERE / "torch_worker.py"]
    recordings = rig.new_folder()
    sides = sides_for(rig, command, recordings)
    sides["PyTorch's recorder"] = Side([*command, "recorder"], copies=2, is_peer=True)
    pace = Pace(seconds=0.05, warm_up=2)
    results = rig.interleave(sides, pace)
    recorded_bytes(recordings)
    show_ratios(results, 1.05)

    timer = rig.shared_library("hook_timer.so", HERE / "hook_timer.c")
    timed_recording = rig.new_folder()
    both = rig.traced(timed_recording) | {"LD_PRELOAD": f"{timer} {rig.library}"}
    timed_sides = {
        "timed": Side([*command, "timer"], {"LD_PRELOAD": str(timer)}, 1),
        "timed and traced": Side([*command, "timer"], both, 1),
    }
    # Long turns, wherever the system puts them, so that they hold all that a real job pays for.
    results = rig.interleave(timed_sides, Pace(seconds=2.5, warm_up=2, is_pinned=False), rounds=5)
    hooks = results.figure("timed and traced", "hook_ns") - results.figure("timed", "hook_ns")
    calls = results.figure("timed and traced", "hook_calls").median
    require(calls, "the hook was never called")
    show("hook calls a step", calls, "{:.0f}")
    show("time in hooks / step", hooks / results["timed"], "{:.2%}", 0.02)

    findings = rig.read_report(timed_recording)["findings"]
    require(any(one["resource"] == "pool-block" for one in findings), "no tensor was recorded")
    reports = [rig.time_report(timed_recording) for _ in range(3)]
    show("report: time", Sample(seconds for seconds, _ in reports), SECONDS, 1)
    show("report: memory", Sample(size / 1e6 for _, size in reports), MB, 300)
    profile(rig, sides, pace)


ROWS = [malloc, malloc_async, launch, threads, torch]
