"""Compares the holders in a report with the comments of the program that was traced."""

import os
import re
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
STRESS_RUNS = int(os.environ.get("CMT_STRESS_RUNS", "1"))


def marked(program):
    """For each comment, its key, its path, and the line that keeps the memory or None."""
    lines = enumerate(Path(program).read_text().splitlines(), 1)
    found = ((number, re.search(r"# (keeps|unnamed) (\w+) (\S+)$", line)) for number, line in lines)
    return {
        mark[2]: (mark[3], number if mark[1] == "keeps" else None) for number, mark in found if mark
    }


def path_and_line(holder):
    return holder["path"], holder["site"] and holder["site"]["line"]


def all_holders(findings):
    """Largest first."""
    holders = (holder for finding in findings for holder in finding.get("held_by", ()))
    return sorted(holders, key=lambda holder: -holder["bytes"])
