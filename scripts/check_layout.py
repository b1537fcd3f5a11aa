"""Usage: python3 scripts/check_layout.py [ROOT]

Checks that includes under src/ run one way, and that no folder has grown into a heap."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

MOST_FILES = 25

# What each folder of src/ may include besides itself.
USES: dict[str, list[str]] = {
    "common": [],
    "recording": ["common"],
    "ledger": ["common", "recording"],
    "preload": ["common", "recording", "ledger"],
    "report": ["common"],
    "analysis": ["common", "recording", "report"],
    "render": ["common", "report"],
    "cli": ["common", "recording", "report", "analysis", "render"],
    "sim": ["common"],  # It links none of it, so only what a header defines.
    "python": [],
}

# The layers inside a folder, lowest first. A layer may include those before it.
LAYERS: dict[str, list[str]] = {
    "preload": [
        "system",
        "stack",
        "python",
        "process",
        "driver",
        "holders",
        "device_use",
        "intercept",
        "cuda",
        "pools",
        "late_frees",
        "late_join",
        "entry",
    ],
    "cli": ["os", "io", "watch", "launch", "attach", "error_paths", "doctor", "commands"],
}


def include_fault(source: tuple[str, ...], header: tuple[str, ...]) -> str | None:
    """Both are paths below src/."""
    top = source[0]
    if top not in USES:
        return f"src/{top} is not in the table of folders"
    if header[0] != top:
        is_ours = len(header) > 1 and header[0] in USES
        return f"{top} may not use {header[0]}" if is_ours and header[0] not in USES[top] else None
    layers = LAYERS.get(top)
    if not layers or len(source) < 3 or len(header) < 3:
        return None
    for layer in source[1], header[1]:
        if layer not in layers:
            return f"{top}/{layer} is not in the table of layers"
    if layers.index(header[1]) > layers.index(source[1]):
        return f"{source[1]} lies below {header[1]} and may not use it"
    return None


def faults(root: Path) -> Iterator[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=root, text=True).split("\0")
    files = [Path(name) for name in names if (root / name).is_file()]
    for folder, count in Counter(file.parent for file in files).items():
        if count > MOST_FILES and folder != Path("docs"):
            yield f"{folder}: {count} files; split it into folders of at most {MOST_FILES}"
    for file in files:
        if file.parts[0] != "src" or file.suffix not in (".c", ".h", ".S", ".def", ".cpp"):
            continue
        for header in re.findall(r'^#\s*include "(.+)"', (root / file).read_text(), re.MULTILINE):
            fault = include_fault(file.parts[1:], Path(header).parts)
            if fault or ".." in header:
                yield f"{file}: {header}: {fault or 'give the path from src'}"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]))
    sys.exit("\n".join(found) or None)
