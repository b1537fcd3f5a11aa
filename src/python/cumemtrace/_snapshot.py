"""What was unfreed at one moment."""

from __future__ import annotations

import contextlib
import linecache
import os
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, Callable

from cumemtrace import _tracer
from cumemtrace._command import CommandError, report_blocks
from cumemtrace._usage import UNMEASURED, Entry, Frame, Holder, Usage, merge_holders

# These have a size, but none of it is this process's memory, so they count as handles.
BORROWED = ("address-range", "ipc", "external")

# Is given a finding and one of its blocks, as in the JSON report.
BlockFilter = Callable[[Any, Any], bool]


def _frame(raw: Any) -> Frame:
    return Frame(**{field.name: (raw or {}).get(field.name) for field in fields(Frame)})


def _site(raw: Any) -> Frame:
    """A notebook's cell is no file, but this process knows its text."""
    site = _frame(raw)
    if site.source or not (site.file and site.line and raw.get("python")):
        return site
    return replace(site, source=linecache.getline(site.file, site.line).strip() or None)


def holder_of(finding: Any, block: Any) -> Any:
    """The entry of the finding's `held_by` for one of its blocks. It is empty if there is none."""
    path = block.get("held_by")
    holders = (holder for holder in finding.get("held_by", ()) if holder["path"] == path)
    return next(holders, {"path": path} if path else {})


def _holders(finding: Any, blocks: list[Any]) -> Iterator[Holder]:
    sizes: dict[str, list[int]] = defaultdict(list)
    for block in blocks:
        if "held_by" in block:
            sizes[block["held_by"]].append(block["size"])
    for path, held in sizes.items():
        raw = holder_of(finding, {"held_by": path})
        yield Holder(
            path=path,
            count=len(held),
            bytes=sum(held),
            site=_site(raw["site"]) if raw.get("site") else None,
            function=raw.get("function"),
            description=raw.get("description"),
            hint=raw.get("hint"),
        )


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        with contextlib.suppress(OSError):
            os.unlink(path)


class Moment:
    """A copy of the recording. Taking it is quick; the command runs when its entries are read."""

    def __init__(self, wanted: BlockFilter = lambda finding, block: True) -> None:
        self._wanted = wanted
        self._copy: str | None = None
        self._problem: str | None = None
        try:
            self._take()
        except OSError as error:
            self._problem = f"the recording could not be copied: {error}"

    def _take(self) -> None:
        recording = _tracer.recording_path()
        if recording:
            _tracer.find_holders()
            # The recording's own folder will not do: a report of that would count the copy too.
            descriptor, self._copy = tempfile.mkstemp(prefix="cumemtrace-", suffix=".snapshot")
            os.close(descriptor)
            weakref.finalize(self, _remove, self._copy, os.getpid())
            shutil.copyfile(recording, self._copy)
        elif _tracer.totals().allocations:
            self._problem = "this process has no recording file: see the option --dir"

    def __iter__(self) -> Iterator[Entry]:
        if self._problem:
            raise CommandError(self._problem)
        findings = report_blocks(self._copy)["findings"] if self._copy else []
        for finding in findings:
            blocks = [block for block in finding.get("blocks", ()) if self._wanted(finding, block)]
            if blocks and not finding.get("is_segment"):
                is_memory = finding["resource"] not in BORROWED
                size = sum(block["size"] for block in blocks) if is_memory else 0
                yield Entry(
                    site=_site(finding["site"]),
                    resource=finding["resource"],
                    device=finding.get("device"),
                    pool=finding.get("pool"),
                    is_handle=size == 0,
                    count=len(blocks),
                    bytes=size,
                    stack=tuple(map(_frame, finding["stack"])),
                    held_by=merge_holders(_holders(finding, blocks)),
                )


class Snapshot(Usage):
    """All that was unfreed when it was taken. `later - earlier` is the change at each site."""

    def __init__(self) -> None:
        super().__init__("live", Moment() if _tracer.require_tracer() else UNMEASURED)


def snapshot(*, collect: bool = True) -> Snapshot:
    """What is unfreed now, by site. Unless told not to, the garbage collector runs first."""
    if collect:
        _tracer.collect_garbage()
    return Snapshot()
