"""Inputs beyond the stated limits are refused by name, with little memory."""

import json
import os

import pytest

from cli.helpers import as_json
from support.build import REPO

SAMPLES = REPO / "tests/formats/1"
CAP_KIB = 300_000


def capped(cmt, *arguments):
    script = f'ulimit -v {CAP_KIB}; exec "$@"'
    return cmt.untraced("sh", "-c", script, "sh", cmt.build.cli, *arguments)


def assert_refused(result, message):
    assert (result.status, message in result.stderr) == (125, True), result.stderr


def report(findings="", processes='{"pid": 1}', more=""):
    lists = f'"processes": [{processes}], "findings": [{findings}]'
    return f'{{"schema": 1, "verdict": "clean", {more}{lists}}}'


def leak(**fields):
    return json.dumps({"kind": "leak", **fields})


REPORTS = {
    "maximum parsing depth": lambda: report('{"new": ' + "[" * 10**6 + "]" * 10**6 + "}"),
    "limit of 64 KiB": lambda: report(leak(hint="x" * 65537)),
    "limit of 4096 frames": lambda: report(leak(stack=[{}] * 4097)),
    "more than 1000 fields": lambda: report(more='"a":0,' * 5 * 10**6),
    "other than an object": lambda: report("0," * 10**7 + "0"),
    "does not fit in memory": lambda: report('{"new": [' + "{}," * 3 * 10**6 + "0]}"),
}


@pytest.mark.parametrize("message", REPORTS)
def test_a_json_report(cmt, message):
    (cmt.folder / "large.json").write_text(REPORTS[message]())
    assert_refused(capped(cmt, "check", "large.json"), message)
    (cmt.folder / "large.json").unlink()


def test_a_json_report_at_the_limits_is_read(cmt):
    (cmt.folder / "large.json").write_text(report(leak(hint="x" * 65536, stack=[{}] * 4096)))
    (finding,) = as_json(cmt, "report", "large.json")["findings"]
    assert (len(finding["hint"]), len(finding["stack"])) == (65536, 4096)


def test_a_huge_or_endless_input(cmt):
    (cmt.folder / "huge.json").touch()
    os.truncate(cmt.folder / "huge.json", (4 << 30) + 1)
    assert_refused(capped(cmt, "check", "huge.json"), "huge.json is larger than the limit of 4 GiB")
    (cmt.folder / "huge.json").unlink()
    assert_refused(capped(cmt, "check", "/dev/zero"), "/dev/zero is a device")


@pytest.mark.parametrize("option", ["--baseline", "--suppressions"])
def test_an_endless_policy_file(cmt, option):
    result = capped(cmt, "check", SAMPLES / "report.json", option, "/dev/zero")
    assert_refused(result, "/dev/zero is larger than the limit of 16 MiB")


def test_large_reports_merge_and_meet_their_baseline(cmt):
    count = 10_000
    for name, first_pid in ("a", 1), ("b", count + 1):
        pids = range(first_pid, first_pid + count)
        frames = ({"function": f"f{number}"} for number in range(count))
        findings = (
            leak(count=1, bytes=1, site=frame, stack=[frame], pids=[pid])
            for frame, pid in zip(frames, pids)
        )
        processes = (json.dumps({"pid": pid, "began_ns": 1, "used_cuda": True}) for pid in pids)
        (cmt.folder / name).write_text(report(",".join(findings), ",".join(processes)))
    assert cmt.cli("check", "a", "--baseline", "known", "--update-baseline").status == 0
    findings = as_json(cmt, "report", "a", "b", "--baseline", "known")["findings"]
    assert len(findings) == count
    assert {(found["bytes"], found["excuse"], len(found["pids"])) for found in findings} == {
        (2, "baseline", 2)
    }
