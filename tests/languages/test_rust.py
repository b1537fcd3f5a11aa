"""A Rust program that reaches CUDA through a crate from the registry."""

import re
import shutil

import pytest

from languages.sources import PROGRAMS, build_with, cuda_flags, line, own_lines

# The legacy scheme is chosen by not naming one, for as long as it is the compiler's default.
SCHEMES = {"default": [], "v0": ["-Csymbol-mangling-version=v0"]}


def build_trainer(cmt, *flags):
    crate = cmt.folder / ".cargo/registry/src/index.crates.io-0123456789abcdef/buffers-1.0.0/src"
    crate.mkdir(parents=True)
    shutil.copy(PROGRAMS / "buffers.rs", crate / "lib.rs")
    flags = ["--edition=2021", *flags]
    build_with(cmt, "rustc", *flags, "--crate-type=rlib", "--crate-name=buffers", crate / "lib.rs")
    link = [f"-Clink-arg={flag}" for flag in cuda_flags()[1]]
    source = PROGRAMS / "trainer.rs"
    build_with(cmt, "rustc", *flags, *link, "--extern=buffers=libbuffers.rlib", source)
    return cmt.folder / "trainer"


def assert_demangled(result):
    for finding in result.findings():
        for frame in finding["stack"]:
            assert not re.search(r"^_[ZR]|\$LT\$|::h[0-9a-f]{16}", frame["function"] or "")


@pytest.mark.parametrize(("scheme", "level"), [("default", 0), ("v0", 0), ("v0", 2)])
def test_the_users_lines_are_blamed_and_not_the_crates(cmt, scheme, level):
    result = cmt.check(build_trainer(cmt, "-g", f"-Copt-level={level}", *SCHEMES[scheme]))
    assert result.status == 23
    assert_demangled(result)

    twice = result.finding("double-free")
    sites = [(event["site"]["function"], event["site"]["line"]) for event in twice["history"]]
    comments = "allocates", "frees", "frees again"
    assert sites == [("trainer::step", line("trainer.rs", comment)) for comment in comments]
    assert re.fullmatch(r"buffers::DeviceBuffer<\w+>::drop", twice["stack"][0]["function"])

    leak = result.finding("leak")
    lines = [(re.sub(r"<\w+>", "", function), number) for function, number in own_lines(leak)]
    assert lines == [
        ("trainer::Model::load::{closure}", line("trainer.rs", "leaks")),
        ("trainer::Model::load", line("trainer.rs", "leaks")),
        ("trainer::main", line("trainer.rs", "loads")),
    ]
    assert leak["bytes"] == 1200


@pytest.mark.parametrize("scheme", SCHEMES)
def test_without_debug_information_the_standard_library_is_still_known(cmt, scheme):
    result = cmt.check(build_trainer(cmt, *SCHEMES[scheme]))
    assert_demangled(result)
    callers = [function for function, _ in own_lines(result.finding("double-free"))]
    assert callers[1:] == ["trainer::step", "trainer::main"]
