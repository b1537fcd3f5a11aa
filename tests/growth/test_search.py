"""Looks at the search sample while it runs, in each of the three ways, and at its marks after."""

import json
import re
import signal

import pytest

MIB = 1 << 20
KEPT_BY_A_TRIAL = 3 * MIB


def growing(report):
    return [found for found in report["findings"] if found["kind"] == "growth"]


def as_json(cmt, *arguments):
    result = cmt.cli(*arguments, "--format", "json")
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def test_a_running_search_is_inspected_and_fails_when_forecast(cmt, variant, keep):
    search = cmt.start(
        cmt.program("search", variant), "--memory", 256, "--wait-at", 20,
        options={"gpu-memory": "256M"},
    )  # fmt: skip
    search.wait_for("trial 20:")

    search.signal(signal.SIGUSR1)
    dump = search.wait_for("more trials", "stderr")
    report = as_json(cmt, "report", "--pid", search.pid, "--gpu-memory", "256M")
    top = cmt.cli("top", "--pid", search.pid)
    result = search.finish("\n")
    keep(dump + top.stdout + result.stdout)

    assert sum(found["per_iteration"]["bytes"] for found in growing(report)) == KEPT_BY_A_TRIAL
    assert {found["growth"]["unit"] for found in growing(report)} == {"trial"}
    assert [group["site"]["function"] for group in report["growth"]["groups"]] == ["main"]
    assert top.status == 0
    assert "search.cpp:" in top.stdout

    failed_at = int(re.search(r"out of memory in trial (\d+)", result.stdout)[1])
    (forecast,) = report["processes"][0]["forecasts"]
    assert 20 + forecast["iterations_left"] == pytest.approx(failed_at, rel=0.1)
    assert f"about {forecast['iterations_left']:.0f} more trials" in dump


def test_a_span_lists_the_blocks_of_its_trials(cmt):
    search = cmt.start(cmt.program("search"), "--trials", 12, "--wait-at", 12)
    search.wait_for("trial 12:")
    span = ["--from", "trial#3", "--to", "trial#5"]
    report = as_json(cmt, "report", "--pid", search.pid, *span, "--blocks")
    blocks = [block for found in report["findings"] for block in found["blocks"]]
    assert sorted((block["iteration"], block["size"]) for block in blocks) == [
        (trial, size) for trial in ("trial#4", "trial#5") for size in (MIB, 2 * MIB)
    ]
    (series,) = report["processes"][0]["series"]
    assert [row["change"] for row in series["rows"]] == [KEPT_BY_A_TRIAL] * 12

    assert search.finish("\n").status == 0
    (recording,) = cmt.recordings()
    changes = as_json(cmt, "diff", recording, *span)["comparison"]["changes"]
    assert [(change["bytes_before"], change["bytes_after"]) for change in changes] == [
        (6 * MIB, 10 * MIB),
        (3 * MIB, 5 * MIB),
    ]

    missing = cmt.cli("report", recording, "--from", "epoch#3")
    assert missing.status == 125
    assert "trial#1 to #12" in missing.stderr


def test_too_few_trials_are_not_judged(cmt):
    command = [cmt.program("search"), "--trials", 3]
    result = cmt.check(*command)
    assert result.status == 0
    assert result.report["growth"]["judged"] is False
    assert "only 3 marks" in result.stderr.splitlines()[-1]
    assert cmt.check(*command, options=["--min-iterations", 10]).status == 125
