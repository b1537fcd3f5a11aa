"""Every name that the tracer exports can take the place of one in the traced program."""

from pathlib import Path

from package import elf


def test_exports_are_the_pinned_ones(build):
    pinned = (Path(__file__).parent / "exports.txt").read_text().split()
    assert elf.exports(build.library) == pinned


def test_tracer_brings_no_library_into_the_programs_scope(build):
    assert set(elf.needed_beyond_glibc(build.library)) <= {"libgcc_s.so.1"}
