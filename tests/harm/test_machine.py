"""Trouble with the machine costs the trace at most, and never in silence."""

import re

import pytest

from harm.compare import harmless, outline, recorded
from support.machine import in_namespace

ALL_BLOCKS = r"in 20,?000 blocks .*\(200000 bytes\)"

LEAKY = """
    #include <cuda_runtime_api.h>
    int main(void)
    {
        void *block;
        return cudaMalloc(&block, 1000);
    }
"""


def test_missing_folder_is_made(cmt):
    result = harmless(cmt, cmt.program("harm-many_blocks"), 100, options={"dir": "new/deep"})
    assert outline(result.report) == ["leak 1000"]
    assert [path.parent for path in cmt.recordings()] == [cmt.folder / "new/deep"]


def test_folder_that_cannot_be_made(cmt):
    (cmt.folder / "file").touch()
    result = harmless(cmt, cmt.program("harm-many_blocks"), 100, options={"dir": "file/below"})
    assert "file/below" in result.stderr
    assert outline(result.report) == ["leak 1000"]


def test_folder_removed_during_the_run(cmt):
    process = cmt.start(cmt.program("harm-own_handler"), "before", options={"dir": "doomed"})
    process.wait_for("handled")
    cmt.recordings()[0].unlink()
    (cmt.folder / "doomed").rmdir()
    result = process.finish()
    assert result.status == 0
    assert outline(result.report) == ["leak 1000"]


@pytest.mark.parametrize("mount", ["ro", "size=4k", "size=512k"])
@pytest.mark.parametrize("how", ["preload", "check"])
def test_read_only_or_full_folder(cmt, mount, how):
    (cmt.folder / "disk").mkdir()
    script = f'mount -t tmpfs -o {mount} none disk && exec "$@"'
    command = [cmt.program("harm-many_blocks"), 20000]
    if how == "check":
        command = [cmt.build.cli, "check", "--", *command]
    else:
        command = ["env", f"LD_PRELOAD={cmt.build.library}", *command]
    env = {"CUMEMTRACE_DIR": "disk"}
    result = cmt.untraced(*in_namespace(), "sh", "-c", script, "sh", *command, env=env)
    if how == "check":
        assert (result.status, result.stdout) == (23, "done\n"), result.stderr
    else:
        assert (result.status, result.stdout) == (0, "done\n"), result.stderr
    assert re.search(ALL_BLOCKS, result.stderr), result.stderr


@pytest.mark.parametrize("blocks_of_512_bytes", [16, 1000])
def test_limit_on_file_size(cmt, blocks_of_512_bytes):
    script = f'ulimit -f {blocks_of_512_bytes} && exec "$0" 20000'
    result = harmless(
        cmt, "sh", "-c", script, cmt.program("harm-many_blocks"), options={"output": ""}
    )
    assert re.search(ALL_BLOCKS, result.stderr), result.stderr


@pytest.mark.simulator
def test_two_containers_with_one_pid_and_one_folder(cmt):
    container = in_namespace("--pid", "--fork", "--mount-proc")
    command = [*container, cmt.program("harm-own_handler"), "before"]
    processes = [cmt.start(*command, options={"dir": "common"}) for _ in range(2)]
    for process in processes:
        process.wait_for("handled")
    assert [process["ended"] for process in recorded(cmt)["processes"]] == ["running"] * 2
    for process in processes:
        result = process.finish()
        assert (result.status, outline(result.report)) == (0, ["leak 1000"])
    report = recorded(cmt)
    assert [process["pid"] for process in report["processes"]] == [1, 1]
    assert outline(report) == ["leak 2000"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_rebuilt_binary_is_named_and_gives_no_lines(cmt, build_id):
    flags = [f"-Wl,--build-id={build_id}"]
    assert cmt.preload(cmt.compile(LEAKY, flags=flags)).finding("leak")["site"]["line"] == 6
    cmt.compile("\n" * 50 + LEAKY.replace("1000", "2000"), flags=flags)
    (leak,) = recorded(cmt)["findings"]
    assert (leak["bytes"], leak["site"]["module"]) == (1000, "program")
    assert not leak["site"].get("line")
    text = cmt.cli("report", *cmt.recordings()).stdout
    assert "rebuilt" in text or "changed" in text
