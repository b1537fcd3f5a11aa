"""Looks at a running program each time it prints its pool's use and reserve and waits for input."""

import json
import sys

from support.build import REPO

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
PACKAGE = {"PYTHONPATH": f"{REPO / 'src/python'}:{REPO / 'tests/python/programs'}"}


def stages(cmt, count, *arguments, env=None, python=sys.executable):
    """Yields the program's two figures and the tracer's report."""
    process = cmt.start(python, *arguments, env=PACKAGE | (env or {}))
    for stage in range(1, count + 1):
        figures = process.wait_for("\n", count=stage).split()[-2:]
        report = cmt.cli("report", "--pid", process.pid, "--format", "json")
        yield *map(int, figures), json.loads(report.stdout)
        process.send()
    assert process.finish().status == 0


def pool_figures(report, name):
    [pool] = (pool for pool in report["processes"][0]["pools"] if pool["name"] == name)
    return pool["in_use"], pool["reserved"]
