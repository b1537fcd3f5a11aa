"""A row's figures: how they are summed up and printed, and why there may be none."""

from __future__ import annotations

import statistics

NS, RATIO, SECONDS, MB = "{:,.0f} ns", "{:.2f}×", "{:.3f} s", "{:.1f} MB"
FINE_RATIO = "{:.3f}×"


class Unavailable(Exception):
    """The row cannot run on this machine."""


class Failed(Exception):
    """A worker or the tracer did not do what the row is meant to time."""


def require(condition: object, text: str) -> None:
    if not condition:
        raise Failed(text)


class Sample(list[float]):
    """A figure for each round. Arithmetic pairs up the rounds, which cancels slow drift."""

    def __truediv__(self, other: Sample) -> Sample:
        return Sample(a / b for a, b in zip(self, other))

    def __sub__(self, other: Sample) -> Sample:
        return Sample(a - b for a, b in zip(self, other))

    @property
    def median(self) -> float:
        return statistics.median(self)

    def text(self, form: str) -> str:
        """The median, and the quartiles if there are several rounds."""
        if len(self) < 2:
            return form.format(self.median)
        low, _, high = statistics.quantiles(self, n=4, method="inclusive")
        return f"{form.format(self.median)} ({form.format(low)} to {form.format(high)})"


def show(label: str, sample: Sample | float, form: str, limit: float | None = None) -> None:
    """Prints a figure, and with a limit whether its median meets that."""
    sample = sample if isinstance(sample, Sample) else Sample([sample])
    verdict = ""
    if limit is not None:
        verdict = f"target {form.format(limit)}: {'met' if sample.median <= limit else 'MISSED'}"
    print(f"  {label:<42} {sample.text(form):<44} {verdict}".rstrip(), flush=True)
