"""Sizes, written and read as the command does: every unit is a power of 1024."""

from __future__ import annotations

import re

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?b?|b|bytes?)?\s*", re.IGNORECASE)


def format_size(size: int) -> str:
    for power, unit in enumerate(UNITS):
        tenths = (abs(size) * 20 + 1024**power) // (2 * 1024**power)  # a half rounds up
        if tenths < 10240 or unit == UNITS[-1]:
            break
    return f"{'-' * (size < 0)}{tenths / 10:.1f}".removesuffix(".0") + f" {unit}"


def parse_size(size: object) -> int:
    found = SIZE.fullmatch(str(size))
    if not found:
        raise ValueError(f"{size!r} is not a size, such as 4096, '64M' or '1.5 GiB'")
    power = "kmgt".index(found[2].lower()) + 1 if found[2] else 0
    return int(float(found[1]) * 1024**power)
