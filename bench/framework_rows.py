"""The rows of real work in Python. They need a GPU."""

from __future__ import annotations

import importlib.util
import sys
from dataclasses import replace
from pathlib import Path

from figures import MB, SECONDS, Sample, Unavailable, require, show
from gpu_rows import show_ratios, sides_for
from profiler import profiled
from rig import HERE, Rig
from turns import Pace, Side

STEPS = Pace(seconds=0, warm_up=1)
SMALL_OPERATIONS = Pace(seconds=0.002, warm_up=0.5, round_factor=4)
SCRIPTS = Pace(seconds=0, is_pinned=False, has_lead_in=False)
RECORDER = "torch.cuda.memory._record_memory_history(stacks='python')"


def need(*packages: str) -> None:
    for package in packages:
        if not importlib.util.find_spec(package):
            raise Unavailable(f"{sys.executable} has no {package}")


def torch_command(job: str) -> list[object]:
    need("torch")
    return [sys.executable, HERE / "torch_worker.py", job]


def compare(rig: Rig, command: list[object], limit: float, pace: Pace, **peers: Side) -> None:
    recordings = rig.new_folder()
    sides = sides_for(rig, command, recordings) | peers
    with profiled(rig, sides, pace) as results:
        show_ratios(results, limit)
    require_pool_blocks(rig, recordings)


def require_pool_blocks(rig: Rig, recordings: Path, name: str = "") -> None:
    """With a name, the pool's own must begin with it."""
    for process in rig.read_report(recordings)["processes"]:
        seen = [pool["name"] for pool in process.get("pools", []) if not pool.get("opaque")]
        require(any(one.startswith(name) for one in seen), f"the pools recorded were {seen}")


def compare_in_torch(rig: Rig, job: str, limit: float, pace: Pace) -> None:
    command = torch_command(job)
    recorder = Side([*command, "recorder"], copies=1, is_peer=True)
    compare(rig, command, limit, pace, recorder=recorder)


def llama_step(rig: Rig) -> None:
    """a training step of a small Llama in transformers"""
    need("transformers")
    compare_in_torch(rig, "llama_step", 1.01, STEPS)


def llama_generate(rig: Rig) -> None:
    """four tokens from that model's generate"""
    need("transformers")
    compare_in_torch(rig, "llama_generate", 1.02, STEPS)


def torch(rig: Rig) -> None:
    """a launch-bound PyTorch step"""
    compare_in_torch(rig, "encoder_step", 1.02, STEPS)


def torch_hooks(rig: Rig) -> None:
    """that step's time in hooks, and the report at its exit"""
    command = [*torch_command("encoder_step"), "timer"]
    timer = rig.shared_library("hook_timer.so", HERE / "hook_timer.c")
    recording = rig.new_folder()
    both = rig.traced(recording) | {"LD_PRELOAD": f"{timer} {rig.library}"}
    sides = {
        "timed": Side(command, {"LD_PRELOAD": str(timer)}, 1),
        "timed and traced": Side(command, both, 1),
    }
    # Long turns, wherever the system puts them, so that they hold all that a real job pays for.
    results = rig.interleave(sides, Pace(seconds=1.5, warm_up=1, is_pinned=False), rounds=3)
    hooks = results.figure("timed and traced", "hook_ns") - results.figure("timed", "hook_ns")
    calls = results.figure("timed and traced", "hook_calls").median
    require(calls, "the hook was never called")
    show("hook calls a step", calls, "{:.0f}")
    show("time in hooks / step", hooks / results["timed"], "{:.2%}", 0.02)

    findings = rig.read_report(recording)["findings"]
    require(any(one["resource"] == "pool-block" for one in findings), "no tensor was recorded")
    reports = [rig.time_report(recording) for _ in range(3)]
    show("report: time", Sample(seconds for seconds, _ in reports), SECONDS, 1)
    show("report: memory", Sample(size / 1e6 for _, size in reports), MB, 300)


def torch_small(rig: Rig) -> None:
    """(x + 1) * x on 1,000 numbers in PyTorch"""
    compare_in_torch(rig, "arithmetic", 1.02, SMALL_OPERATIONS)


def cupy_small(rig: Rig) -> None:
    """the same in CuPy"""
    need("cupy")
    compare(rig, [sys.executable, HERE / "cupy_worker.py"], 1.05, SMALL_OPERATIONS)


def compare_script(rig: Rig, script: str, rounds: int, **peer_scripts: str) -> None:
    """The traced side's time includes its report, for which the process waits as it exits."""
    worker, recordings = [sys.executable, HERE / "script_worker.py"], rig.new_folder()
    sides = {
        name: replace(
            side,
            command=[*worker, script, "env", *map("=".join, side.env.items()), *side.command],
            env={},
            copies=1,
            most_rounds=1 if side.is_peer else None,
        )
        for name, side in sides_for(rig, [], recordings).items()
    }
    for name, text in peer_scripts.items():
        sides[name] = Side([*worker, text, "env"], copies=1, is_peer=True, most_rounds=1)
    results = rig.interleave(sides, SCRIPTS, rounds)
    require_pool_blocks(rig, recordings)
    show_ratios(results, 1.05)


def torch_script(rig: Rig) -> None:
    """start and exit of a script that sums 1,000 numbers in PyTorch"""
    need("torch")
    script = "import torch; {}; print(torch.ones(1000, device='cuda').sum().item())"
    compare_script(
        rig, script.format("pass"), 1 + rig.rounds // 10, recorder=script.format(RECORDER)
    )


def cupy_script(rig: Rig) -> None:
    """the same in CuPy"""
    need("cupy")
    compare_script(rig, "import cupy; print(cupy.ones(1000).sum().item())", 1 + rig.rounds // 10)


ROWS = [
    llama_step,
    llama_generate,
    torch,
    torch_hooks,
    torch_small,
    cupy_small,
    torch_script,
    cupy_script,
]
