"""The text report, as a person and a CI runner's log see it."""

import re

import pytest

from reports import examples


def in_order(text, *parts):
    at = 0
    for part in parts:
        at = text.find(part, at)
        assert at >= 0, f"missing or out of order: {part!r}\n{text}"


def test_leak_says_what_how_fast_and_where(printed):
    lines = printed(examples.leaky()).splitlines()
    assert lines[:9] == [
        "leak: 6 MiB of device memory in 312 blocks on GPU 0, never freed (6240000 bytes)",
        "  in ranks 0, 1; rank 0 stands out with 5.7 MiB, against a median of 234.4 KiB",
        "  grows 58.6 KiB (3 blocks) each epoch  ▁▃▅█  (60000 bytes)",
        "    that is 2 KiB each batch, 2.1 MiB per hour",
        "  GPU 0 is full in about 37 more epochs (12 min)",
        "  cudaMalloc at net.cu:41 in Net::forward",
        "      41 | cudaMalloc(&out, batch * width * sizeof(float));",
        "    train  train.cu:27",
        "    ... 1 library frame",
    ]
    assert lines[-1].startswith(
        "cumemtrace: FAILED: 1 leak (6 MiB), growth (4 MiB, +1 MiB each epoch)."
    )
    assert "simulated, 12 kernels skipped" in lines[-1]


def test_every_part_is_shown_in_its_place(printed):
    in_order(
        printed(examples.everything()),
        "changed from dump 1 to dump 2:\n  +3.8 MiB  +200 blocks",
        "unfreed blocks older than 1 s",
        "double-free: 4 KiB of pinned memory, freed again at my loader.cpp:88 in Batch::~Batch",
        "allocated    my loader.cpp:70 in Batch::Batch, from main.cu:12",
        "hint: one destructor freed it twice",
        "after the device was reset",
        "growth: 4 MiB piled up, 1 MiB each epoch",
        "made at ",
        "losses.append",
        "does not fail: it may be set-up",
        "fragmentation: the pool had 20 MiB reserved and 4 MiB in use",
        "0xffff7f0000200000",
        "pool torch of rank 0 on GPU 0: 4 MiB in use",
        "the driver charges 640 MiB",
        "host-to-device  50 calls",
        "node2",
        "over its limit",
        "matched nothing:\n  leaks.supp:2  leak:old_code",
        "fixed since the baseline",
        "note: libvendor.so has no debug information",
    )


def test_what_is_live_is_a_table(printed):
    report = examples.large(stacks=30)
    for finding in report["findings"]:
        finding.update(kind="live", failing=False)
    text = printed(report)
    assert text.startswith("live: 116.3 KiB in 30 blocks\n  7.5 KiB  1 block  cudaMalloc at layer0")
    assert "and 10 more stacks" in text


def test_peak_is_explained_where_the_findings_do_not(printed):
    report = examples.unfiltered()
    assert "at the peak" not in printed(report)
    report["processes"][0]["live_bytes"] = 0
    in_order(printed(report), "live at the peak of rank 0, 25.8 MiB", "5.7 MiB  301 blocks")


def test_clean_report_is_short_but_lists_segments(printed):
    text = printed(examples.clean())
    assert len(text.splitlines()) == 4
    in_order(
        text,
        "retained: 16 MiB",
        "1 segment  torch",
        "clean: no leak or bad free in 382 allocations",
    )
    assert "No growth in 3 epochs" in text
    assert "why: a segment of a pool" in printed(examples.clean(), "--verbose")


def test_diff_ends_on_the_net_change(cmt):
    for epochs in "3", "5":
        cmt.run(cmt.program("trainer"), epochs, options=["-o", f"{epochs}.json"])
    text = cmt.cli("diff", "3.json", "5.json").stdout
    assert text.splitlines()[-1].startswith("cumemtrace: +65 KiB, +6 blocks from ")
    assert "leak:" not in text
    assert "leak:" in cmt.cli("diff", "--verbose", "3.json", "5.json").stdout


def test_last_line_says_what_could_not_be_judged(printed):
    report = examples.incomplete()
    report["growth"].update(judged=False, why_not="only 2 marks")
    text = printed(report)
    assert "clean" not in text
    in_order(text.splitlines()[-1], "incomplete: pid 4711 was killed", "not judged: only 2 marks")


def test_selection_claims_nothing_about_the_rest(printed):
    last = printed(examples.clean() | {"selection": "older than 1 h"}).splitlines()[-1]
    assert "nothing fails among the blocks older than 1 h" in last
    assert "No growth" not in last


def test_library_frames_are_shown_only_on_request(printed):
    assert "libc.so.6" not in printed(examples.unfiltered())
    assert "libc.so.6+0x2724a" in printed(examples.unfiltered(), "--verbose")


def test_long_reports_are_bounded_and_say_so(printed):
    report = examples.large(stacks=300)
    rows = report["processes"][0]["series"][0]["rows"]
    rows[:] = [{**rows[0], "label": f"epoch#{number}"} for number in range(1, 1001)]
    text = printed(report)
    assert len(text.splitlines()) < 400
    in_order(text, "and 260 more findings", "epoch#1 ", "...", "epoch#1000", "300 leaks")


def test_colour_adds_nothing_but_colour(printed):
    coloured = printed(examples.tricky(), "--color", "always")
    assert "\x1b[1;31mleak:" in coloured
    assert re.sub(r"\x1b\[[0-9;]+m", "", coloured) == printed(examples.tricky())


@pytest.mark.parametrize("options", [[], ["--verbose"], ["--format", "folded"]])
def test_users_text_cannot_command_a_terminal_or_a_runner(printed, options):
    text = printed(examples.tricky(), *options)
    assert r"title\x07\u009b\u202e" in text
    assert r"\xff" in text
    assert text.replace("\n", "").isprintable()
    assert not re.search(r"^\s*::|##\[", text, re.MULTILINE)


def only(kind, **changes):
    """A report whose one finding is the first of this kind."""
    finding = next(found for found in examples.everything()["findings"] if found["kind"] == kind)
    return examples.clean() | {"findings": [finding | {"shares": finding["shares"][:1]} | changes]}


def test_marks_and_balance_sheet_are_shown_only_where_they_explain(printed):
    assert "epoch#5  25.7 MiB   +1.4 MiB  25.8 MiB     4 MiB  +1 MiB" in printed(only("leak"))
    assert "after each epoch" not in printed(only("leak", resource="pinned"))
    assert "after each epoch" not in printed(only("double-free", resource="device"))
    assert "after each epoch" not in printed(only("leak") | {"selection": "older than 1 h"})
    report = only("leak")
    assert "balance sheet" not in printed(report)
    assert "balance sheet" in printed(report, "--verbose")
    assert "balance sheet" in printed(only("out-of-memory"))
    report["processes"][0]["devices"][0]["balance"].update(whole_device=False, remainder=2**29)
    assert "balance sheet" in printed(report)


def test_segments_have_a_row_for_each_pool(printed):
    report = only("retained")
    (segment,) = report["findings"]
    report["findings"] += [segment | {"bytes": 0, "count": 2}, segment | {"pool": "arena"}]
    in_order(printed(report), "16 MiB  3 segments  torch  2 stacks", "1 segment   arena  search.py")


def test_retained_addresses_are_no_block_of_no_size(printed):
    report = only("retained", resource="address-range", is_segment=False)
    assert "retained: 1 handle," in printed(report)


def test_free_with_no_line_of_the_users_is_not_said_to_be_at_the_allocation(printed):
    report = only("double-free")
    (finding,) = report["findings"]
    finding["site"] = finding["history"][0]["site"]
    text = printed(report)
    assert "memory allocated at my loader.cpp:70 in Batch::Batch, freed again" in text
    assert "cudaFreeHost at" not in text


def test_only_what_a_policy_excused_is_called_accepted(printed):
    assert "1 finding noted" in printed(only("leak", failing=False))
    assert "1 finding accepted" in printed(only("leak", failing=False, excuse="suppressed"))


def test_recursion_is_folded_so_that_its_caller_shows(printed):
    text = printed(only("leak", stack=[3, *[1] * 40, 2]))
    in_order(text, "train.cu:27\n    ... and 39 more times\n", "main.cu:12")


def test_growth_that_may_be_set_up_has_no_forecast(printed):
    report = only("leak")
    report["findings"][0]["kind"] = "growth"
    assert "is full in" in printed(report)
    report["findings"][0]["growth"]["conclusive"] = False
    assert "is full in" not in printed(report)
