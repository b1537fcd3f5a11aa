"""Suppressions on real reports. Their syntax is tested in unit/analysis."""

import pytest

from cli.helpers import actor, as_json, failing, record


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
    rules = cmt.cli("report", record(cmt, "cache=100", "twice"), "--gen-suppressions").stdout
    assert rules == "double-free:^free_twice$ max=256 count=1\nleak:^make_cache$ max=100 count=1\n"
    assert failing(check(cmt, rules, "cache=100", "twice", "batch").report) == {"load_batch": 256}
    assert failing(check(cmt, rules, "cache=101").report) == {"make_cache": 101}
    result = cmt.check(actor(cmt), "cache=100", "twice", options=["--gen-suppressions"])
    assert rules in result.stderr


NESTED = """
    #include <cuda_runtime_api.h>
    void *kept;
    void inner(int size) { cudaMalloc(&kept, size); }
    void outer(void) { cudaMalloc(&kept, 900); inner(20); }
    int main(void) { outer(); inner(3); }
"""


def test_generated_limits_cover_all_that_each_rule_matches(cmt):
    cmt.run(cmt.compile(NESTED), options=["--dir", "traces"])
    rules = cmt.cli("report", "traces", "--gen-suppressions").stdout
    assert rules == "leak:^outer$ max=920 count=2\nleak:^inner$ max=3 count=1\n"
    (cmt.folder / "rules.supp").write_text(rules)
    assert cmt.cli("check", "traces", "--suppressions", "rules.supp").status == 0


PROJECT = """
    #include "../vendor/old/cache.h"
    void load(void) { cudaMalloc(&kept, 1); }
    int main(void) { load(); cache(); }
"""


@pytest.mark.parametrize(("marker", "cwd"), [(".git", "."), (None, "stress"), (None, "stress/out")])
def test_a_pattern_does_not_match_the_folder_of_the_checkout(cmt, marker, cwd):
    root = cmt.folder / "stress"
    for folder in filter(None, ["src", "out", "vendor/old", marker]):
        (root / folder).mkdir(parents=True)
    (root / "vendor/old/cache.h").write_text(
        "#include <cuda_runtime_api.h>\nvoid *kept;\nvoid cache(void) { cudaMalloc(&kept, 2); }\n"
    )
    cmt.run(cmt.compile(PROJECT, "stress/src/app.c"), options=["--dir", "traces"])

    def left_by(pattern):
        (cmt.folder / "rules.supp").write_text(f"leak:{pattern}\n")
        options = [cmt.folder / "traces", "--suppressions", cmt.folder / "rules.supp"]
        return set(failing(as_json(cmt, "report", *options, cwd=cmt.folder / cwd)))

    for pattern in "stress", "stress/", "stress*.c", cmt.folder.name:
        assert left_by(pattern) == {"load", "cache"}, pattern
    for pattern in "vendor", "vendor/old/", "^vendor/", root / "vendor", "old/cache.h:3":
        assert left_by(pattern) == {"load"}, pattern
    assert left_by("src/app.c") == set()
