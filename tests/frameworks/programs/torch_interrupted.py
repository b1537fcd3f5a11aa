"""Leaks under a timer whose handler raises, and prints how many of its errors were lost."""

import gc
import signal

import torch

gc.disable()  # A finalizer would swallow an error.
kept, armed, lost = [], False, 0


def interrupt(*_):
    global armed, lost
    if armed:
        armed = False
        lost += 1
        raise KeyboardInterrupt


torch.empty(1, device="cuda")
signal.signal(signal.SIGALRM, interrupt)
while len(kept) < 2000:
    try:
        armed = True
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        for _ in range(50):
            kept.append(torch.empty(1 << 16, device="cuda"))
        armed = False
    except KeyboardInterrupt:
        lost -= 1
signal.setitimer(signal.ITIMER_REAL, 0)
print(lost, torch.empty(8, device="cuda").untyped_storage()._share_cuda_()[2])
