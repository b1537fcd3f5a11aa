"""Random calls against a model, kills at random moments, and failures of the tracer's own needs."""

import itertools
import json
import random
import struct
import subprocess
import time
from collections import Counter

import pytest

pytestmark = pytest.mark.simulator


@pytest.mark.parametrize("seed", range(8))
def test_random_calls_give_the_models_findings(cmt, seed):
    result = cmt.preload(cmt.program("stress-random_calls"), seed, options={"fail-on": "leak"})
    assert result.status == 0, result.stderr[-2000:]
    live_bytes, *rows = result.stdout.splitlines()
    expected, found = Counter(), Counter()
    for kind, resource, count, size in map(str.split, rows):
        expected.update({(kind, resource, "count"): int(count), (kind, resource, "B"): int(size)})
    for finding in result.findings():
        key = finding["kind"], finding["resource"]
        if finding["kind"] != "growth":
            found.update({(*key, "count"): finding["count"], (*key, "B"): finding["bytes"]})
    assert len({kind for kind, _, _ in expected}) == 5
    assert found == expected
    assert result.report["processes"][0]["live_bytes"] == int(live_bytes)


def kill_one(cmt, delay, folder):
    """Returns the victim's own count of finished allocations and frees."""
    env = {**cmt.environment(), "LD_PRELOAD": str(cmt.build.library)}
    env.update(CUMEMTRACE_DIR=str(folder), CUMEMTRACE_QUIET="1")
    command = [cmt.program("stress-victim"), cmt.folder / "counts"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as victim:
        assert victim.stdout.read(1) == b"\n"
        time.sleep(delay)
        victim.kill()
    counts = struct.unpack("QQ", (cmt.folder / "counts").read_bytes())
    (cmt.folder / "counts").unlink()
    return victim.pid, counts


@pytest.mark.parametrize("seed", range(10))
def test_a_hundred_kills_leave_recordings_that_are_off_by_the_calls_in_flight(cmt, seed):
    moments = random.Random(seed)
    truth = dict(
        kill_one(cmt, moments.uniform(0, 0.003), cmt.folder / "killed") for _ in range(100)
    )
    report = json.loads(cmt.cli("report", "--format", "json", "killed").stdout)
    blocks = Counter()
    for finding in report["findings"]:
        assert finding["kind"] in ("live", "growth")
        blocks.update({share["process"]: share["count"] for share in finding["shares"]})
    assert len(report["processes"]) == 100
    assert not [notice for notice in report["notices"] if "damaged" in notice["message"]]
    threads = 2
    for index, process in enumerate(report["processes"]):
        allocations, frees = truth[process["pid"]]
        assert process["ended"] == "killed"
        assert 0 <= process["allocations"] - allocations <= threads
        assert 0 <= process["frees"] - frees <= threads
        assert abs(blocks[index] - (allocations - frees)) <= threads
    for recording in cmt.recordings():
        recording.unlink()


def summary(report):
    return sorted((found["kind"], found["count"], found["bytes"]) for found in report["findings"])


@pytest.mark.parametrize("lasts", [None, "1"], ids=["once", "from-then-on"])
def test_each_of_the_tracers_own_needs_fails_in_turn(cmt, lasts):
    program = cmt.program("stress-busy")
    preload = f"{cmt.build.library}:{cmt.program('libstress-saboteur.so')}"
    whole = summary(cmt.preload(program).report)
    for turn in itertools.count(1):
        env = {"LD_PRELOAD": preload, "SABOTAGE": turn, "SABOTAGE_LASTS": lasts}
        result = cmt.preload(program, env=env)
        if "sabotaged" not in result.stderr:
            break
        assert (result.status, result.stdout) == (0, "finished\n"), f"{turn}: {result.stderr}"
        if not result.reports:
            told = ("is not traced", "blocks live", "incomplete")
            assert any(words in result.stderr for words in told), f"{turn}: {result.stderr}"
        elif summary(result.report) != whole:
            assert any(notice["blocking"] for notice in result.report["notices"]), (
                f"{turn}: {result.stderr}"
            )
    assert turn > 50
