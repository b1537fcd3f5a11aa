"""Memory by the line that allocated it, and how that prints in a terminal and in a notebook."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from cumemtrace._sizes import format_size
from cumemtrace._tracer import NotTracedError

SHOWN_ENTRIES = 20
SHOWN_HOLDERS = 5


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _counted(count: int, noun: str, sign: str = "") -> str:
    return f"{count:{sign}} {noun}{'' if abs(count) == 1 else 's'}"


@dataclass(frozen=True)
class Frame:
    """A line of Python or of native code. What is not known is None."""

    function: str | None = None
    file: str | None = None
    line: int | None = None
    module: str | None = None
    source: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        place = f"{os.path.basename(self.file)}:{self.line}" if self.file else self.module
        return " in ".join(filter(None, (place, self.function))) or "an unknown place"


@dataclass(frozen=True)
class Holder:
    """A Python name that holds some blocks, with the way from it to them."""

    path: str  # such as trainer.callbacks[0].seen[*]
    count: int
    bytes: int
    site: Frame | None = None  # the line that keeps them
    function: str | None = None  # of which the first name is a local
    description: str | None = None
    hint: str | None = None

    def __str__(self) -> str:
        text = f"held by {self.path}" + (f" in {self.function}()" if self.function else "")
        kept = f"kept at {self.site}  {self.site.source or ''}".rstrip() if self.site else None
        return ", ".join(filter(None, (text, self.description, kept)))


def merge_holders(holders: Iterable[Holder]) -> tuple[Holder, ...]:
    """One for each path, largest first."""
    merged: dict[tuple[object, ...], Holder] = {}
    for holder in holders:
        known = merged.get((holder.path, holder.function))
        merged[holder.path, holder.function] = _sum(known, holder) if known else holder
    kept = (holder for holder in merged.values() if holder.count or holder.bytes)
    return tuple(sorted(kept, key=lambda holder: (-holder.bytes, holder.path)))


@dataclass(frozen=True)
class Entry:
    """The blocks or handles of one resource that one site allocated on one device."""

    site: Frame
    resource: str
    device: int | None
    pool: str | None
    is_handle: bool
    count: int
    bytes: int
    stack: tuple[Frame, ...] = field(default=(), repr=False)  # one of those that led to the site
    held_by: tuple[Holder, ...] = field(default=(), compare=False)  # largest first

    @property
    def key(self) -> tuple[object, ...]:
        """What the entries of two results must share to be about the same thing."""
        return self.site, self.resource, self.device, self.pool


Amount = TypeVar("Amount", Entry, Holder)


def _sum(first: Amount, second: Amount) -> Amount:
    return replace(first, count=first.count + second.count, bytes=first.bytes + second.bytes)


def _negated(amount: Amount) -> Amount:
    return replace(amount, count=-amount.count, bytes=-amount.bytes)


class _Unmeasured:
    """The entries of an untraced process. Reading them fails, so no test passes on them."""

    def __iter__(self) -> Iterator[Entry]:
        raise NotTracedError(
            "nothing was measured, since cumemtrace was not tracing this process; call "
            "cumemtrace.start() first, or start the program with `cumemtrace run -- python ...`"
        )


UNMEASURED = _Unmeasured()


class Usage:
    """Entries, largest first. It is false when empty, and two can be subtracted.

    A pool's blocks are listed and its segments are not, so no byte counts twice.
    """

    def __init__(self, title: str, entries: Iterable[Entry] = (), *, signed: bool = False) -> None:
        self.title = title
        self._source = entries
        self._entries: tuple[Entry, ...] | None = None
        self._sign = "+" if signed else ""

    @property
    def entries(self) -> tuple[Entry, ...]:
        if self._entries is None:
            self._entries = _merge(self._source)
            self._source = ()
        return self._entries

    @property
    def bytes(self) -> int:
        return sum(entry.bytes for entry in self)

    @property
    def count(self) -> int:
        """Of blocks."""
        return sum(entry.count for entry in self if not entry.is_handle)

    @property
    def handles(self) -> int:
        return sum(entry.count for entry in self if entry.is_handle)

    @property
    def held_by(self) -> tuple[Holder, ...]:
        """The holders of all entries together, largest first."""
        return merge_holders(holder for entry in self for holder in entry.held_by)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Entry:
        return self.entries[index]

    def __sub__(self, earlier: Usage) -> Usage:
        if not isinstance(earlier, Usage):
            return NotImplemented
        if UNMEASURED in (self._source, earlier._source):
            return Usage("change", UNMEASURED)
        gone = (
            replace(_negated(entry), held_by=tuple(map(_negated, entry.held_by)))
            for entry in earlier
        )
        return Usage("change", [*self, *gone], signed=True)

    def _size(self, size: int) -> str:
        return (self._sign if size > 0 else "") + format_size(size)

    def _headline(self) -> str:
        parts = []
        if any(not entry.is_handle for entry in self):
            parts.append(f"{self._size(self.bytes)} in {_counted(self.count, 'block', self._sign)}")
        if self.handles:
            parts.append(_counted(self.handles, "handle", self._sign))
        return f"{_printable(self.title)}: {' and '.join(parts) or 'nothing'}"

    def _row(self, entry: Entry) -> list[str]:
        what = f"{entry.pool} pool" if entry.pool else entry.resource
        cells = [
            "" if entry.is_handle else self._size(entry.bytes),
            _counted(entry.count, "handle" if entry.is_handle else "block", self._sign),
            what if entry.device is None else f"{what}, GPU {entry.device}",
            str(entry.site),
            (entry.site.source or "").strip(),
        ]
        return [_printable(cell) for cell in cells]

    def _rows(self) -> list[list[str]]:
        rows = [self._row(entry) for entry in self.entries[:SHOWN_ENTRIES]]
        if rest := self.entries[SHOWN_ENTRIES:]:
            size = self._size(sum(entry.bytes for entry in rest))
            rows.append([size, "", "", _counted(len(rest), "more site"), ""])
        return rows

    def _holder_lines(self) -> list[str]:
        shown = [holder for holder in self.held_by if holder.bytes > 0][:SHOWN_HOLDERS]
        lines = [f"{self._size(holder.bytes)} {holder}" for holder in shown]
        if shown and shown[0].hint:
            lines.append(f"hint: {shown[0].hint}")
        return [_printable(line) for line in lines]

    def __repr__(self) -> str:
        if self._source is UNMEASURED:
            return f"{_printable(self.title)}: not measured, since the process was not traced"
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = [self._headline()]
        for row in rows:
            cells = zip(row, ">><<<", widths)
            lines.append("".join(f"  {cell:{side}{width}}" for cell, side, width in cells).rstrip())
        return "\n".join([*lines, *self._holder_lines()])

    def _repr_html_(self) -> str:
        if self._source is UNMEASURED:
            return f"<p>{html.escape(repr(self))}</p>"
        rows = []
        for row in self._rows():
            *facts, source = map(html.escape, row)
            cells = zip([*facts, f"<code>{source}</code>"], ["right"] * 2 + ["left"] * 3)
            row_html = "".join(f'<td style="text-align:{side}">{cell}</td>' for cell, side in cells)
            rows.append(f"<tr>{row_html}</tr>")
        holders = "".join(f"<p>{html.escape(line)}</p>" for line in self._holder_lines())
        table = f"<table>{''.join(rows)}</table>"
        return f"<p><b>{html.escape(self._headline())}</b></p>{table}{holders}"


def _merge(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    merged: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        known = merged.get(entry.key)
        if known:
            entry = replace(
                _sum(known, entry), held_by=merge_holders(known.held_by + entry.held_by)
            )
        merged[entry.key] = entry
    kept = (entry for entry in merged.values() if entry.count or entry.bytes)
    return tuple(sorted(kept, key=lambda entry: (-entry.bytes, -entry.count, str(entry.site))))
