"""A Go program that calls CUDA through cgo."""

import platform
import shutil

import pytest

from languages.sources import PROGRAMS, build_with, cuda_flags, line, own_lines

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def build_trainer(cmt, *flags):
    if cmt.gpu and not shutil.which("go"):
        prebuilt = cmt.build.root / "tests/shared/go-trainer"
        if flags or not prebuilt.exists():
            pytest.skip("needs go")
        return prebuilt
    include, link = cuda_flags()
    env = {"CGO_ENABLED": "1", "CGO_CFLAGS": f"-g -O2 {include[0]}", "CGO_LDFLAGS": " ".join(link)}
    build_with(cmt, "go", "build", *flags, "-o", "trainer", PROGRAMS / "trainer.go", env=env)
    return cmt.folder / "trainer"


def at(function, comment):
    return f"main.{function}", line("trainer.go", comment)


# `go run` and `go test` link with -s -w.
@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["whole", "stripped"])
def test_the_go_callers_of_a_cgo_call_are_shown(cmt, flags):
    result = cmt.check(build_trainer(cmt, *flags))
    assert (result.status, result.report["processes"][0]["ended"]) == (23, "exit"), result.stderr
    leaks = {leak["bytes"]: own_lines(leak) for leak in result.findings("leak")}
    load = at("(*Model).load", "leaks")
    assert leaks.keys() == {300, 50, 1000, 7}
    assert leaks[300] == [load, at("main", "loads often")]
    assert leaks[50] == [load, at("main", "loads once")]
    assert leaks[1000][:2] == [load, at("descend", "loads deep")]
    assert [function for function, _ in leaks[1000]].count("main.descend") == 9
    in_c = [] if flags else [("make_table", line("trainer.go", "in C"))]
    assert leaks[7] == [*in_c, at("main", "calls C")]


def test_an_exit_is_seen_under_a_bare_preload(cmt):
    result = cmt.preload(build_trainer(cmt))
    assert (result.status, len(result.findings("leak"))) == (0, 4), result.stderr


@pytest.mark.parametrize(
    ("ending", "ended", "kind"), [("kill", "killed", "live"), ("exit", "exit", "leak")]
)
def test_a_child_that_is_killed_has_not_exited(cmt, ending, ended, kind):
    result = cmt.check("sh", "-c", f"{build_trainer(cmt)} {ending}; echo $?")
    assert result.stdout == ("137\n" if ending == "kill" else "7\n")
    assert [process["ended"] for process in result.report["processes"]] == [ended]
    assert {finding["kind"] for finding in result.findings()} == {kind}
