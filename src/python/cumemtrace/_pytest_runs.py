"""Runs a test so that its result can still be changed, and runs it again unseen."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable

import pytest
from _pytest.runner import runtestprotocol


class _Hooks:
    """An item's hooks, some of which are replaced."""

    def __init__(self, hooks: object, replaced: dict[str, Callable[..., object]]) -> None:
        vars(self).update(replaced)
        self._hooks = hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hooks, name)


@contextmanager
def _diverted(item: pytest.Item, **replaced: Callable[..., object]) -> Iterator[None]:
    """No plugin can hold back a report from the others, but all are sent through `item.ihook`."""
    hooks_at = item.session.gethookproxy
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(
            vars(item.session), "gethookproxy", lambda path: _Hooks(hooks_at(path), replaced)
        )
        yield


def _is_subtest(report: pytest.TestReport) -> bool:
    return type(report).__name__.lower() == "subtestreport"


class FirstRun:
    """Lets pytest run the test, or a plugin that takes its place, such as pytest-rerunfailures.

    The test's own fixtures are torn down and the wider ones stay, as if a sibling came next. The
    last attempt's reports are held back from its passing call on, until `finish`.
    """

    def __init__(self, item: pytest.Item, caller: object) -> None:
        self._item = item
        self._hooks = item.ihook
        self._held: list[pytest.TestReport] = []
        self._has_failed = self._is_open = False
        plugins = item.config.pluginmanager
        entered = [
            hook.plugin
            for hook in item.config.hook.pytest_runtest_protocol.get_hookimpls()
            if hook.plugin is caller or hook.hookwrapper or getattr(hook, "wrapper", False)
        ]
        protocol = plugins.subset_hook_caller("pytest_runtest_protocol", entered)
        with _diverted(
            item,
            pytest_runtest_logstart=self._begin_attempt,
            pytest_runtest_logreport=self._take,
            pytest_runtest_logfinish=lambda **_: None,
        ):
            protocol(item=item, nextitem=item.parent)

    def _release(self) -> None:
        while self._held:
            self._hooks.pytest_runtest_logreport(report=self._held.pop(0))

    def _end_attempt(self) -> None:
        self._release()
        if self._is_open:
            item = self._item
            self._hooks.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _begin_attempt(self, **where: Any) -> None:
        self._end_attempt()
        self._has_failed, self._is_open = False, True
        self._hooks.pytest_runtest_logstart(**where)

    def _take(self, report: pytest.TestReport) -> None:
        is_own = not _is_subtest(report)
        self._has_failed |= not report.passed if is_own else report.failed
        is_passing_call = report.when == "call" and is_own and not self._has_failed
        self._held.append(report)
        if not is_passing_call and report.when != "teardown":
            self._release()

    @property
    def passed(self) -> bool:
        return not self._has_failed and any(report.when == "call" for report in self._held)

    def fail(self, message: str) -> None:
        """Only for a run that has passed."""
        self._held[0].outcome, self._held[0].longrepr = "failed", message

    def finish(self, nextitem: pytest.Item | None, verdict: object) -> None:
        """Ends the wider fixtures that the next test does not need, and sends the reports."""
        item = self._item
        call = pytest.CallInfo.from_call(
            lambda: item.session._setupstate.teardown_exact(nextitem),
            "teardown",
            reraise=(pytest.exit.Exception, KeyboardInterrupt),
        )
        if call.excinfo:
            self._held = [report for report in self._held if report.when != "teardown"]
            self._held.append(pytest.TestReport.from_item_and_call(item, call))
        if self._held:
            # On a report, the verdict also reaches the main process of pytest-xdist.
            vars(self._held[-1])["cumemtrace"] = verdict
        self._end_attempt()


@contextmanager
def _subtests_uncounted(config: pytest.Config) -> Iterator[None]:
    """From version 9, pytest counts a test's failed subtests, and fails the test for them."""
    key = getattr(sys.modules.get("_pytest.subtests"), "failed_subtests_key", None)
    if key is None or key not in config.stash:
        yield
        return
    counts = config.stash[key]
    config.stash[key] = defaultdict(int)
    try:
        yield
    finally:
        config.stash[key] = counts


def run_again(item: pytest.Item) -> bool:
    """Says whether the test passed. Nothing is reported or counted, not even its subtests."""
    subtests: list[pytest.TestReport] = []
    unseen = _diverted(item, pytest_runtest_logreport=lambda report: subtests.append(report))
    with unseen, _subtests_uncounted(item.config), pytest.MonkeyPatch.context() as patch:
        # pytest-rerunfailures would otherwise prepare for another attempt if this run fails.
        patch.delattr(item, "execution_count", raising=False)
        own = runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
    return all(report.passed for report in own) and not any(report.failed for report in subtests)
