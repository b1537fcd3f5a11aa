"""Marks iterations for the cumemtrace tracer, and asks it what is unfreed.

Start the program with `cumemtrace run -- python train.py`, or call `start()`. Without the tracer
every call here does nothing, after one warning, so the calls can stay in production code. Only to
read a result that was never measured is an error.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from cumemtrace._command import CommandError
from cumemtrace._joining import start
from cumemtrace._notebook import load_ipython_extension, unload_ipython_extension
from cumemtrace._optuna import OptunaCallback
from cumemtrace._snapshot import Snapshot, snapshot
from cumemtrace._tracer import (
    NotTracedError,
    NotTracedWarning,
    Totals,
    dump,
    is_traced,
    keep,
    mark,
    totals,
)
from cumemtrace._trial import Trial, trial
from cumemtrace._usage import Entry, Frame, Holder, Usage

if TYPE_CHECKING:
    from cumemtrace._lightning import LightningCallback as LightningCallback

# LightningCallback is left out, so that `import *` works without Lightning.
__all__ = [
    "CommandError",
    "Entry",
    "Frame",
    "Holder",
    "NotTracedError",
    "NotTracedWarning",
    "OptunaCallback",
    "Snapshot",
    "Totals",
    "Trial",
    "Usage",
    "dump",
    "is_traced",
    "keep",
    "load_ipython_extension",
    "mark",
    "snapshot",
    "start",
    "totals",
    "trial",
    "unload_ipython_extension",
]


def __getattr__(name: str) -> object:
    """Imports Lightning only for those who ask for its callback."""
    if name != "LightningCallback":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from cumemtrace._lightning import LightningCallback

    return LightningCallback
