"""The rows that run on the simulator."""

from __future__ import annotations

import ctypes
import json
import os
import pty
import shutil
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from figures import MB, NS, RATIO, SECONDS, Sample, require, show
from profiler import profiled
from rig import Rig, recorded_bytes
from turns import BRIEF_TURNS, Pace, Side, environment, parse_facts, strings

REPEATS = 5
# These are two of the periods in which `top` makes one whole analysis.
TOP_REFRESHES = 60


def simulated_pair(rig: Rig, job: str, limit: float | None, pace: Pace) -> None:
    command, recordings = [rig.host_worker, job], rig.new_folder()
    sides = {
        "untraced": Side(command, rig.simulator),
        "traced": Side(command, rig.simulator | rig.traced(recordings)),
        "unw_backtrace": Side([rig.host_worker, "backtraces"], rig.simulator),
    }
    if job == "pairs" and shutil.which("heaptrack"):
        heap = [rig.host_worker, "heap-pairs"]
        sides["malloc"] = Side(heap, rig.simulator, 1)
        sides["heaptrack"] = Side(["heaptrack", *heap], rig.simulator, 1, is_peer=True)
    with profiled(rig, sides, pace) as results:
        recorded_bytes(recordings)
        added = results["traced"] - results["untraced"]
        show("untraced", results["untraced"], NS)
        show("added by tracing", added, NS)
        show("one unw_backtrace", results["unw_backtrace"], NS)
        show("added / unw_backtrace", added / results["unw_backtrace"], RATIO, limit)
        if "heaptrack" in results:
            show(
                "added by heaptrack to malloc + free", results["heaptrack"] - results["malloc"], NS
            )
        elif job == "pairs":
            print("  heaptrack was not measured")


def pair(rig: Rig) -> None:
    """time added to cudaMalloc + cudaFree, 30 frames"""
    simulated_pair(rig, "pairs", 1, BRIEF_TURNS)


def scattered(rig: Rig) -> None:
    """the same from 10,000 places in turn, more than a thread remembers"""
    simulated_pair(rig, "scattered-pairs", None, Pace())


def start(rig: Rig) -> None:
    """the start of a process that never uses CUDA"""
    empty = rig.shared_library("empty.so", Path(os.devnull))
    sides = {
        name: Side([rig.host_worker, "starts", f"LD_PRELOAD={library}"], rig.simulator)
        for name, library in {"empty": empty, "traced": rig.library}.items()
    }
    results = rig.interleave(sides, Pace())
    show("/bin/true under an empty preload", results["empty"], NS)
    show("traced / that", results["traced"] / results["empty"], RATIO, 1.25)


@dataclass
class Run:
    count: int
    folder: Path
    seconds: float
    memory: int
    disk: int


def record(rig: Rig, job: str, count: int) -> Run:
    folder = rig.new_folder()
    env = rig.simulator | rig.traced(folder)
    facts = parse_facts(rig.run(rig.host_worker, job, count, env=env).splitlines())
    seconds = float(facts["ns"]) * count / 1e9
    return Run(count, folder, seconds, int(facts["memory"]), recorded_bytes(folder))


def report_times(rig: Rig, *folders: Path, repeats: int = REPEATS) -> list[Sample]:
    rounds = [[rig.time_report(folder)[0] for folder in folders] for _ in range(repeats)]
    return [Sample(times) for times in zip(*rounds)]


def long_run(rig: Rig) -> None:
    """10 million pairs against 100 million"""
    short, long = (record(rig, "count-pairs", rig.scaled(count)) for count in (1e7, 1e8))
    short_report, long_report = report_times(rig, short.folder, long.folder, repeats=rig.rounds)
    show("short run: recording", short.disk / 1e6, "{:.2f} MB")
    show("short run: the process's memory", short.memory / 1e6, MB)
    show("short run: report", short_report, SECONDS)
    show("long / short: recording", long.disk / short.disk, RATIO, 1.2)
    show("long / short: memory", long.memory / short.memory, RATIO, 1.2)
    show("long / short: report", long_report / short_report, RATIO, 1.2)


def blocks(rig: Rig) -> None:
    """1 million live blocks on 10,000 stacks"""
    counts = rig.scaled(1e5), rig.scaled(1e6)
    runs = [[record(rig, "count-leaks", count) for count in counts] for _ in range(REPEATS)]
    run_ratios = Sample(many.seconds / few.seconds for few, many in runs)
    few, many = runs[0]
    findings = rig.read_report(many.folder)["findings"]
    require(sum(one["count"] for one in findings) == many.count, "the report lacks blocks")
    require(len(findings) == min(many.count, 10_000), "the report lacks stacks")
    plain = rig.run(rig.host_worker, "count-leaks", many.count, env=rig.simulator)
    added = many.memory - int(parse_facts(plain.splitlines())["memory"])
    few_report, many_report = report_times(rig, few.folder, many.folder)
    show("memory a block, with the mapped recording", added / many.count, "{:.0f} bytes", 200)
    show("recording a block", many.disk / many.count, "{:.0f} bytes")
    show("report", many_report, SECONDS, 2)
    show("against a tenth of the blocks: run", run_ratios, RATIO, 12)
    show("against a tenth of the blocks: memory", many.memory / few.memory, RATIO, 12)
    show("against a tenth of the blocks: report", many_report / few_report, RATIO, 12)


@contextmanager
def openings_of(path: Path) -> Iterator[list[int]]:
    """A list that afterwards has an item for each time that the file was opened."""
    libc, in_open, in_close = ctypes.CDLL(None), 0x20, 0x18
    events: list[int] = []
    watcher = libc.inotify_init1(os.O_NONBLOCK)
    # Equal events in a row would merge, so the closings are asked for too.
    libc.inotify_add_watch(watcher, bytes(path), in_open | in_close)
    with open(watcher, "rb", buffering=0) as stream:
        yield events
        masks = (mask for _, mask, _, _ in struct.iter_unpack("4I", stream.read(1 << 20) or b""))
        events += [mask for mask in masks if mask & in_open]


def ranks(rig: Rig) -> None:
    """1,000 ranks' recordings, each with 100 leaking stacks, in one report"""
    folder, count = rig.new_folder(), rig.scaled(1000)
    launcher = f'for rank in $(seq 0 {count - 1}); do RANK=$rank "$0" count-leaks 100; done'
    rig.run(rig.cli, "run", "--simulate", "--dir", folder, "sh", "-c", launcher, rig.host_worker)
    with openings_of(rig.host_worker) as openings:
        report = rig.read_report(folder)
    require(len(report["processes"]) == count, "the report lacks ranks")
    require(sum(one["count"] for one in report["findings"]) == 100 * count, "it lacks blocks")
    show("recordings", recorded_bytes(folder) / 1e6, MB)
    show("report", report_times(rig, folder)[0], SECONDS, 10)
    show("times the program's file was opened", len(openings), "{}", 1)


def marks(rig: Rig) -> None:
    """10 million marks, with 256 bytes leaked at every hundredth"""
    run = record(rig, "count-marks", 100 * rig.scaled(1e5))
    [finding] = rig.read_report(run.folder)["findings"]
    show("recording", run.disk / 1e6, MB, 100)
    show("a pair and a mark", run.seconds / run.count * 1e9, NS)
    show("growth, which is 2.56 bytes a mark", finding["per_iteration"]["bytes"], "{:.6f}")


def record_leaking_functions(rig: Rig, count: int) -> Path:
    source, folder = rig.folder / "layers.c", rig.new_folder()
    lines = ['#pragma GCC optimize "O0"', "#include <cuda_runtime_api.h>", "void *block;"]
    lines += [f"void make_layer_{i}(void) {{ cudaMalloc(&block, {i + 1}); }}" for i in range(count)]
    lines += ["int main(void) {", *(f"make_layer_{i}();" for i in range(count)), "}"]
    source.write_text("\n".join(lines))
    rig.run(rig.simulated_program("layers", source), env=rig.simulator | rig.traced(folder))
    return folder


def suppressions(rig: Rig) -> None:
    """a report of 10,000 stacks with 1,000 suppressions, against one with none"""
    stacks, count, path = rig.scaled(1e4), rig.scaled(1000), rig.folder / "leaks.supp"
    forms = ["^make_layer_{}$", "make_*_{}$ max=1M", "layers.c:{}", "third_party/lib{}/"]
    path.write_text("".join(f"leak:{forms[i % 4].format(9 * i)}\n" for i in range(count)))
    options = "--suppressions", path
    folders = {
        "30 frames, few functions": record(rig, "count-leaks", stacks).folder,
        "a function each": record_leaking_functions(rig, stacks),
    }
    uses = rig.run(rig.cli, "report", folders["a function each"], "--format", "json", *options)
    used = sum(use["findings"] > 0 for use in json.loads(uses)["suppressions"])
    require(used >= count // 2, "the suppressions matched too little")
    for name, folder in folders.items():
        times = [
            (rig.time_report(folder)[0], rig.time_report(folder, *options)[0])
            for _ in range(rig.rounds)
        ]
        show(f"{name}: with none", Sample(none for none, _ in times), SECONDS)
        show(f"{name}: with 1,000 / that", Sample(some / none for none, some in times), RATIO, 2)


def json_report(rig: Rig) -> None:
    """the JSON report of 100,000 leaking stacks of 30 frames"""
    run = record(rig, "count-stacks", min(rig.scaled(1e5), 2**17))
    path = rig.new_folder() / "report.json"
    seconds, peak = rig.time_report(run.folder, "-o", path)
    with path.open() as lines:
        leaks = sum(line.startswith(' {"kind":"leak"') for line in lines)
    require(leaks == run.count, "the report lacks stacks")
    show("file", path.stat().st_size / 1e6, MB)
    show("time", seconds, SECONDS)
    show("memory", peak / 1e6, MB, 300)
    path.unlink()


def refresh_times(rig: Rig, pid: int) -> list[float]:
    """The processor time that `top` has used after each screen that it draws."""
    master, terminal = pty.openpty()
    command = strings([rig.cli, "top", "--pid", pid, "--interval", "100ms"])
    env = environment({"TERM": "xterm"})
    times: list[float] = []
    screen = b""
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=env) as viewer:
        os.close(terminal)
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(viewer.pid, ctypes.byref(clock))
        while len(times) <= TOP_REFRESHES:
            screen += os.read(master, 1 << 16)
            if b"Largest sites" in screen:
                times.append(time.clock_gettime(clock.value))
                screen = b""
        viewer.terminate()
    os.close(master)
    return times


def top(rig: Rig) -> None:
    """the processor time of `top` on a process with 10,000 stacks"""
    env = environment(rig.simulator | rig.traced(rig.new_folder()))
    command, pipe = strings([rig.host_worker, "scattered-leaks"]), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env) as worker:
        assert worker.stdin and worker.stdout
        worker.stdin.write(b"0\n")
        worker.stdin.flush()
        worker.stdout.readline()
        times = refresh_times(rig, worker.pid)
    refreshes = Sample(times[1:]) - Sample(times)
    show("the first screen, which is a whole analysis", times[0], SECONDS)
    show("a refresh / that", refreshes.median / times[0], RATIO, 0.1)
    show(
        "the mean, with the repeated analyses",
        sum(refreshes) / TOP_REFRESHES / times[0],
        RATIO,
        0.1,
    )


ROWS = [pair, scattered, start, long_run, blocks, ranks, marks, suppressions, json_report, top]
