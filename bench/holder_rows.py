"""The row for the walks that find which Python names hold the blocks. It runs on the simulator."""

from __future__ import annotations

import sys

from figures import SECONDS, Sample, require, show
from rig import HERE, Rig

REPEATS = 3


def holders(rig: Rig) -> None:
    """the walks through a million Python objects, in a run that leaks"""
    pauses, shares = Sample(), Sample()
    for seconds in [0] * (REPEATS - 1) + [rig.scaled(150)]:
        folder = rig.new_folder()
        command = [sys.executable, HERE / "python_worker.py", rig.scaled(1e6), seconds]
        rig.run(*command, env=rig.simulator | rig.traced(folder))
        [process] = rig.read_report(folder)["processes"]
        require("walks" in process, "there was no walk")
        walks = process["walks"]
        pauses.append(walks["longest_ns"] / walks["longest_objects"] / 1e3)
        shares.append(100 * walks["time_ns"] / process["duration_ns"])
    show("the longest pause, a million objects", pauses, SECONDS, 0.3)
    show("walks in the long run", walks["count"], "{}")
    show("their share of that run", shares[-1], "{:.2f}%", 1)


ROWS = [holders]
