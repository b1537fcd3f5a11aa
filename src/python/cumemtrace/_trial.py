"""One iteration, as a `with` block that knows what it left behind."""

from __future__ import annotations

import threading
from typing import Any, ClassVar

from cumemtrace import _tracer
from cumemtrace._snapshot import Moment
from cumemtrace._usage import UNMEASURED, Usage


class Trial:
    """See `trial`."""

    _running: ClassVar[dict[Trial, int]] = {}  # with the thread that entered each

    def __init__(self, label: str, *, collect: bool, this_thread: bool) -> None:
        self.label = label
        self.overlapped = False  # with a trial in another thread
        self._collect = collect
        self._this_thread = this_thread
        self._unfreed: Usage | None = None

    @property
    def unfreed(self) -> Usage:
        """What was allocated during the trial and was still unfreed at its end."""
        if self._unfreed is None:
            raise RuntimeError("`unfreed` is known only after the trial's `with` block has ended")
        return self._unfreed

    def __enter__(self) -> Trial:
        self._thread = threading.get_native_id()
        self._running[self] = self._thread
        for other, thread in self._running.copy().items():
            if thread != self._thread:
                self.overlapped = other.overlapped = True
        self._is_measured = _tracer.is_traced()
        self._allocations_before = _tracer.totals().allocations
        return self

    def __exit__(self, *exception: object) -> None:
        del self._running[self]
        _tracer.mark(self.label, collect=self._collect)
        before, thread = self._allocations_before, self._thread if self._this_thread else None

        def is_ours(finding: Any, block: Any) -> bool:
            return block["serial"] > before and thread in (None, block["thread"])

        title = f"unfreed after {self.label}"
        if self.overlapped and not self._this_thread:
            title += " (and the trials that overlapped it)"
        self._unfreed = Usage(title, Moment(is_ours) if self._is_measured else UNMEASURED)

    def __repr__(self) -> str:
        return f"<trial {self.label!r}>" if self._unfreed is None else repr(self._unfreed)

    def _repr_html_(self) -> str | None:
        return None if self._unfreed is None else self._unfreed._repr_html_()


def trial(label: str = "trial", *, collect: bool = True, this_thread: bool = False) -> Trial:
    """A `with` block that ends in a mark; afterwards its `unfreed` says what it left behind.

    Unless told not to, the garbage collector runs before the mark. `unfreed` counts the blocks of
    every thread, since frameworks allocate on threads of their own. Trials that overlap in threads
    therefore see each other's blocks, and have `overlapped` set. With `this_thread`, only the
    blocks of the thread that entered the trial count.
    """
    return Trial(label, collect=collect, this_thread=this_thread)
