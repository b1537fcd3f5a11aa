"""Finds and runs the `cumemtrace` command."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cumemtrace._tracer import library_path

CANNOT_JUDGE = 125

# The settings that bear on a snapshot. Others, such as the output files, are the main report's.
BLAME_SETTINGS = {
    f"CUMEMTRACE_{name}" for name in ("MINE", "NOT_MINE", "ALLOC_FN", "SYSROOT", "DEBUGINFOD")
}


class CommandError(RuntimeError):
    """The `cumemtrace` command is missing, or could not read the recording."""


def _folders() -> Iterator[Path]:
    """The loaded library's own command comes first, as it is sure to read its recordings."""
    library = library_path()
    if library:
        yield library.parent.parent / "bin"
    yield Path(__file__).parent / "bin"
    yield from map(Path, os.get_exec_path())


def _is_native(path: Path) -> bool:
    """False for the wheel's script of the same name, which would only come back here."""
    try:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF" and os.access(path, os.X_OK)
    except OSError:
        return False


def find_command() -> Path:
    for folder in _folders():
        if _is_native(folder / "cumemtrace"):
            return folder / "cumemtrace"
    raise CommandError(
        "the cumemtrace command is not beside libcumemtrace.so, in this package or on PATH"
    )


def report_blocks(recording: str) -> Any:
    """The JSON report of a recording, with its unfreed blocks listed."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in BLAME_SETTINGS or not name.startswith(("CUMEMTRACE_", "LD_PRELOAD"))
    }
    command = [str(find_command()), "report", "--blocks", "--format", "json", recording]
    ran = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if ran.returncode != 0:
        cause = ran.stderr.decode(errors="replace").strip()
        raise CommandError(cause or f"cumemtrace report ended with status {ran.returncode}")
    return json.loads(ran.stdout)
