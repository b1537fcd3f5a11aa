"""Threads change every kind of container while they are walked, and workers are forked meanwhile.
It prints all that a walk could have changed."""

import collections
import gc
import multiprocessing
import sys
import threading
import warnings
import weakref

import walks

import gpu

warnings.simplefilter("ignore", DeprecationWarning)  # Of a fork beside threads.
ran, alive = [], weakref.WeakSet()


class Hostile:
    """A walk has no business with any of these."""

    def __init__(self, size):
        self.buffer = gpu.Buffer(size)
        alive.add(self.buffer)

    def __getattribute__(self, name):
        if name != "buffer":
            ran.append(name)
        return object.__getattribute__(self, name)

    def __eq__(self, other):
        ran.append("__eq__")

    def __hash__(self):
        return id(self)

    def __repr__(self):
        ran.append("__repr__")

    def __len__(self):
        ran.append("__len__")

    @property
    def __cuda_array_interface__(self):
        ran.append("__cuda_array_interface__")


def produce():
    held = []
    while True:
        held.append(Hostile(8))
        yield len(held)


def work(results, number):
    queue, table, source = collections.deque(maxlen=9), {}, produce()
    for step in range(150):
        queue.append(Hostile(16))
        table[Hostile(32)] = [step, Hostile(64)]
        if step % 40 == 39:
            table.clear()
            source = produce()
        next(source)
        try:
            raise KeyError(Hostile(4))
        except KeyError:
            pass
    results[number] = len(queue), len(table), next(source)


class Last:
    def __init__(self):
        self.buffer = gpu.Buffer(1)

    def __del__(self):
        walks.find_holders()


def end_with_walk():
    """The first local is no longer even mapped when the finalizer of the second one runs."""
    large = bytes(64 << 20)
    last = Last()
    return len(large) + bool(last)


def square(number):
    return number * number


gpu.Buffer(1)
gc.disable()
gc.callbacks.append(lambda phase, details: ran.append("collection"))
sys.addaudithook(
    lambda event, _: (
        event.startswith(("gc.", "sys._")) and "frame" not in event and ran.append(event)
    )
)
results = {"end": end_with_walk()}
with walks.at_random_moments():
    threads = [threading.Thread(target=work, args=(results, number)) for number in range(3)]
    for thread in threads:
        thread.start()
    with multiprocessing.get_context("fork").Pool(2) as workers:
        print(sum(workers.map(square, range(100))))
    work(results, 3)
    for thread in threads:
        thread.join()
print(sorted(results.items(), key=str), ran, gc.isenabled())
gc.collect()
print(len(alive))
