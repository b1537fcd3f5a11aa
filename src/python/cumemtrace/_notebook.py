"""The extension for IPython and Jupyter: `%load_ext cumemtrace`, and the cell magic."""

from __future__ import annotations

import html
import re
from itertools import takewhile
from typing import Any

from cumemtrace._joining import start
from cumemtrace._trial import Trial, trial
from cumemtrace._usage import Usage

MAGIC = "cumemtrace"
RESULT_NAMES = re.compile(r"(Out|_oh|_{1,3}|_\d+)\b")
RESULT_HINT = (
    "hint: IPython keeps a cell's result in Out[N], _N and _; "
    "end the cell with ; or drop the results with %reset -f out"
)


def _is_magic(lines: list[str]) -> bool:
    return bool(lines) and lines[0].split()[:1] == [f"%%{MAGIC}"]


def _label_of(cell: str) -> str | None:
    """None if the cell is not marked. The mark may stand below other magics, such as %%time."""
    for line in takewhile(lambda line: line.startswith("%%"), cell.lstrip().splitlines()):
        if _is_magic([line]):
            return " ".join(line.split()[1:]) or "cell"
    return None


class CellWatcher:
    """Measures a marked cell from just before it runs until IPython has stored its result.

    The cell is not run by a magic function. IPython runs it as any other, so its result gets into
    `Out` and `_`, its errors look as usual, and it may `await`.
    """

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._trials: list[Trial | None] = []  # A cell can run other cells.

    def drop_first_line(self, lines: list[str]) -> list[str]:
        """A comment takes its place, so that the other lines keep their numbers."""
        if not _is_magic(lines):
            return lines
        is_stacked = len(lines) > 1 and lines[1].startswith("%%")
        return lines[1:] if is_stacked else ["#\n", *lines[1:]]

    def before_cell(self, info: Any) -> None:
        label = _label_of(info.raw_cell)
        self._trials.append(trial(label).__enter__() if label else None)

    def after_cell(self, _result: Any) -> None:
        measured = self._trials.pop() if self._trials else None
        if measured:
            measured.__exit__()
            self._show(measured.unfreed)

    def _show(self, usage: Usage) -> None:
        forms = {"text/plain": repr(usage), "text/html": usage._repr_html_()}
        if any(RESULT_NAMES.match(holder.path) for holder in usage.held_by):
            forms["text/plain"] += f"\n{RESULT_HINT}"
            forms["text/html"] += f"<p>{html.escape(RESULT_HINT)}</p>"
        self._shell.display_pub.publish(forms)

    def run_as_magic(self, line: str, cell: str) -> None:
        """Shows under a cell what GPU memory it left, and who holds it. A label may follow."""
        self._shell.run_cell(f"%%{MAGIC} {line}\n{cell}")


_watchers: dict[Any, CellWatcher] = {}


def load_ipython_extension(shell: Any) -> None:
    start()
    watcher = _watchers[shell] = CellWatcher(shell)
    shell.input_transformers_cleanup.append(watcher.drop_first_line)
    shell.events.register("pre_run_cell", watcher.before_cell)
    shell.events.register("post_run_cell", watcher.after_cell)
    shell.register_magic_function(watcher.run_as_magic, "cell", MAGIC)


def unload_ipython_extension(shell: Any) -> None:
    """The magic goes, and tracing goes on."""
    watcher = _watchers.pop(shell)
    shell.input_transformers_cleanup.remove(watcher.drop_first_line)
    shell.events.unregister("pre_run_cell", watcher.before_cell)
    shell.events.unregister("post_run_cell", watcher.after_cell)
    del shell.magics_manager.magics["cell"][MAGIC]
