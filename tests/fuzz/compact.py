#!/usr/bin/env python3
"""Usage: compact.py RECORDING SMALLER

Writes a recording again without the unused room in its chunks, so that a fuzzer's changes land on
records, and a sample is small enough to keep."""

import struct
import sys
from pathlib import Path

HEADER_SIZE, SIZE_AT, COUNTS_AT, TABLES = 1024, 16, 152, 48


def compact(data):
    (end,) = struct.unpack_from("<Q", data, SIZE_AT)
    left = list(struct.unpack_from(f"<{TABLES}I", data, COUNTS_AT))
    result, at = bytearray(data[:HEADER_SIZE]), HEADER_SIZE
    while at < end:
        table, size, capacity, _ = struct.unpack_from("<4I", data, at)
        kept = min(capacity, left[table] + (-left[table] % 8 if size == 1 else 0))
        left[table] = max(left[table] - kept, 0)
        result += struct.pack("<4I", table, size, kept, 0) + data[at + 16 : at + 16 + kept * size]
        at += 16 + capacity * size
    struct.pack_into("<Q", result, SIZE_AT, len(result))
    return result


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(compact(Path(sys.argv[1]).read_bytes()))
