"""Marks for Optuna."""

from dataclasses import dataclass

from cumemtrace._tracer import mark


@dataclass(frozen=True)
class OptunaCallback:
    """Marks the end of each trial: `study.optimize(objective, callbacks=[OptunaCallback()])`."""

    label: str = "trial"
    collect: bool = True

    def __call__(self, study: object, trial: object) -> None:
        mark(self.label, collect=self.collect)
