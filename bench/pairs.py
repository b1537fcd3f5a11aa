"""Ratios with an interval, from pairs of processes. A process has a speed of its own, which more
rounds do not cancel. So the interval comes from how much the pairs disagree."""

from __future__ import annotations

import math
import os
import random
import statistics
from collections.abc import Sequence

from figures import FINE_RATIO, NS, Sample, show
from turns import Pace, Worker

STUDENTS_T = {4: 3.182, 8: 2.365, 16: 2.131}  # for 95%, by the number of pairs
TURNS_IN_BOUT = 10

# A process that is traced, and one that never is.
Pair = tuple[Worker, Worker]
Times = list[tuple[float, float]]


def middle_mean(values: Sequence[float]) -> float:
    """The mean of the middle half ignores stalls as the median does, and is steadier."""
    quarter = len(values) // 4
    return statistics.fmean(sorted(values)[quarter : len(values) - quarter])


def run_together(workers: list[Worker], seconds: float) -> None:
    for worker in workers:
        worker.ask(seconds)
    for worker in workers:
        worker.answer()


def time_turn(worker: Worker, seconds: float) -> float:
    worker.ask(seconds)
    return float(worker.answer()["ns"])


def time_bout(pair: Pair, pace: Pace) -> Times:
    """A virtual machine changes speed several times a second, so the two alternate more quickly
    than that, on the same cores. Their first turns only warm the caches."""
    cores = sorted(os.sched_getaffinity(0))
    first = random.randrange(len(cores))
    for worker in pair:
        worker.move_to(cores[first], cores[first - 1])
    return [
        (time_turn(pair[0], pace.seconds), time_turn(pair[1], pace.seconds))
        for _ in range(1 + TURNS_IN_BOUT)
    ][1:]


def time_pairs(pairs: list[Pair], pace: Pace, rounds: int) -> list[Times]:
    times: list[Times] = [[] for _ in pairs]
    for _ in range(math.ceil(rounds / len(pairs))):
        for pair, own in zip(pairs, times):
            own += time_bout(pair, pace)
    return times


def log_ratio(times: Times) -> float:
    return middle_mean([math.log(traced / control) for traced, control in times])


def log_total_ratio(times: Times) -> float:
    """This includes what the tracer does only now and then, and the machine's stalls too."""
    return math.log(sum(traced for traced, _ in times) / sum(control for _, control in times))


def show_untraced(times: list[Times]) -> None:
    show("untraced", Sample(control for own in times for _, control in own), NS)


def show_interval(label: str, log_ratios: list[float], limit: float | None) -> None:
    error = STUDENTS_T[len(log_ratios)] * statistics.stdev(log_ratios) / math.sqrt(len(log_ratios))
    mean = statistics.fmean(log_ratios)
    low, ratio, high = (math.exp(mean + side * error) for side in (-1, 0, 1))
    text = f"{FINE_RATIO} (95% interval {FINE_RATIO} to {FINE_RATIO})".format(ratio, low, high)
    verdict = ""
    if limit is not None:
        outcome = "met" if high <= limit else "MISSED" if low > limit else "undecided"
        verdict = f"target {FINE_RATIO.format(limit)}: {outcome}"
    print(f"  {label:<42} {text:<44} {verdict}".rstrip(), flush=True)
