"""Gathers the tests' verdicts, and keeps a session that saw no CUDA from passing."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import pytest

from cumemtrace._command import CANNOT_JUDGE

# What is worth a line here, though the test passed.
HEADINGS = {
    "unjudged": "not judged",
    "tolerated": "is within its limit",
    "first-use": "keeps memory on first use only",
}


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._needs_cuda = not config.getoption("cumemtrace_allow_no_cuda")
        self._verbose = config.getoption("verbose") > 0
        self._is_worker = hasattr(config, "workerinput")
        self._verdicts: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._cuda_tests = 0

    def _saw_nothing(self) -> bool:
        return self._needs_cuda and bool(self._verdicts) and not self._cuda_tests

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "cumemtrace"):
            kind, detail, used_cuda = report.cumemtrace
            self._verdicts[kind].append((report.nodeid, detail))
            self._cuda_tests += used_cuda

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == 0 and self._saw_nothing() and not self._is_worker:
            session.exitstatus = CANNOT_JUDGE

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._verdicts:
            return
        terminalreporter.section("cumemtrace")
        for kind, heading in HEADINGS.items():
            if kind != "first-use" or self._verbose:
                for test, detail in self._verdicts[kind]:
                    terminalreporter.line(f"{test} {heading}{detail and ': '}{detail}")
        if self._saw_nothing():
            terminalreporter.line(
                "INCOMPLETE: no test used CUDA (--cumemtrace-allow-no-cuda permits that)", red=True
            )
            return
        terminalreporter.line(
            f"tests that used CUDA: {self._cuda_tests}; leaking: {len(self._verdicts['leak'])}; "
            f"keeping memory on first use only: {len(self._verdicts['first-use'])}"
        )
