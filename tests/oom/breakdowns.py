"""Reading the breakdowns in a report."""

from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
MIB = 1 << 20


def line_of(program, marker):
    """The number of the line that ends in this comment."""
    lines = (PROGRAMS / program).read_text().splitlines()
    [number] = [
        i + 1 for i, line in enumerate(lines) if line.endswith((f"// {marker}", f"# {marker}"))
    ]
    return number


def kinds(memory):
    """The bytes of each kind, once it is sure that every part adds up."""
    assert sum(part["bytes"] for part in memory["parts"]) == memory["bytes"]
    sums = {}
    for part in memory["parts"]:
        assert not part["rows"] or sum(row["bytes"] for row in part["rows"]) == part["bytes"]
        sums[part["kind"]] = sums.get(part["kind"], 0) + part["bytes"]
    return sums


def rows(memory, kind):
    return [row for part in memory["parts"] if part["kind"] == kind for row in part["rows"]]


def by_function(memory):
    return {row["site"]["function"]: row["bytes"] for row in rows(memory, "blocks")}
