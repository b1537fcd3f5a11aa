"""Says where the time that tracing adds goes, from perf's samples of the processor's clock.

Both sides are sampled, so that what the tracer costs in the driver, libc and the kernel shows too.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from figures import Failed, Unavailable, require
from rig import Rig
from turns import Pace, Results, Side, Worker, take_turns, warm_workers

PERIOD_NS = 211_000  # no divisor of the kernel's tick
TURN = 0.05  # seconds
LINES = 10
LAYERS = {
    "ledger": "ledger",
    "recording": "ledger",
    "preload/stack": "stacks",
    "preload/python": "stacks",
    "preload": "hooks",
}

Tally = dict[str, float]


@contextmanager
def sampling(workers: list[Worker], output: Path) -> Iterator[None]:
    pids = ",".join(str(worker.process.pid) for worker in workers)
    command = ["perf", "record", "--event=cpu-clock", f"--count={PERIOD_NS}", f"--pid={pids}"]
    # perf samples for as long as its child runs, and the child's echo says that it has begun.
    command += ["--no-buildid", f"--output={output}", "--", "cat"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as perf:
        assert perf.stdin and perf.stdout and perf.stderr
        with suppress(BrokenPipeError):
            perf.stdin.write(b"begun\n")
        if not perf.stdout.readline():
            raise Unavailable(f"perf cannot sample here:\n{perf.stderr.read().decode()}")
        yield
        complaint = perf.communicate()[1].decode()
    if perf.returncode != 0:
        raise Failed(f"perf gave {perf.returncode}:\n{complaint}")


def may_sample_kernel() -> bool:
    return os.geteuid() == 0 or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2


def read_samples(rig: Rig, path: Path) -> Iterator[tuple[int, int, str]]:
    """Each sample's process, address and module."""
    listing = rig.run("perf", "script", "--fields=pid,ip,dso", f"--input={path}")
    for pid, address, module in re.findall(r"(\d+) +([0-9a-f]+) \((.*)\)", listing):
        yield int(pid), int(address, 16), os.path.basename(module)


def load_address(worker: Worker, library: Path) -> int | None:
    for line in Path(f"/proc/{worker.process.pid}/maps").read_text().splitlines():
        if line.endswith(str(library)):
            return int(line.split("-")[0], 16)
    return None


def count_sleeps(worker: Worker) -> int:
    statuses = (
        path.read_text() for path in Path(f"/proc/{worker.process.pid}/task").glob("*/status")
    )
    return sum(int(re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", one)[0]) for one in statuses)


def count_operations(worker: Worker) -> int:
    return int(worker.facts["operations"])


def layer_of(files: list[str]) -> str:
    """The files are those of the inlined calls, innermost first. Shared code is its caller's."""
    for file in files:
        for folder, layer in LAYERS.items():
            if f"src/{folder}/" in file:
                return layer
    return "other"


def name_places(rig: Rig, offsets: Counter[int]) -> tuple[Counter[str], Counter[str]]:
    """The tracer's samples by layer and by function."""
    layers: Counter[str] = Counter()
    functions: Counter[str] = Counter()
    listing = rig.run("addr2line", "-afie", rig.library, *map(hex, offsets))
    for place in re.split(r"^0x", listing, flags=re.MULTILINE)[1:]:
        offset, *lines = place.splitlines()
        layer = layer_of(lines[1::2])
        layers[layer] += offsets[int(offset, 16)]
        functions[f"{lines[0]} ({layer})"] += offsets[int(offset, 16)]
    return layers, functions


def show_line(label: str, *cells: str) -> None:
    print((f"    {label:<40}" + "".join(f"{cell:>12}" for cell in cells)).rstrip(), flush=True)


def show_sides(label: str, untraced: float, traced: float) -> None:
    show_line(label, f"{untraced:,.0f}", f"{traced:,.0f}", f"{traced - untraced:+,.0f}")


def show_modules(untraced: Tally, traced: Tally) -> None:
    show_line("processor time an operation, ns", "untraced", "traced", "added")
    pairs = {name: (untraced.get(name, 0), traced.get(name, 0)) for name in untraced | traced}
    for name in sorted(pairs, key=lambda name: -abs(pairs[name][1] - pairs[name][0]))[:LINES]:
        show_sides(name, *pairs[name])
    show_sides("all", sum(untraced.values()), sum(traced.values()))


def show_shares(title: str, samples: Counter[str]) -> None:
    total = sum(samples.values())
    show_line(f"{title}, of {total:,} samples")
    for name, count in samples.most_common(LINES):
        show_line(f"  {name}", f"{count / total:.0%}")


def profile(rig: Rig, workers: list[Worker], pace: Pace) -> None:
    """Runs the untraced and the traced side again, under perf."""
    for tool in "perf", "addr2line":
        if not shutil.which(tool):
            raise Unavailable(f"the profile needs {tool}")
    sides = "untraced", "traced"
    workers = [worker for worker in workers if worker.name in sides]
    samples = rig.new_folder() / "perf.data"
    operations: Counter[str] = Counter()
    sleeps: Counter[str] = Counter()
    before = [(count_operations(worker), count_sleeps(worker)) for worker in workers]
    with sampling(workers, samples):
        results = take_turns(workers, replace(pace, seconds=TURN), rig.rounds)
    for worker, (operations_before, sleeps_before) in zip(workers, before):
        operations[worker.name] += count_operations(worker) - operations_before
        sleeps[worker.name] += count_sleeps(worker) - sleeps_before
    processes = {one.process.pid: (one.name, load_address(one, rig.library)) for one in workers}

    modules: dict[str, Tally] = {name: {} for name in sides}
    offsets: Counter[int] = Counter()
    for pid, address, module in read_samples(rig, samples):
        side, base = processes[pid]
        modules[side][module] = modules[side].get(module, 0) + PERIOD_NS / operations[side]
        if base and module == rig.library.name:
            offsets[address - base] += 1
    require(offsets, "no sample fell in the tracer")

    print("  profile:")
    show_modules(modules["untraced"], modules["traced"])
    if not may_sample_kernel():
        show_line("the kernel's time is left out: it needs root, or perf_event_paranoid below 2")
    show_sides("elapsed, ns", *(results[side].median for side in sides))
    show_sides("sleeps in 1,000 operations", *(1000 * sleeps[s] / operations[s] for s in sides))
    layers, functions = name_places(rig, offsets)
    if set(layers) == {"other"}:
        raise Unavailable("the tracer's layers and functions need a build with -g")
    show_shares("the tracer's layers", layers)
    show_shares("its functions", functions)


@contextmanager
def profiled(rig: Rig, sides: dict[str, Side], pace: Pace) -> Iterator[Results]:
    """Gives the sides' times. If a profile is wanted, it follows what the caller shows of them."""
    with warm_workers(sides, pace, rig.folder) as workers:
        yield take_turns(workers, pace, rig.rounds * pace.round_factor)
        if rig.wants_profile:
            profile(rig, workers, pace)
