"""Holds the hooks to the toolkit's cuda.h, so that a new way to allocate cannot go unnoticed."""

import re
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from support.build import REPO, toolkit_folder

SUSPECT = re.compile(
    "Alloc|Create|Clone|Instantiate|Import|Open|Register|Load|Retain|Reserve|Map|Memcpy|"
    "Free|Destroy|Release|Unload|Close|Unregister|Unmap|Detach|EndCapture"
)


def preprocess(*arguments):
    command = ["cc", "-E", "-P", "-D_GNU_SOURCE", "-I", REPO / "src", "-I", REPO / "include"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=True).stdout


def parameter_counts(pattern, text):
    found = re.findall(pattern + r"\s*\(([^()]*)\)", text)
    return {name: parameters.count(",") + 1 for name, parameters in found}


@pytest.fixture(scope="module")
def declared():
    """Every version and per-thread variant that the header knows."""
    header = toolkit_folder("include") / "cuda.h"
    views = ("-DPLAIN", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", "-D__CUDA_API_VERSION_INTERNAL")
    text = "".join(preprocess(view, header) for view in views)
    return parameter_counts(r"CUresult\s+(cu\w+)", text)


@pytest.fixture(scope="module")
def hooked():
    probe = subprocess.run(["cc", "-E", "-"], input=b"#include <uthash.h>", capture_output=True)
    if probe.returncode:
        pytest.skip("needs uthash.h, as the build does")
    sources = sorted((REPO / "src/preload/hooks").glob("*.c"))
    return parameter_counts(r"CUresult cmt_versioned_(cu\w+)", preprocess(*sources))


def excuses():
    lines = Path(__file__).with_name("unhooked.txt").read_text().splitlines()
    rows = [line.split(": ") for line in lines if line and not line.startswith("#")]
    return [pattern for names, _reason in rows for pattern in names.split()]


def is_excused(name):
    return any(fnmatchcase(name, pattern) for pattern in excuses())


def test_every_allocating_call_is_hooked_or_excused(declared, hooked):
    suspects = [name for name in declared if SUSPECT.search(name)]
    assert {"cuMemAlloc_v2", "cuMemAllocAsync_ptsz", "cuCtxCreate_v2"} <= set(suspects)
    assert [name for name in suspects if name not in hooked and not is_excused(name)] == []


def test_no_hooked_call_is_excused(hooked):
    assert [name for name in hooked if is_excused(name)] == []


def test_hooks_pass_on_every_argument(declared, hooked):
    shared = hooked.keys() & declared.keys()
    assert len(shared) > 100
    assert {name: hooked[name] for name in shared} == {name: declared[name] for name in shared}
