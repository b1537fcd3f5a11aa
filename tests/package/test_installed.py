"""Each way to install gives a tree that works elsewhere. scripts/package makes the tarball and the
wheel, and runs these tests with CMT_DIST naming their folder."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from package import elf
from samples import trainer
from support.build import REPO, Build
from support.runner import Runner

PACKAGES = ["tarball", "wheel"]


def package_file(pattern):
    if "CMT_DIST" not in os.environ:
        pytest.skip("needs the packages: run scripts/package")
    (path,) = Path(os.environ["CMT_DIST"]).resolve().glob(pattern)
    return path


def install_tarball(folder, _build):
    subprocess.run(["tar", "-xf", package_file("cumemtrace-*.tar.gz"), "-C", folder], check=True)
    return next(folder.iterdir())


def install_wheel(folder, _build):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--target", folder]
    subprocess.run([*pip, package_file("cumemtrace-*.whl")], check=True)
    return folder / "cumemtrace"


def install_with_cmake(folder, build):
    if not (build.root / "cmake_install.cmake").exists():
        pytest.skip("needs a build folder")
    subprocess.run(["cmake", "--install", build.root, "--prefix", folder / "first"], check=True)
    return Path(shutil.move(folder / "first", folder / "moved"))


INSTALLERS = {"tarball": install_tarball, "wheel": install_wheel, "cmake": install_with_cmake}


@pytest.fixture
def installed(request, build, cmt, tmp_path_factory):
    """Like `cmt`, for a fresh installation."""
    tree = INSTALLERS[request.param](tmp_path_factory.mktemp("installed"), build)
    runner = Runner(Build(tree), cmt.folder, cmt.gpu)
    yield runner
    runner.close()


@pytest.mark.parametrize("installed", INSTALLERS, indirect=True)
def test_traces_the_trainer(installed, cmt, keep):
    program = cmt.program("trainer", "static" if cmt.gpu else "shared")
    assert installed.cli("--library-path").stdout == f"{installed.build.library}\n"
    assert (installed.build.include / "cumemtrace.h").exists()
    for result, status in ((installed.preload(program), 0), (installed.check(program), 23)):
        keep(result.stderr)
        assert result.status == status, result.stderr
        trainer.assert_leak_is_reported(result)


@pytest.mark.parametrize("installed", INSTALLERS, indirect=True)
def test_doctor_finds_nothing_amiss(installed):
    result = installed.cli("doctor", *([] if installed.gpu else ["--simulate"]))
    assert result.status == 0, result.stdout + result.stderr


@pytest.mark.gpu
@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
@pytest.mark.parametrize("installed", PACKAGES, indirect=True)
def test_traces_pytorch(installed, keep):
    result = installed.check(sys.executable, REPO / "tests/gpu/torch_train.py")
    keep(result.stderr)
    assert (result.status, result.report["verdict"]) == (0, "clean"), result.stderr
    assert result.report["processes"][0]["pools"]


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_wheel_has_the_command_and_the_module(installed):
    site = installed.build.root.parent
    env = {"PYTHONPATH": site}
    command = installed.untraced(site / "bin/cumemtrace", "--library-path", env=env)
    assert command.stdout == f"{installed.build.library}\n", command.stderr
    script = "import cumemtrace; cumemtrace.mark('step'); print(cumemtrace.__file__)"
    assert installed.untraced(sys.executable, "-c", script, env=env).stdout.startswith(str(site))


@pytest.mark.parametrize("installed", PACKAGES, indirect=True)
def test_package_needs_only_an_old_glibc(installed):
    tree = installed.build.root
    files = [path for path in tree.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert installed.build.cli in binaries
    for binary in binaries:
        assert elf.newest_glibc(binary) <= (2, 28), binary
        assert all(folder.startswith("$ORIGIN") for folder in elf.search_path(binary)), binary
        assert set(elf.needed_beyond_glibc(binary)) <= {path.name for path in binaries}, binary
    licences = " ".join(path.name for path in (tree / "share/doc/cumemtrace/licenses").iterdir())
    for library in ("elfutils", "jansson", "libunwind", "libiberty", "uthash", "zlib"):
        assert library in licences


@pytest.mark.parametrize("installed", PACKAGES, indirect=True)
def test_copyleft_libraries_come_with_their_texts_and_a_pointer_to_source(installed):
    licences = installed.build.root / "share/doc/cumemtrace/licenses"
    (elfutils,) = licences.glob("elfutils-*")
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in (elfutils / "LGPL-3").read_text()
    assert "GNU GENERAL PUBLIC LICENSE" in (elfutils / "GPL-3").read_text()
    assert f"{elfutils.name}.tar.bz2" in (elfutils / "SOURCE").read_text()
    assert list(licences.glob("libiberty*/LGPL-2*"))
    assert "apt-get source libiberty=" in (licences / "libiberty-dev/SOURCE").read_text()


def test_the_command_links_only_the_demangler_that_has_a_linking_exception(build):
    def demanglers(path):
        rows = (line.split() for line in elf.readelf("--syms", path).splitlines())
        names = {row[7] for row in rows if len(row) >= 8 and row[6] != "UND"}
        return names & {"cplus_demangle", "cplus_demangle_v3", "rust_demangle", "_sch_istable"}

    assert demanglers(build.cli) == {"cplus_demangle_v3"}
    assert "rust_demangle" in demanglers(build.root / "lib/cumemtrace/libiberty-rust.so")
