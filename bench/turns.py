"""Keeps several workers alive, and runs them in turns."""

from __future__ import annotations

import os
import random
import signal
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from figures import Failed, Sample

PEER_PATIENCE = 20  # seconds

Facts = dict[str, str]
Environment = dict[str, str]


@dataclass
class Side:
    """One way to run the work. Identical processes differ in speed, so there may be several."""

    command: Sequence[object]
    env: Environment = field(default_factory=dict)
    copies: int = 3
    is_peer: bool = False  # another tool, which the row can do without
    most_rounds: int | None = None  # A slow peer takes part in the first rounds only.


@dataclass(frozen=True)
class Pace:
    seconds: float = 0.02  # of a turn
    warm_up: float = 0.1
    is_pinned: bool = True
    has_lead_in: bool = True
    round_factor: int = 1  # Short turns leave time for more rounds.


# For work that needs little cache. A core has no time to change speed.
BRIEF_TURNS = Pace(seconds=0.003, round_factor=4)


def strings(command: Iterable[object]) -> list[str]:
    return [str(word) for word in command]


def environment(added: Environment) -> Environment:
    foreign = ("CUMEMTRACE_", "LD_PRELOAD", "LD_AUDIT")
    return {k: v for k, v in os.environ.items() if not k.startswith(foreign)} | added


def parse_facts(lines: Iterable[str]) -> Facts:
    return dict(line.split(maxsplit=1) for line in lines if len(line.split()) > 1)


class Worker:
    def __init__(self, name: str, side: Side, folder: Path) -> None:
        self.name, self.side = name, side
        self.log = tempfile.TemporaryFile("w+", dir=folder)  # noqa: SIM115
        self.facts: Facts = {}
        self.process = subprocess.Popen(
            strings(side.command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=environment(side.env),
            cwd=folder,
            text=True,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self.questions, self.answers = self.process.stdin, self.process.stdout

    def ask(self, seconds: float) -> None:
        with suppress(BrokenPipeError):  # the answer will say why
            os.write(self.questions.fileno(), f"{seconds}\n".encode())

    def move_to(self, first_core: int, other_core: int) -> None:
        """The main thread gets the first, and the other threads share the second.

        A worker that a tool starts as its child stays where it is.
        """
        pid = self.process.pid
        with suppress(OSError):  # a thread has ended
            for thread in map(int, os.listdir(f"/proc/{pid}/task")):
                os.sched_setaffinity(thread, {first_core if thread == pid else other_core})

    def answer(self) -> Facts:
        for line in self.answers:
            self.facts.update(parse_facts([line]))
            if line.startswith("ns "):
                return dict(self.facts)
        self.log.seek(0)
        command = " ".join(strings(self.side.command))
        raise Failed(f"{command} ended early:\n{self.log.read()[-2000:]}")

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def finish_warming_up(self) -> None:
        """A worker that fails is ended, and so is a peer that takes too long."""
        watchdog = threading.Timer(PEER_PATIENCE, self.kill)
        if self.side.is_peer:
            watchdog.start()
        try:
            self.answer()
        except Failed:
            self.kill()
            raise
        finally:
            watchdog.cancel()


class Results:
    """results[side] is the side's nanoseconds per operation in each round."""

    def __init__(self, rounds: list[dict[str, list[Facts]]]) -> None:
        self.rounds, self.sides = rounds, list(rounds[0])

    def __contains__(self, side: str) -> bool:
        return side in self.sides

    def __getitem__(self, side: str) -> Sample:
        return self.figure(side, "ns")

    def figure(self, side: str, name: str) -> Sample:
        return Sample(
            statistics.median(float(facts[name]) for facts in turn[side])
            for turn in self.rounds
            if turn[side]
        )

    def fact(self, side: str, name: str) -> str:
        return self.rounds[-1][side][0][name]


def ready_ones(workers: list[Worker]) -> list[Worker]:
    ready = []
    for worker in sorted(workers, key=lambda worker: worker.side.is_peer):
        try:
            worker.finish_warming_up()
            ready.append(worker)
        except Failed as reason:
            if not worker.side.is_peer:
                raise
            print(f"  {worker.name} is left out: {reason}")
    return ready


@contextmanager
def warm_workers(sides: dict[str, Side], pace: Pace, folder: Path) -> Iterator[list[Worker]]:
    started = [
        Worker(name, side, folder) for name, side in sides.items() for _ in range(side.copies)
    ]
    try:
        for worker in started:
            worker.ask(pace.warm_up)
        yield ready_ones(started)
    finally:
        for worker in started:
            worker.questions.close()
            if worker.side.is_peer:  # Its report at exit is not wanted, and may take minutes.
                worker.kill()
        for worker in started:
            worker.process.wait()
            worker.log.close()


def take_turns(workers: list[Worker], pace: Pace, rounds: int) -> Results:
    """One worker runs at a time, in another order each round.

    A virtual machine's cores differ in speed, so a round's workers all run on the same ones.
    A turn has an untimed lead-in. Otherwise it would pay for the wait before it: for cold
    caches, and for what the tracer does once a second, however little of that it has worked.
    """
    cores = sorted(os.sched_getaffinity(0))
    results = Results([{worker.name: [] for worker in workers} for _ in range(rounds)])
    for number, turn in enumerate(results.rounds):
        for worker in random.sample(workers, len(workers)):
            if number >= (worker.side.most_rounds or rounds):
                continue
            if pace.is_pinned:
                worker.move_to(cores[number % len(cores)], cores[number % len(cores) - 1])
            if pace.has_lead_in:
                worker.ask(0)
                worker.answer()
            worker.ask(pace.seconds)
            turn[worker.name].append(worker.answer())
    return results
