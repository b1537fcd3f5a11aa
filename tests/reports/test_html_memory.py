"""The pictures of a peak and of a failure, in a real browser."""

import pytest
from playwright.sync_api import expect

from reports import examples

MIB = 1 << 20


def page_of(cmt, visit, *command):
    cmt.run(*command, options=["-o", "run.html"])
    return visit(cmt.folder / "run.html")


def boxes_in(path):
    return path.get_attribute("d").count("M")


def test_peak_by_kind_and_module(render, visit):
    def part(kind, *modules):
        rows = [
            {"count": 2, "bytes": size * MIB, "module": name, "shape": "8x64", "dtype": "float16"}
            for name, size in modules
        ]
        return {"kind": kind, "count": 2, "bytes": sum(row["bytes"] for row in rows), "rows": rows}

    parts = [
        part("activations", ("net.layers[*].mlp", 40), ("<b>head</b>", 20)),
        part("parameters", ("net.embed", 30)),
        {"kind": "cache", "pool": "PyTorch", "count": 1, "bytes": 10 * MIB, "rows": []},
    ]
    report = examples.clean()
    peak = {"time_ns": 1, "bytes": 100 * MIB, "parts": parts, "pools": []}
    report["processes"][0]["devices"][0]["peak"] = peak
    page = visit(render(report, "out.html"))
    kinds = page.locator("#peak .bands button")
    expect(kinds).to_have_text(
        ["saved activations: 60 MiB", "parameters: 30 MiB", "PyTorch's cache: 10 MiB"]
    )
    modules = page.locator("#peak .bands span")
    expect(modules).to_have_text(["mlp", "<b>head</b>", "embed"])
    whole = page.locator("#peak .bands").bounding_box()["width"]
    shares = [box.bounding_box()["width"] / whole for box in [*kinds.all(), *modules.all()]]
    assert shares == pytest.approx([0.6, 0.3, 0.1, 0.4, 0.2, 0.3], abs=0.005)
    expect(page.locator("#peak .modules tbody tr").first).to_contain_text(
        "net.layers[*].mlp8x64 float16"
    )
    kinds.nth(1).click()
    expect(page.locator("#peak .modules tbody tr")).to_have_text(["net.embed8x64 float16230 MiB"])


@pytest.mark.simulator
def test_failure_leads_the_page_and_its_map_marks_the_pinning_blocks(cmt, visit):
    page = page_of(cmt, visit, cmt.program("oom_causes"), "fragmentation")
    expect(page.locator("#worst h2")).to_contain_text("fragmentation: arena had 756 MiB free")
    assert boxes_in(page.locator("#failure .free")) == boxes_in(page.locator("#failure .pin")) == 6
    expect(page.locator("#failure .pool tbody tr")).to_contain_text(["756 MiB612 MiB1 causes.c"])
    page.locator("#failure .segments").hover(position={"x": 30, "y": 8})
    expect(page.locator("#failure .status")).to_contain_text(
        "2 MiB of 128 MiB in use, pinned by causes.c"
    )
    expect(page.locator("#failure")).to_contain_text("Context520 MiB")


def test_map_of_ten_thousand_segments(cmt, visit):
    page = page_of(cmt, visit, cmt.program("oom_peaks"), "scatter", "10000")
    counts = [
        boxes_in(page.locator(f"#peak .segments .{name}")) for name in ("free", "used", "pin")
    ]
    assert counts == [10000, 2500, 5000]
    assert page.locator("#peak *").count() < 200
    assert (cmt.folder / "run.html").stat().st_size < 300_000
    page.locator("#peak .segments").hover(position={"x": 600, "y": 200})
    expect(page.locator("#peak .status")).to_contain_text("of 64 KiB in use")


def test_retained_findings_are_folded_away(render, visit):
    page = visit(render(examples.everything(), "out.html"))
    retained = page.locator("#findings .badge", has_text="retained")
    expect(page.locator("#findings .badge").first).to_be_visible()
    expect(retained.first).to_be_hidden()
    page.get_by_text("kept by design").click()
    expect(retained.first).to_be_visible()


def test_ranks_and_the_one_that_peaks_highest(cmt, visit):
    ranks = 'for rank in 0 1 2; do RANK=$rank "$0" train 3; done'
    page = page_of(cmt, visit, "sh", "-c", ranks, cmt.program("oom_peaks"))
    expect(page.locator("#ranks")).to_contain_text("rank 1 peaks highest, at 94 MiB")
    expect(page.locator("#ranks tbody").last).to_contain_text("in make_checkpointnone")
    expect(page.locator("#peak h2")).to_have_text("At the peak of rank 1 on GPU 0: 94 MiB")


def test_change_of_peak(cmt, visit):
    for batch in "3", "8":
        cmt.run(cmt.program("oom_peaks"), "train", batch, options=["-o", f"{batch}.json"])
    cmt.cli("diff", "-o", "diff.html", "3.json", "8.json")
    card = visit(cmt.folder / "diff.html").locator("#peak-change")
    expect(card.locator("h2")).to_have_text("The peak went from 70 MiB to 120 MiB")
    expect(card.locator("tbody").last).to_contain_text("in make_scores")
