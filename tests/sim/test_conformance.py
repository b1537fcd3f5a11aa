"""The simulator and a real GPU both give the answers in expected/."""

from pathlib import Path

import pytest

EXPECTED = sorted(Path(__file__).with_name("expected").glob("*.txt"))


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda path: path.stem)
def test_topic(cmt, variant, expected):
    program = cmt.program("conformance", variant)
    result = cmt.untraced(program, expected.stem, env={"CUDASIM_FAULT_KERNEL": "astray"})
    assert result.stdout == expected.read_text()
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda path: path.stem)
def test_tracing_changes_no_answer(cmt, expected):
    program = cmt.program("conformance")
    env = {"CUDASIM_FAULT_KERNEL": "astray"}
    result = cmt.run(program, expected.stem, options=["--copies"], env=env)
    assert (result.status, result.stdout) == (0, expected.read_text())


def test_every_topic_has_its_answers(cmt):
    topics = cmt.untraced(cmt.program("conformance")).stdout.split()
    assert sorted(topics) == [path.stem for path in EXPECTED]
