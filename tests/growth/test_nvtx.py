"""--mark-nvtx, with each way to make a range."""

import pytest


@pytest.mark.parametrize("kind", ["push", "wide", "threads", "domain", "registered"])
def test_the_end_of_a_matching_range_is_a_mark(cmt, kind):
    result = cmt.check(cmt.program("nvtx_ranges"), kind, options=["--mark-nvtx", "^trial"])
    assert result.status == 23
    leak = result.finding("leak")
    assert (leak["growth"]["unit"], leak["per_iteration"]["bytes"]) == ("trial", 1000)
    (series,) = result.report["processes"][0]["series"]
    assert [row["live_bytes"] for row in series["rows"]] == list(range(1000, 11000, 1000))


def test_ranges_are_no_marks_unless_asked_for(cmt):
    result = cmt.check(cmt.program("nvtx_ranges"), "push")
    assert not result.report["processes"][0].get("series")


def test_another_tool_is_left_alone(cmt):
    result = cmt.check(
        cmt.program("nvtx_ranges"),
        "push",
        options=["--mark-nvtx", "trial"],
        env={"NVTX_INJECTION64_PATH": cmt.folder / "libprofiler.so"},
    )
    assert not result.report["processes"][0].get("series")
    assert "NVTX_INJECTION64_PATH" in result.stderr
