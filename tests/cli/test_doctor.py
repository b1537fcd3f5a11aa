"""`doctor` tells a working installation and a traceable program from others."""

import re
import shutil

import pytest

from cli.helpers import actor
from support.build import toolkit_folder

EMPTY = "int main(void) { return 0; }"


def lines(result):
    """{subject: (health, text)}"""
    found = re.findall(r"^(ok|note|FAILED) +(\S+(?: info| \d)?) +(.*)$", result.stdout, re.M)
    return {subject: (health, text) for health, subject, text in found}


def test_a_sound_machine_and_program(cmt):
    result = cmt.cli("doctor", actor(cmt))
    assert result.status == 0, result.stdout
    said = lines(result)
    for subject in "library", "recordings", "program", "debug info", "self-test":
        assert said[subject][0] == "ok"
    assert {"driver", "toolkit", "CUPTI", "libunwind"} <= said.keys()
    assert "plant_leak" in said["self-test"][1]
    assert not cmt.gpu or "on the GPU" in said["self-test"][1]
    assert not cmt.recordings()


def test_a_static_program_cannot_be_traced(cmt):
    result = cmt.cli("doctor", cmt.compile(EMPTY, flags=["-static"], runtime=False))
    assert result.status == 125
    assert "linked statically" in lines(result)["program"][1]


def test_a_stripped_program_with_the_static_runtime(cmt):
    source = "int cudaFree(void *); int main(void) { return cudaFree(0); }"
    static = toolkit_folder("lib64", "lib") / "libcudart_static.a"
    program = cmt.compile(source, flags=[static, "-lrt", "-s"], runtime=False)
    result = cmt.cli("doctor", program)
    assert result.status == 0
    assert lines(result)["simulation"][0] == lines(result)["debug info"][0] == "note"
    assert "nvcc -cudart shared" in result.stdout
    assert cmt.cli("doctor", "--simulate", program).status == 125


@pytest.mark.parametrize(
    ("arguments", "env", "subject"),
    [
        (["./absent"], {}, "program"),
        (["--dir", "/dev/null/x"], {}, "recordings"),
        ([], {"CUMEMTRACE_DEPHT": 3}, "variables"),
    ],
)
def test_names_what_is_wrong(cmt, arguments, env, subject):
    result = cmt.cli("doctor", *arguments, env=env)
    assert result.status == 125
    assert lines(result)[subject][0] == "FAILED"


def test_a_library_that_does_not_load_fails_the_self_test_and_the_gate(cmt):
    for part in "bin", "lib":
        shutil.copytree(cmt.build.root / part, cmt.folder / part, symlinks=True)
    (cmt.folder / "lib/libcumemtrace.so").write_text("not a library\n" * 100)
    result = cmt.untraced("bin/cumemtrace", "doctor")
    assert result.status == 125
    assert lines(result)["library"][0] == lines(result)["self-test"][0] == "FAILED"
    result = cmt.untraced("bin/cumemtrace", "check", "--allow-no-cuda", "--", actor(cmt), "cache")
    assert result.status == 125
    assert "incomplete: the library failed to load" in result.stderr
