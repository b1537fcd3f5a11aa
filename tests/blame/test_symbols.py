"""Names, files and lines, however the program was built and wherever its files have gone."""

import ctypes.util
import json
import os
import re
import shutil
import subprocess
import time

import pytest

from blame.programs import LEAK, line_of


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def notices(report):
    return " ".join(notice["message"] for notice in report["notices"])


def report_again(cmt, *options):
    """The JSON report of the recording that an earlier run left."""
    cmt.cli("report", "-o", cmt.folder / "again.json", *options, cmt.recordings()[-1])
    return json.loads((cmt.folder / "again.json").read_text())


def assert_exact(finding):
    lines = [(frame["function"], frame["line"]) for frame in finding["stack"]]
    assert lines == [("Net::forward", line_of(LEAK, "leaks")), ("main", line_of(LEAK, "calls"))]
    assert finding["site"] == finding["stack"][0]
    assert (finding["call"], finding["bytes"]) == ("cudaMalloc", 100)


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2",
        "-O2 -flto",
        "-O2 -gdwarf-4 -gz -no-pie",
        "-O2 -gsplit-dwarf -Wl,--build-id=none",
    ],
)
def test_the_line_is_exact_in_any_build(cmt, flags):
    leak = cmt.check(cmt.compile(LEAK, "net.cpp", flags.split())).finding("leak")
    assert_exact(leak)
    assert leak["site"]["file"] == str(cmt.folder / "net.cpp")
    assert leak["site"]["source"].startswith("cudaMalloc(&out")
    assert leak["site"].get("inlined", False) == (flags != "-O0")


def test_without_debug_information_the_function_is_named(cmt):
    result = cmt.check(cmt.compile(LEAK, "net.cpp", ["-g0"]))
    leak = result.finding("leak")
    assert (leak["call"], leak["site"]["function"]) == ("cudaMalloc", "Net::forward")
    assert not leak["site"].get("line")
    assert notices(result.report).count("-g") == 1


def test_a_stripped_program_gives_an_offset_that_addr2line_takes(cmt):
    program = cmt.compile(LEAK, "net.cpp", ["-O2"])
    tool("strip", program, "-o", cmt.folder / "bare")
    site = cmt.check(cmt.folder / "bare").finding("leak")["site"]
    assert site["module"] == "bare"
    assert not site.get("function")
    where = tool("addr2line", "-i", "-e", program, hex(int(str(site["offset"]), 0) - 1))
    assert f"net.cpp:{line_of(LEAK, 'leaks')}" in where


def test_a_stripped_static_runtime_is_not_blamed(cmt):
    program = cmt.program("leaks-overwritten_pointer", "static")
    tool("strip", program, "-o", cmt.folder / "bare")
    known, bare = (cmt.check(each).finding("leak") for each in (program, cmt.folder / "bare"))
    assert bare["site"]["offset"] == known["site"]["offset"]
    assert bare["call"] == "cudaMalloc"


def split_off(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", program, debug_file)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_is_found_by_its_link(cmt, build_id):
    program = cmt.compile(LEAK, "net.cpp", [f"-Wl,--build-id={build_id}"])
    split_off(program, cmt.folder / ".debug/net.debug")
    assert_exact(cmt.check(program).finding("leak"))

    other = cmt.compile("\n" + LEAK, "other.cpp", [f"-Wl,--build-id={build_id}"])
    split_off(other, cmt.folder / ".debug/net.debug")
    assert not report_again(cmt)["findings"][0]["site"].get("line")


def build_id_of(program):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", program)).group(1)


@pytest.mark.skipif(not ctypes.util.find_library("debuginfod"), reason="needs libdebuginfod")
def test_a_server_is_asked_only_on_request(cmt):
    program = cmt.compile(LEAK, "net.cpp", ["-Wl,--build-id"])
    split_off(program, cmt.folder / f"server/buildid/{build_id_of(program)}/debuginfo")
    cache = cmt.folder / "cache"
    env = {"DEBUGINFOD_URLS": (cmt.folder / "server").as_uri(), "DEBUGINFOD_CACHE_PATH": cache}
    assert not cmt.check(program, env=env).finding("leak")["site"].get("line")
    assert not cache.exists()
    assert_exact(cmt.check(program, env=env, options=["--debuginfod"]).finding("leak"))


def test_a_debug_file_is_found_by_its_build_id(cmt):
    program = cmt.compile(LEAK, "net.cpp", ["-Wl,--build-id"])
    digits = build_id_of(program)
    split_off(program, cmt.folder / f"root/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    assert_exact(cmt.check(program, options=["--sysroot", cmt.folder / "root"]).finding("leak"))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_rebuilt_binary_gives_no_wrong_lines(cmt, build_id):
    program = cmt.compile(LEAK, "net.cpp", [f"-Wl,--build-id={build_id}"])
    cmt.check(program)
    saved = cmt.folder / "root" / program.relative_to("/")
    saved.parent.mkdir(parents=True)
    shutil.copy2(program, saved)
    cmt.compile("\n\n" + LEAK, "net.cpp", [f"-Wl,--build-id={build_id}"])

    report = report_again(cmt)
    assert "rebuilt" in notices(report)
    assert not any(frame.get("line") for frame in report["findings"][0]["stack"])

    report = report_again(cmt, "--sysroot", cmt.folder / "root")
    assert_exact(report["findings"][0])
    assert "source" not in report["findings"][0]["site"]


WAITS = """\
#include <cuda_runtime_api.h>
#include <stdio.h>
int main(void)
{
    void *p;
    cudaMalloc(&p, 8); // leaks
    fputs("ready", stderr);
    getchar();
}
"""


def test_a_program_that_is_rebuilt_while_it_runs_keeps_its_lines(cmt):
    process = cmt.start(cmt.compile(WAITS))
    process.wait_for("ready", "stderr")
    cmt.compile("int main(void) { return 0; }")
    site = process.finish().finding("leak")["site"]
    assert site["line"] == line_of(WAITS, "leaks")
    assert "source" not in site


def test_an_edited_source_is_not_quoted(cmt):
    program = cmt.compile(LEAK, "net.cpp")
    earlier = time.time() - 60
    os.utime(program, (earlier, earlier))
    leak = cmt.check(program).finding("leak")
    assert_exact(leak)
    assert "source" not in leak["site"]


def test_a_pipe_in_place_of_a_file_is_not_opened(cmt):
    program = cmt.compile(LEAK, "net.cpp")
    cmt.check(program)
    for path in (cmt.folder / "net.cpp", program):
        path.unlink()
        os.mkfifo(path)
        report = report_again(cmt)
        assert report["findings"][0]["bytes"] == 100
    assert "not found" in notices(report)
