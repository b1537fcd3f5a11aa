"""What users stored with a released format still opens whole. The files in the numbered folders are
never made again: a new version of a format gets a new folder."""

import json
from pathlib import Path

import pytest

FIRST = Path(__file__).parent / "1"
BUSY = [
    ("double-free", "device", 1, 10),
    ("leak", "device", 1, 1000),
    ("leak", "pool-block", 2, 128),
    ("out-of-memory", "device", 1, 1 << 50),
]


def opened(cmt, name):
    result = cmt.cli("report", "--format", "json", FIRST / name)
    assert result.status == 0, result.stderr
    report = json.loads(result.stdout)
    assert not [notice for notice in report["notices"] if notice["blocking"]]
    return report


def outline(report):
    return sorted((f["kind"], f["resource"], f["count"], f["bytes"]) for f in report["findings"])


@pytest.mark.parametrize("name", ["as_written.cmt", "report.json"])
def test_findings_histories_and_the_balance_sheet(cmt, name):
    report = opened(cmt, name)
    assert outline(report) == BUSY
    history = report["findings"][0]["history"]
    assert [entry["event"] for entry in history] == ["alloc", "free", "free"]
    (process,) = report["processes"]
    assert (process["ended"], process["peak_bytes"]) == ("exit", 5126)
    assert process["devices"][0]["balance"]["charged"] == 522 << 20


def test_marks_and_growth(cmt):
    (leak,) = opened(cmt, "marks.cmt")["findings"]
    assert (leak["count"], leak["bytes"]) == (36, 12 * 33280)
    assert (leak["per_iteration"]["count"], leak["per_iteration"]["bytes"]) == (3, 33280)


def test_copies(cmt):
    report = opened(cmt, "copies.cmt")
    assert "ping-pong" in [finding["kind"] for finding in report["findings"]]
    directions = {copy["direction"] for copy in report["processes"][0]["copies"]}
    assert directions >= {"host-to-device", "device-to-host"}


def test_no_field_of_a_saved_report_is_lost(cmt):
    def assert_within(old, new):
        if isinstance(old, dict):
            for key, value in old.items():
                assert_within(value, new[key])
        elif isinstance(old, list):
            assert len(old) == len(new)
            for pair in zip(old, new):
                assert_within(*pair)
        else:
            assert old == new

    assert_within(json.loads((FIRST / "report.json").read_text()), opened(cmt, "report.json"))


@pytest.mark.parametrize("option", ["baseline", "suppressions"])
def test_accepted_findings_stay_accepted(cmt, option):
    assert cmt.cli("check", FIRST / "report.json").status == 23
    result = cmt.cli("check", f"--{option}", FIRST / option, FIRST / "report.json")
    assert result.status == 0, result.stderr
