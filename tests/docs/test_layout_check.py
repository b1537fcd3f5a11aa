"""The check that scripts/lint makes of layers and folders can fail."""

import subprocess
import sys

import pytest

from support.build import REPO


def check(root, files):
    subprocess.run(["git", "init", "-q", root], check=True)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = [sys.executable, REPO / "scripts/check_layout.py", root]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.simulator
@pytest.mark.parametrize(
    ("source", "header", "complaint"),
    [
        ("preload/cuda/a.c", "preload/process/tracer.h", ""),
        ("preload/process/a.c", "preload/cuda/array.h", "process lies below cuda"),
        ("preload/new/a.c", "preload/system/say.h", "not in the table of layers"),
        ("ledger/a.c", "preload/system/say.h", "ledger may not use preload"),
        ("sim/a.c", "../common/util.h", "give the path from src"),
    ],
)
def test_includes(tmp_path, source, header, complaint):
    result = check(tmp_path, {f"src/{source}": f'#include "{header}"\n'})
    assert result.returncode == bool(complaint)
    assert complaint in result.stderr


@pytest.mark.simulator
@pytest.mark.parametrize(("count", "status"), [(25, 0), (26, 1)])
def test_a_heap_of_files(tmp_path, count, status):
    assert check(tmp_path, {f"tests/{n}.c": "" for n in range(count)}).returncode == status
