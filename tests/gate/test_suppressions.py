"""Suppressions on real reports. Their syntax is tested in unit/analysis."""

import pytest

from cli.helpers import actor, failing, record


def check(cmt, rules, *acts):
    (cmt.folder / "rules.supp").write_text(rules)
    return cmt.check(actor(cmt), *acts, options=["--suppressions", "rules.supp"])


@pytest.mark.parametrize(
    ("rules", "left"),
    [
        ("leak:make_cache", {"load_batch", "free_twice"}),
        ("leak:actor.c", {"free_twice"}),
        ("leak:make_cache(long)\nleak:load(long)", {"load_batch", "free_twice"}),
        ("leak:^actor$\ndouble-free:^free_*e$", set()),
        ("*:cudaMalloc", {"free_twice"}),
    ],
)
def test_matches_functions_files_modules_and_calls(cmt, rules, left):
    result = check(cmt, rules, "cache", "batch", "twice")
    assert failing(result.report).keys() == left
    assert result.status == (23 if left else 0)


def test_the_report_says_how_each_rule_was_used(cmt):
    rules = "leak:make_cache max=1K\nleak:load_batch count=1\nleak:long_gone\n"
    result = check(cmt, rules, "cache", "batch", "batch")
    assert failing(result.report) == {"load_batch": 512}
    uses = [(use["findings"], use["exceeded"]) for use in result.report["suppressions"]]
    assert uses == [(1, False), (1, True), (0, False)]
    for name in "leak:make_cache", "leak:load_batch", "leak:long_gone":
        assert name in result.stderr


def test_a_bad_line_stops_the_gate(cmt):
    result = check(cmt, "# fine\nleek:make_cache\n", "cache")
    assert result.status == 125
    assert "rules.supp:2: 'leek' is not a kind of finding; did you mean leak?" in result.stderr


def test_generated_rules_accept_these_findings_and_no_others(cmt):
    rules = cmt.cli("report", record(cmt, "cache", "twice"), "--gen-suppressions").stdout
    assert rules == "double-free:^free_twice$\nleak:^make_cache$\n"
    assert failing(check(cmt, rules, "cache", "twice", "batch").report) == {"load_batch": 256}
    assert rules in cmt.check(actor(cmt), "cache", "twice", options=["--gen-suppressions"]).stderr
