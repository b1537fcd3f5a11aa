"""Runs each test, and runs again those that leave memory, to tell a leak from a first use."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from typing import Any

import pytest

from cumemtrace import _tracer
from cumemtrace._command import CommandError
from cumemtrace._pytest_runs import FirstRun, run_again
from cumemtrace._sizes import format_size, parse_size
from cumemtrace._snapshot import Moment, holder_of
from cumemtrace._usage import Entry, Usage


@dataclass(frozen=True)
class Limits:
    max_leak: int
    repeats: int = 2
    skip: bool = False


@dataclass(frozen=True)
class Verdict:
    kind: str  # clean, leak, error, or a key of _pytest_summary.HEADINGS
    detail: str = ""


def _limits(item: pytest.Item, defaults: Limits) -> Limits:
    marker = item.get_closest_marker("cumemtrace")
    if not marker:
        return defaults
    settings: dict[str, Any] = {**dict(zip(["max_leak"], marker.args)), **marker.kwargs}
    if len(marker.args) > 1 or settings.keys() - {"max_leak", "repeats", "skip"}:
        raise ValueError("it takes only max_leak, repeats and skip")
    settings["max_leak"] = parse_size(settings.get("max_leak", defaults.max_leak))
    limits = replace(defaults, **settings)
    if not isinstance(limits.repeats, int) or limits.repeats < 1:
        raise ValueError(f"repeats must be a whole number from 1, not {limits.repeats!r}")
    return limits


def _live() -> tuple[int, ...]:
    now = _tracer.totals()
    return now.blocks, now.bytes, now.pool_blocks, now.pool_bytes, now.handles


def _is_answerable(finding: Any, block: Any) -> bool:
    """Leaves out what is kept on purpose or in a bounded container, and libraries' handles."""
    if finding.get("kept") or holder_of(finding, block).get("bound"):
        return False
    return not (finding.get("third_party") and block["size"] == 0)


def _state() -> Usage:
    return Usage("live", Moment(_is_answerable))


def _steady_rises(states: list[Usage]) -> list[Entry]:
    """The last run's change at the sites that rose in every run."""
    rises = [
        {entry.key: entry for entry in after - before if entry.count > 0 or entry.bytes > 0}
        for before, after in zip(states, states[1:])
    ]
    return [entry for key, entry in rises[-1].items() if all(key in rise for rise in rises)]


def _repeat(item: pytest.Item, limits: Limits) -> Verdict:
    states = [_state()]
    for _ in range(limits.repeats):
        before = _live()
        if not run_again(item):
            return Verdict("unjudged", "it left memory, and did not pass when it was run again")
        _tracer.collect_garbage()
        if _live() == before:
            return Verdict("first-use")
        states.append(_state())
    try:
        leak = Usage("leaked in each run", _steady_rises(states))
    except CommandError as error:
        return Verdict("error", str(error))
    if not leak:
        return Verdict("first-use")
    if limits.max_leak and leak.bytes <= limits.max_leak and not leak.handles:
        return Verdict("tolerated", str(leak))
    limit = f"\nThe limit is {format_size(limits.max_leak)}." if limits.max_leak else ""
    return Verdict("leak", f"{leak}{limit}")


def _judge(item: pytest.Item, limits: Limits, before: tuple[int, ...]) -> Verdict:
    if limits.skip or _live() == before:
        return Verdict("clean")
    _tracer.collect_garbage()
    after = _live()
    # A fall counts too: what the test freed of earlier tests' memory may hide what it leaked.
    verdict = Verdict("clean") if after == before else _repeat(item, limits)
    if verdict.kind == "first-use" and all(map(operator.le, after, before)):
        return Verdict("clean")
    return verdict


class LeakCheck:
    def __init__(self, max_leak: int) -> None:
        self._defaults = Limits(max_leak)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            try:
                _limits(item, self._defaults)
            except ValueError as error:
                raise pytest.UsageError(f"{item.nodeid}: marker cumemtrace: {error}") from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        limits = _limits(item, self._defaults)
        allocations, before = _tracer.totals().allocations, _live()
        run = FirstRun(item, self)
        verdict = _judge(item, limits, before) if run.passed else Verdict("clean")
        if verdict.kind in ("leak", "error"):
            run.fail(f"cumemtrace: {verdict.detail}")
        used_cuda = _tracer.totals().allocations > allocations
        run.finish(nextitem, [verdict.kind, verdict.detail, used_cuda])
        return True
