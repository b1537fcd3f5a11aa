"""The Python workers' side of the turns. It answers as worker.c's jobs do."""

import sys
import time
from collections.abc import Callable, Iterator


def turns(step: Callable[[], object], synchronize: Callable[[], object]) -> Iterator[int]:
    """Repeats the step for the seconds on each line of input, and yields how often it ran.

    The caller may print facts of its own before the turn's answer follows.
    """
    operations = 0
    for line in sys.stdin:
        seconds, steps, start = float(line), 0, time.perf_counter()
        while not steps or time.perf_counter() - start < seconds:
            step()
            steps += 1
        synchronize()
        elapsed = time.perf_counter() - start
        yield steps
        operations += steps
        print("operations", operations)
        print("ns", elapsed * 1e9 / steps, flush=True)
