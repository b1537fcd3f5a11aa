"""The verdict on PyTorch scripts that have no marks, in the scripts' own loops."""

import json
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "programs/torch_cases.py"
COROUTINES = CASES.with_name("torch_coroutines.py")
NAMES = [
    "search",
    "two_bugs",
    "runs_out",
    "too_deep",
    "gathers",
    "drops_busy_blocks",
    "longer_inputs",
    "window",
    "streams",
    "long_episode",
    "keeps_values",
    "validates_first",
    "heads_in_turn",
]


def loop_of(name):
    lines = CASES.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"the loop of {name}"))
    return f"for each pass of the loop at torch_cases.py:{number}"


def test_each_case_has_its_verdict(cmt, frameworks):
    # With as much memory as an H100, the pool takes enough segments to pass for a loop's passes.
    options = [] if cmt.gpu else ["--sim-memory", "80G"]
    result = cmt.run(frameworks, CASES, *NAMES, options=options)
    assert result.status == 0, result.stderr
    texts, reports = {}, {}
    for name, pid in map(str.split, result.stdout.splitlines()):
        (recording,) = (path for path in cmt.recordings() if f".{pid}." in path.name)
        texts[name] = cmt.cli("report", recording).stdout
        reports[name] = json.loads(cmt.cli("report", "--format", "json", recording).stdout)

    def growing(name):
        return [found for found in reports[name]["findings"] if found["kind"] == "growth"]

    failed = [name for name in NAMES if reports[name]["verdict"] == "failed"]
    assert failed == ["search", "two_bugs", "runs_out", "keeps_values", "validates_first"], texts

    # The weights, their gradients and the momentum, with the last bias rounded up to 512 bytes.
    (cause,) = reports["search"]["growth"]["groups"]
    assert cause["bytes"] == 3 * (64 * 256 * 4 + 256 * 4 + 256 * 8 * 4 + 512)
    assert loop_of("search") in texts["search"].splitlines()[0]
    assert "freed in the end" not in texts["search"]

    first, second = (part for part in texts["two_bugs"].split("\n\n") if part.startswith("growth:"))
    assert loop_of("two_bugs") in first
    assert "held by   total" in first
    assert "kept.append(torch.ones" in second

    lines = texts["runs_out"].splitlines()
    assert f"8.1 MiB {loop_of('runs_out')}" in texts["runs_out"], texts["runs_out"]
    assert len(growing("runs_out")) > 1
    assert sum(line.startswith("growth:") for line in lines) == 1
    assert len(lines) <= 20
    assert "reserved: a pool holds" in texts["runs_out"]

    outcomes = {name: {found["growth"]["outcome"] for found in growing(name)} for name in NAMES}
    assert outcomes["gathers"] == {"dropped"}
    events = [f for f in reports["drops_busy_blocks"]["findings"] if f.get("resource") == "event"]
    assert {found["kind"] for found in events} == {"retained"}
    assert outcomes["longer_inputs"] == {"still-rising"}
    assert "held by one optimizer" in texts["heads_in_turn"]
    assert "never used" not in texts["long_episode"]
    assert outcomes["window"] == {"bounded"}
    assert growing("window")[0]["growth"]["iterations"] == 300
    assert "a deque with maxlen=1000" in texts["window"].splitlines()[-1]

    assert not [found for found in growing("streams") if found["resource"] == "pool-block"]
    workspaces = [f for f in reports["streams"]["findings"] if "workspace" in f.get("reason", "")]
    assert sum(found["count"] for found in workspaces) >= 25
    assert all(found["kept"] for found in workspaces)


def test_a_loop_with_no_source_is_judged(cmt, frameworks):
    script = "import cupy\nkept = []\nfor _ in range(100):\n    kept.append(cupy.ones(1024))"
    found = cmt.check(frameworks, "-c", script).finding("growth")
    assert (found["failing"], found["per_iteration"]["bytes"]) == (True, 8192)


@pytest.mark.simulator
def test_a_buffer_grows_although_the_pool_had_to_give_back_its_cache(cmt, frameworks):
    script = (
        "import torch\nseen = row = torch.ones(1 << 18, device='cuda')\n"
        "for _ in range(200):\n    seen = torch.cat([seen, row * 2])"
    )
    (cmt.folder / "buffer.py").write_text(script)
    result = cmt.check(frameworks, "buffer.py", options=["--sim-memory", "1G"])
    assert "had to give back its cache" in result.stderr
    found = result.finding("growth")
    assert (found["failing"], found["per_iteration"]["bytes"]) == (
        True,
        pytest.approx(1 << 20, rel=0.02),
    )


def test_requests_that_overlap_are_counted_one_by_one(cmt, frameworks):
    found = cmt.check(frameworks, COROUTINES, "keeps_answers").finding("growth")
    assert (found["failing"], found["per_iteration"]["bytes"]) == (True, 64 * 8 * 4)
    assert (found["growth"]["unit"], found["growth"]["iterations"]) == ("call of answer()", 200)


def test_results_that_are_copied_to_the_host_do_not_fail(cmt, frameworks):
    result = cmt.check(frameworks, COROUTINES, "reads_answers_back")
    assert result.status == 0, result.stderr
    doubts = [found["growth"]["doubt"] for found in result.findings("growth")]
    assert any(doubt.startswith("the program goes through all of it") for doubt in doubts)
