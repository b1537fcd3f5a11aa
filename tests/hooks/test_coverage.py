"""Holds the hooks to the toolkit's cuda.h, so that a new entry point cannot go unnoticed.

CMT_CUDA_INCLUDE names the headers of another toolkit.
"""

import os
import re
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from support.build import REPO, toolkit_folder

SUSPECT = re.compile(
    "Alloc|Create|Clone|Instantiate|Import|Open|Register|Load|Retain|Reserve|Map|Memcpy|"
    "Free|Destroy|Release|Unload|Close|Unregister|Unmap|Detach|Capture|AddNode|Cpy"
)


def preprocess(*arguments):
    command = ["cc", "-E", "-P", "-D_GNU_SOURCE", "-I", REPO / "src", "-I", REPO / "include"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=True).stdout


def parameter_counts(pattern, text):
    found = re.findall(pattern + r"\s*\(([^()]*)\)", text)
    return {name: parameters.count(",") + 1 for name, parameters in found}


def cuda_header(name):
    return Path(os.environ.get("CMT_CUDA_INCLUDE") or toolkit_folder("include"), name)


def declared_in(header):
    """Every version and per-thread variant that the header knows."""
    views = ("-DPLAIN", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", "-D__CUDA_API_VERSION_INTERNAL")
    text = "".join(preprocess(view, header) for view in views)
    return parameter_counts(r"CUresult\s+(cu\w+)", text)


@pytest.fixture(scope="module")
def declared():
    return declared_in(cuda_header("cuda.h"))


@pytest.fixture(scope="module")
def hooked():
    probe = subprocess.run(["cc", "-E", "-"], input=b"#include <uthash.h>", capture_output=True)
    if probe.returncode:
        pytest.skip("needs uthash.h, as the build does")
    sources = sorted((REPO / "src/preload").rglob("*.c"))
    return parameter_counts(r"CUresult cmt_versioned_(cu\w+)", preprocess(*sources))


def excuses():
    lines = Path(__file__).with_name("unhooked.txt").read_text().splitlines()
    rows = [line.split(": ") for line in lines if line and not line.startswith("#")]
    return [pattern for names, _reason in rows for pattern in names.split()]


def is_excused(name):
    return any(fnmatchcase(name, pattern) for pattern in excuses())


def unknown(declared, hooked):
    """The functions that nobody has looked at. No pattern decides here, since none foresees all."""
    lines = Path(__file__).with_name("reviewed.txt").read_text().splitlines()
    reviewed = {name for line in lines if not line.startswith("#") for name in line.split()}
    unhooked = (name for name in declared if name not in hooked)
    return [name for name in unhooked if re.sub("_pt(sz|ds)$", "", name) not in reviewed]


def test_every_entry_point_is_hooked_or_reviewed(declared, hooked):
    assert unknown(declared, hooked) == []


def test_new_entry_points_are_caught_whatever_their_names(hooked, tmp_path):
    new = ["cuGraphAddNode_v9", "cuStreamBeginEncore", "cuMemFree_v2_ptsz", "cuEventQuery_v2"]
    header = tmp_path / "cuda.h"
    header.write_text("".join(f"CUresult {name}(int x);" for name in ["cuEventQuery", *new]))
    assert unknown(declared_in(header), hooked) == new


def test_versions_are_those_of_the_header(hooked):
    source = (REPO / "src/preload/entry/versions.c").read_text()
    table = dict(re.findall(r'\{"(cu\w+)", \{([\d, ]+)\}\}', source))
    typedefs = cuda_header("cudaTypedefs.h").read_text()
    for name in {symbol.split("_")[0] for symbol in hooked}:
        later = sorted(set(map(int, re.findall(rf"PFN_{name}_v(\d+)\)", typedefs))))[1:]
        assumed = table.get(name, "3020" if f"{name}_v2" in hooked else "")
        assert [int(n) for n in assumed.replace(",", " ").split()][: len(later)] == later, name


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
