"""What binutils can tell about a binary."""

import re
import subprocess

GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread)\.so\.\d+")


def readelf(option, path):
    return subprocess.check_output(["readelf", "--wide", option, path], text=True)


def needed_beyond_glibc(path):
    needed = re.findall(r"Shared library: \[(.*)\]", readelf("--dynamic", path))
    return [name for name in needed if not GLIBC.fullmatch(name)]


def search_path(path):
    found = re.search(r"Library r(?:un)?path: \[(.+)\]", readelf("--dynamic", path))
    return found.group(1).split(":") if found else []


def newest_glibc(path):
    versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", readelf("--version-info", path))
    return max(((int(major), int(minor)) for major, minor in versions), default=(0, 0))


def exports(path):
    rows = (line.split() for line in readelf("--dyn-syms", path).splitlines())
    symbols = (row for row in rows if len(row) >= 8 and row[4] in ("GLOBAL", "WEAK"))
    return sorted(row[7] for row in symbols if row[6] not in ("UND", "ABS"))
