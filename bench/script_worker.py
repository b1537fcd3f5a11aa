"""Runs a short Python script to its end for each line of input, as a worker's turn.

Usage: script_worker.py SCRIPT [WORD...]

The words go before the interpreter's name, so this process itself need not be traced.
"""

import subprocess
import sys
import time

command = [*sys.argv[2:], sys.executable, "-c", sys.argv[1]]
for _ in sys.stdin:
    start = time.perf_counter()
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    print("ns", (time.perf_counter() - start) * 1e9, flush=True)
