"""Forces walks at random moments, if the tracer is there."""

import ctypes
import os
import random
import threading
from contextlib import contextmanager


@contextmanager
def at_random_moments(longest_pause=0.01):
    find_holders = getattr(ctypes.CDLL(None), "cumemtrace_find_holders", lambda: None)
    is_done, chance = threading.Event(), random.Random(os.urandom(8))

    def force():
        while not is_done.wait(chance.uniform(0, longest_pause)):
            find_holders()

    thread = threading.Thread(target=force)
    thread.start()
    yield
    is_done.set()
    thread.join()
