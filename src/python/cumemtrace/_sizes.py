"""Sizes, written and read as the command does: every unit is a power of 1024."""

from __future__ import annotations

import re

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?b?|b|bytes?)?\s*", re.IGNORECASE)


def format_size(size: int) -> str:
    value, power = float(size), 0
    while round(abs(value), 1) >= 1024 and power + 1 < len(UNITS):
        value, power = value / 1024, power + 1
    return f"{round(value, 1):g} {UNITS[power]}"


def parse_size(size: object) -> int:
    found = SIZE.fullmatch(str(size))
    if not found:
        raise ValueError(f"{size!r} is not a size, such as 4096, '64M' or '1.5 GiB'")
    power = "kmgt".index(found[2].lower()) + 1 if found[2] else 0
    return int(float(found[1]) * 1024**power)
