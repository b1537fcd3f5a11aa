"""Starts the tracer in a process that was not preloaded."""

from __future__ import annotations

import ctypes
import os
import sys

from cumemtrace import _tracer
from cumemtrace._command import CommandError, find_command
from cumemtrace._tracer import NotTracedError

LIBRARY = "libcumemtrace.so"
REASON_SIZE = 1024


def _load() -> ctypes.CDLL:
    """A copy that `cumemtrace attach` has loaded is the one to use."""
    try:
        return ctypes.CDLL(LIBRARY, os.RTLD_NOLOAD)
    except OSError:
        return ctypes.CDLL(str(find_command().resolve().parent.parent / "lib" / LIBRARY))


def start() -> None:
    """Traces this process from now on, whether or not it has used CUDA yet.

    The blocks that PyTorch and CuPy already hold are listed with no stack. It does nothing in a
    process that is traced already. If tracing cannot start, NotTracedError says why.
    """
    if _tracer.is_traced():
        return
    if not sys.platform.startswith("linux"):
        raise NotTracedError("cumemtrace only runs on Linux")
    try:
        library = _load()
    except (CommandError, OSError) as error:
        raise NotTracedError(f"cumemtrace cannot load its tracer: {error}") from error
    reason = ctypes.create_string_buffer(REASON_SIZE)
    if library.cumemtrace_join(reason, ctypes.c_size_t(REASON_SIZE)):
        raise NotTracedError(f"cumemtrace cannot trace this process: {os.fsdecode(reason.value)}")
    _tracer.use_library(library)
