"""The simulator offers NVIDIA's names, layouts and signatures."""

import re
import subprocess
from pathlib import Path

import pytest

from support.build import REPO, toolkit_folder

SOURCE = REPO / "src/sim"
HEADERS = ("cuda.h", "cuda_runtime_api.h")


def tool(*command, source=None):
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def preprocess(source, *flags):
    search = ["-I", REPO / "src", "-isystem", toolkit_folder("include")]
    return tool("cc", "-E", "-P", *search, *flags, "-", source=source)


def exports(library):
    lines = tool("nm", "--dynamic", "--defined-only", library).splitlines()
    return {line.split()[2] for line in lines if line.split()[1] == "T"}


@pytest.fixture(scope="module")
def major():
    return int(preprocess("#include <cuda.h>\nCUDA_VERSION").split()[-1]) // 1000


def test_runtime_exports_the_real_names_and_versions(build, major):
    name = f"libcudart.so.{major}"
    real = exports(toolkit_folder("lib64", "lib") / name)
    assert f"cudaMalloc@@{name}" in real
    assert real - exports(build.sim / name) == set()


def test_driver_exports_the_real_names(build):
    real = exports(toolkit_folder("lib64/stubs", "lib/stubs") / "libcuda.so")
    assert "cuMemAlloc_v2" in real
    missing = real - exports(build.sim / "libcuda.so.1")
    assert {name for name in missing if not name.startswith("cudbg")} == set()


def test_layouts_and_signatures_match_the_headers(major, tmp_path):
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    declared = set(re.findall(r"\b(cu\w+) *\(", preprocess(includes)))
    rows = preprocess(
        """
        #include "sim/runtime/types.h"
        #define PTSZ CALL
        #define PTDS CALL
        #define PASS CALL
        #define PASS_PTSZ CALL
        #define CALL(name, suffix, since, function, needs, ...) ROW(name##suffix, __VA_ARGS__)
        #include "sim/driver/calls.def"
        #undef CALL
        #define CALL(name, function, needs, ...) ROW(name, __VA_ARGS__)
        #include "sim/runtime/calls.def"
        """,
        f"-DCUDASIM_RUNTIME={major}",
    )
    checks = [
        f"SAME_CALL({name}, {types})"
        for name, types in re.findall(r"ROW\((\w+), ([^)]*)\)", rows)
        if name in declared
    ]
    assert len(checks) > 250
    statuses = (SOURCE / "statuses.def").read_text()
    for ours, driver, runtime in re.findall(r'STATUS\((CU_\w+), \d+, "?(\w+)"?, "(\w+)"', statuses):
        checks += [f"SAME_VALUE({ours}, {name});" for name in (driver, runtime) if name != "NULL"]
    (tmp_path / "signatures.h").write_text("\n".join(checks))
    search = ["-I", REPO / "src", "-I", tmp_path, "-isystem", toolkit_folder("include")]
    tool("c++", "-fsyntax-only", "-w", *search, Path(__file__).with_name("abi.cpp"))
