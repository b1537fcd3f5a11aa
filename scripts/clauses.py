"""Usage: clauses.py instrument FILE... | clauses.py drop BUILD_FOLDER

The two steps of scripts/check-clauses. The first rewrites C files in place so that any one clause
can be switched off at run time, and lists the clauses. The second reads that list, and runs the
growth tests without each of them in turn."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TOKEN = re.compile(
    r"""(?P<skip>/\*.*?\*/|^\#(?:\\\n|[^\n])*)"""
    r"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|&&|\|\||\?:|[-+*/|&<>=!]=|\S""",
    re.DOTALL | re.MULTILINE,
)
BINDS_LOOSER_THAN_OR = {*";,?:=", "?:", "+=", "-=", "*=", "/=", "|=", "&=", "return"}
OPENERS, CLOSERS = {*"([{"}, {*")]}"}

SWITCH = """\
#include <stdlib.h>
#ifndef CLAUSE
static int dropped_clause;
__attribute__((constructor)) static void read_clause(void) {
    dropped_clause = atoi(getenv("DROPPED_CLAUSE") ?: "0");
}
#define CLAUSE(number, value, ...) (dropped_clause == number ? value : !!(__VA_ARGS__))
#endif
"""


class Clause(NamedTuple):
    first: int  # token
    last: int
    value: bool  # that it has when it is dropped


def operand_end(tokens: list[str], operator: int, step: int, stops: set[str]) -> int:
    """The farthest token of the operand on one side of an operator."""
    inward, outward = (OPENERS, CLOSERS) if step > 0 else (CLOSERS, OPENERS)
    place, depth = operator + step, 0
    while depth or tokens[place] not in stops | outward:
        depth += (tokens[place] in inward) - (tokens[place] in outward)
        place += step
    return place - step


def clauses_in(tokens: list[str]) -> Iterator[Clause]:
    for place, token in enumerate(tokens):
        if token in ("&&", "||"):
            stops = BINDS_LOOSER_THAN_OR | {"||", token}
            yield Clause(operand_end(tokens, place, -1, stops), place - 1, token == "&&")
            yield Clause(place + 1, operand_end(tokens, place, 1, stops), token == "&&")
        elif token == "if":
            yield Clause(place + 2, operand_end(tokens, place + 1, 1, set()), False)
        elif token == "?":
            first = operand_end(tokens, place, -1, BINDS_LOOSER_THAN_OR)
            yield from (Clause(first, place - 1, value) for value in (False, True))


def instrument(path: Path, number: int) -> int:
    """Numbers the file's clauses after `number`, and gives the last."""
    text = path.read_text()
    found = [match for match in TOKEN.finditer(text) if not match["skip"]]
    before, after = [""] * (len(text) + 1), [""] * (len(text) + 1)
    for clause in sorted({*clauses_in([match[0] for match in found])}, key=lambda c: (c[0], -c[1])):
        number += 1
        start, end = found[clause.first].start(), found[clause.last].end()
        before[start] += f"CLAUSE({number}, {int(clause.value)}, "
        after[end] += ")"
        line, words = text.count("\n", 0, start) + 1, " ".join(text[start:end].split())
        print(f"{path}:{line}: always {str(clause.value).lower()}: {words}")
    pieces = zip(after, before, [*text, ""], strict=True)
    path.write_text(SWITCH + "".join(map("".join, pieces)))
    return number


def passes(test: Path, dropped: int, seconds: float) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "DROPPED_CLAUSE": str(dropped), "CMOCKA_TEST_ABORT": "1"}
        command = ["timeout", "--signal=KILL", str(seconds), str(test)]
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    return result.returncode == 0


def seconds_of(test: Path) -> float:
    start = time.monotonic()
    if not passes(test, 0, 600):
        sys.exit(f"{test} fails with no clause dropped")
    return time.monotonic() - start


def drop_each(build: Path, clauses: list[str]) -> int:
    tests = sorted((seconds_of(test), test) for test in build.glob("tests/unit/unit_growth_*"))

    def is_idle(number: int) -> bool:
        return all(passes(test, number, 10 + 20 * seconds) for seconds, test in tests)

    idle = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(is_idle, range(1, len(clauses) + 1))
        for clause, result in zip(clauses, results, strict=True):
            if result:
                idle += 1
                print(clause, flush=True)
    print(f"{len(clauses) - idle} of {len(clauses)} clauses have a test that fails without them")
    return idle


def main() -> None:
    step, *paths = sys.argv[1:]
    if step == "drop":
        sys.exit(drop_each(Path(paths[0]), sys.stdin.read().splitlines()) > 0)
    number = 0
    for path in paths:
        number = instrument(Path(path), number)


if __name__ == "__main__":
    main()
