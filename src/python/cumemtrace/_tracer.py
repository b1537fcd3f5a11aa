"""The C API of libcumemtrace.so, if it is loaded in this process."""

from __future__ import annotations

import ctypes
import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path

PATH_MAX = 4096


class NotTracedWarning(UserWarning):
    """The package was used in a process that runs without the tracer."""


class NotTracedError(RuntimeError):
    """The tracer could not be started, or a result was read that nothing has measured."""


@dataclass(frozen=True)
class Totals:
    """What is live in this process, as in struct cumemtrace_totals."""

    blocks: int = 0
    bytes: int = 0
    pool_blocks: int = 0
    pool_bytes: int = 0
    handles: int = 0
    peak_bytes: int = 0
    allocations: int = 0
    marks: int = 0


class _CTotals(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("values", ctypes.c_uint64 * len(fields(Totals))))


class _CSymbolInfo(ctypes.Structure):
    _fields_ = (("path", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3))


def _load() -> ctypes.CDLL | None:
    if not sys.platform.startswith("linux"):
        return None
    process = ctypes.CDLL(None)
    return process if hasattr(process, "cumemtrace_mark") else None


_library = _load()
_has_warned = False


def _depth_of_user() -> int:
    """The `stacklevel` of the first frame outside this package, for a warning by the caller."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        ("cumemtrace.", "contextlib")
    ):
        depth, frame = depth + 1, frame.f_back
    return depth


def _tracer() -> ctypes.CDLL | None:
    global _has_warned
    if not _library and not _has_warned:
        _has_warned = True
        warnings.warn(
            "cumemtrace is not tracing this process, so its calls do nothing; "
            "call cumemtrace.start(), or start the program with `cumemtrace run -- python ...`",
            NotTracedWarning,
            stacklevel=_depth_of_user(),
        )
    return _library


def use_library(library: ctypes.CDLL) -> None:
    """The tracer has joined this process."""
    global _library
    _library = library


def is_traced() -> bool:
    """Whether the tracer is loaded. Never warns."""
    return _library is not None


def require_tracer() -> bool:
    """The same, but it gives the one warning."""
    return _tracer() is not None


def collect_garbage() -> None:
    """Frees what only reference cycles hold. Without the tracer it leaves the collector alone."""
    if _library:
        gc.collect()


def mark(label: str = "iteration", *, collect: bool = False) -> None:
    """An iteration ends here. The label names a series, whose marks are numbered: epoch#1, epoch#2.

    With `collect`, the garbage collector runs first.
    """
    text = str(label).replace("\0", " ").encode(errors="backslashreplace")
    if collect:
        collect_garbage()
    if tracer := _tracer():
        tracer.cumemtrace_mark(text)


def find_holders() -> None:
    """Has the tracer record which names hold the blocks that are live now."""
    if _library:
        _library.cumemtrace_find_holders()


def dump() -> None:
    """Reports what is live now on stderr, as the signal does. The program goes on meanwhile."""
    find_holders()
    if tracer := _tracer():
        tracer.cumemtrace_dump()


def totals() -> Totals:
    """The live totals, in a few microseconds. All zero without the tracer."""
    raw = _CTotals(size=ctypes.sizeof(_CTotals))
    if tracer := _tracer():
        tracer.cumemtrace_get_totals(ctypes.byref(raw))
    return Totals(*raw.values)


@contextmanager
def keep() -> Iterator[None]:
    """What this thread allocates in the block is meant to stay: never a leak or growth."""
    if tracer := _tracer():
        tracer.cumemtrace_keep_begin()
    try:
        yield
    finally:
        if tracer:
            tracer.cumemtrace_keep_end()


def recording_path() -> str | None:
    buffer = ctypes.create_string_buffer(PATH_MAX)
    if tracer := _tracer():
        tracer.cumemtrace_recording_path(buffer, ctypes.c_size_t(PATH_MAX))
    return os.fsdecode(buffer.value) or None


def library_path() -> Path | None:
    info = _CSymbolInfo()
    if _library and _library.dladdr(_library.cumemtrace_mark, ctypes.byref(info)):
        return Path(os.fsdecode(info.path)).resolve()
    return None
