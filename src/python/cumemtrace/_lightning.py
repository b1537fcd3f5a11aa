"""Marks for Lightning, under either of its names."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from typing import TYPE_CHECKING

from cumemtrace._tracer import mark

PACKAGES = ("lightning.pytorch", "pytorch_lightning")


def _callback_classes() -> tuple[type, ...]:
    """Each package's Trainer takes only its own Callback, so use those that the program uses."""
    names = [name for name in PACKAGES if name in sys.modules]
    names = names or [name for name in PACKAGES if importlib.util.find_spec(name.split(".")[0])]
    if not names:
        raise ImportError("LightningCallback needs the package lightning or pytorch-lightning")
    return tuple(importlib.import_module(name).Callback for name in names)


_Callback = object if TYPE_CHECKING else type("Callback", _callback_classes(), {})


class LightningCallback(_Callback):  # type: ignore[misc,valid-type]
    """Marks each training `step`, `epoch` and `fit`: `Trainer(callbacks=[LightningCallback()])`.

    With `collect`, the garbage collector runs before the last two.
    """

    def __init__(self, *, collect: bool = True) -> None:
        self.collect = collect

    def on_train_batch_end(self, *arguments: object, **keywords: object) -> None:
        mark("step")

    def on_train_epoch_end(self, trainer: object, pl_module: object) -> None:
        mark("epoch", collect=self.collect)

    def on_fit_end(self, trainer: object, pl_module: object) -> None:
        mark("fit", collect=self.collect)
