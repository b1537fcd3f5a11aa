"""Forces walks at random moments, if the tracer is there, and ends a program that hangs."""

import ctypes
import faulthandler
import os
import random
import signal
import threading
from contextlib import contextmanager

SECONDS_FOR_A_STEP = 60
find_holders = getattr(ctypes.CDLL(None), "cumemtrace_find_holders", lambda: None)


def made_progress():
    """Unless this is called again in time, or the process ends, it dies of SIGALRM and prints the
    stacks of its threads. So a run that is only slow goes on."""
    signal.alarm(SECONDS_FOR_A_STEP)


@contextmanager
def at_random_moments(longest_pause=0.01):
    is_done, chance = threading.Event(), random.Random(os.urandom(8))

    def force():
        while not is_done.wait(chance.uniform(0, longest_pause)):
            find_holders()

    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)
    made_progress()
    thread = threading.Thread(target=force)
    thread.start()
    try:
        yield
    finally:
        is_done.set()
        thread.join()
