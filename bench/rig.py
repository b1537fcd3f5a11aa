"""Builds the workers, runs them in turns, and sums up what they say."""

import functools
import json
import os
import random
import select
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEER_PATIENCE = 20  # seconds
BRIEF_TURN = 0.003  # seconds, for work that needs little cache; a core has no time to change speed
NS, RATIO, SECONDS, MB = "{:,.0f} ns", "{:.2f}×", "{:.3f} s", "{:.1f} MB"


class Unavailable(Exception):
    """The row cannot run on this machine."""


class Failed(Exception):
    """A worker or the tracer did not do what the row is meant to time."""


@dataclass
class Side:
    """One way to run the work. Identical processes differ in speed, so there may be several."""

    command: list
    env: dict = field(default_factory=dict)
    copies: int = 3
    is_peer: bool = False  # another tool, which the row can do without


class Sample(list):
    """A figure for each round. Arithmetic pairs up the rounds, which cancels slow drift."""

    def __truediv__(self, other):
        return Sample(a / b for a, b in zip(self, other))

    def __sub__(self, other):
        return Sample(a - b for a, b in zip(self, other))

    @property
    def median(self):
        return statistics.median(self)

    def text(self, form):
        """The median, and the quartiles if there are several rounds."""
        if len(self) < 2:
            return form.format(self.median)
        low, _, high = statistics.quantiles(self, n=4, method="inclusive")
        return f"{form.format(self.median)} ({form.format(low)} to {form.format(high)})"


def strings(command):
    return [str(word) for word in command]


def parse_facts(lines):
    return dict(line.split(maxsplit=1) for line in lines if len(line.split()) > 1)


class Worker:
    def __init__(self, command, env, folder):
        self.log = tempfile.TemporaryFile("w+", dir=folder)  # noqa: SIM115
        self.facts = {}
        self.process = subprocess.Popen(
            strings(command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=env,
            cwd=folder,
            text=True,
            start_new_session=True,
        )

    def ask(self, seconds):
        with suppress(BrokenPipeError):  # the answer will say why
            os.write(self.process.stdin.fileno(), f"{seconds}\n".encode())

    def move_to(self, first_core, other_core):
        """The main thread gets the first, and the other threads share the second.

        A worker that a tool starts as its child stays where it is.
        """
        pid = self.process.pid
        with suppress(OSError):  # a thread has ended
            for thread in map(int, os.listdir(f"/proc/{pid}/task")):
                os.sched_setaffinity(thread, {first_core if thread == pid else other_core})

    def answer(self):
        for line in self.process.stdout:
            self.facts.update(parse_facts([line]))
            if line.startswith("ns "):
                return dict(self.facts)
        self.log.seek(0)
        raise Failed(f"{' '.join(self.process.args)} ended early:\n{self.log.read()[-2000:]}")

    def finish_warming_up(self, patience):
        """A worker that fails, or takes longer than that, is ended."""
        try:
            if not select.select([self.process.stdout], [], [], patience)[0]:
                raise Failed(f"it was not ready {patience} s after the others")
            self.answer()
        except Failed:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            raise


class Results:
    """results[side] is the side's nanoseconds per operation in each round."""

    def __init__(self, rounds):
        self.rounds = rounds

    def __contains__(self, side):
        return side in self.rounds[0]

    def __getitem__(self, side):
        return self.figure(side, "ns")

    def figure(self, side, name):
        return Sample(
            statistics.median(float(facts[name]) for facts in turn[side]) for turn in self.rounds
        )

    def fact(self, side, name):
        return self.rounds[-1][side][0][name]


def ready_ones(sides, workers):
    ready = []
    for name, worker in sorted(workers, key=lambda pair: sides[pair[0]].is_peer):
        try:
            worker.finish_warming_up(PEER_PATIENCE if sides[name].is_peer else None)
            ready.append((name, worker))
        except Failed as reason:
            if not sides[name].is_peer:
                raise
            print(f"  {name} is left out: {reason}")
    return ready


class Rig:
    def __init__(self, prefix, folder, rounds, scale):
        self.prefix, self.folder, self.rounds, self.scale = prefix, folder, rounds, scale
        self.cli = prefix / "bin/cumemtrace"
        self.library = prefix / "lib/libcumemtrace.so"
        self.simulator = {"LD_LIBRARY_PATH": str(prefix / "lib/cumemtrace/sim")}
        nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
        self.toolkit = Path(os.environ.get("CUDA_HOME") or Path(nvcc).resolve().parents[1])

    def scaled(self, count):
        return max(1, round(count * self.scale))

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def traced(self, folder):
        """The environment of a bare preload with the default options."""
        return {"LD_PRELOAD": str(self.library), "CUMEMTRACE_DIR": str(folder)}

    def environment(self, added):
        foreign = ("CUMEMTRACE_", "LD_PRELOAD")
        return {k: v for k, v in os.environ.items() if not k.startswith(foreign)} | added

    def run(self, *command, env=None):
        environment = self.environment(env or {})
        done = subprocess.run(strings(command), env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise Failed(f"{' '.join(done.args)} gave {done.returncode}:\n{done.stderr[-2000:]}")
        return done.stdout

    def compile(self, name, *command):
        self.run(
            *command, "-O2", "-g", f"-I{self.prefix}/include", "-o", self.folder / name, "-ldl"
        )
        return self.folder / name

    def shared_library(self, name, source):
        return self.compile(name, "cc", "-shared", "-fPIC", "-xc", source)

    @functools.cached_property
    def host_worker(self):
        headers = [*self.toolkit.glob("targets/*/include"), self.toolkit / "include"]
        runtime = self.prefix / "lib/cumemtrace/sim/libcudart.so.13"
        flags = ["-pthread", *(f"-I{path}" for path in headers)]
        return self.compile("host-worker", "cc", HERE / "worker.c", runtime, *flags)

    @functools.cached_property
    def gpu_worker(self):
        """With nvcc's default, the static runtime."""
        sources = HERE / "worker.c", HERE / "kernel.cu"
        return self.compile("gpu-worker", self.toolkit / "bin/nvcc", "-arch=native", *sources)

    @contextmanager
    def workers(self, sides):
        started = [
            (name, Worker(side.command, self.environment(side.env), self.folder))
            for name, side in sides.items()
            for _ in range(side.copies)
        ]
        try:
            yield started
        finally:
            for _, worker in started:
                worker.process.stdin.close()
            for _, worker in started:
                worker.process.wait()
                worker.log.close()

    def interleave(self, sides, seconds=0.02, warm_up=0.1, is_pinned=True, rounds=None):
        """One worker runs at a time, in another order each round.

        A virtual machine's cores differ in speed, so a round's workers all run on the same ones.
        A turn has an untimed lead-in. Otherwise it would pay for the wait before it: for cold
        caches, and for what the tracer does once a second, however little of that it has worked.
        """
        cores = sorted(os.sched_getaffinity(0))
        with self.workers(sides) as workers:
            for _, worker in workers:
                worker.ask(warm_up)
            workers = ready_ones(sides, workers)
            turns = [{name: [] for name, _ in workers} for _ in range(rounds or self.rounds)]
            for number, turn in enumerate(turns):
                for name, worker in random.sample(workers, len(workers)):
                    if is_pinned:
                        worker.move_to(cores[number % len(cores)], cores[number % len(cores) - 1])
                    worker.ask(0)
                    worker.answer()
                    worker.ask(seconds)
                    turn[name].append(worker.answer())
        return Results(turns)

    def time_report(self, recordings):
        """The seconds and the peak bytes of `cumemtrace report`."""
        command = strings([self.cli, "report", recordings])
        start = time.perf_counter()
        process = subprocess.Popen(command, env=self.environment({}), stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode != 0:
            raise Failed(f"{' '.join(command)} failed")
        return time.perf_counter() - start, usage.ru_maxrss * 1024

    def read_report(self, recordings):
        return json.loads(self.run(self.cli, "report", "--format", "json", recordings))


def show(label, sample, form, limit=None):
    """Prints a figure, and with a limit whether its median meets that."""
    sample = sample if isinstance(sample, Sample) else Sample([sample])
    verdict = ""
    if limit is not None:
        verdict = f"target {form.format(limit)}: {'met' if sample.median <= limit else 'MISSED'}"
    print(f"  {label:<42} {sample.text(form):<44} {verdict}".rstrip(), flush=True)


def require(condition, text):
    if not condition:
        raise Failed(text)


def recorded_bytes(folder):
    """Also makes sure that the traced side was traced."""
    sizes = [path.stat().st_size for path in folder.rglob("*.cmt")]
    require(sizes, "the tracer left no recording")
    return sum(sizes)
