"""Beside a clean process, a leaking one cannot go missing: the result is its leak or incomplete."""

import os
import sys
import time

import pytest

from cli.helpers import actor, failing, last_line
from support.machine import in_namespace

LEAK = {"make_cache": 256}


def check_script(cmt, script, **settings):
    return cmt.check("sh", "-c", f'"$0" use; {script}', actor(cmt), **settings)


def assert_leak(result):
    assert (result.status, failing(result.report)) == (23, LEAK), result.stderr
    assert len(result.report["processes"]) == 2
    assert not [notice for notice in result.report["notices"] if notice["blocking"]]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can drop root")
@pytest.mark.parametrize(("end", "status"), [("exit=0", 23), ("die=9", 125)])
def test_a_child_that_drops_root(cmt, end, status):
    result = check_script(cmt, f'"$0" become=65534 cache {end}; true')
    assert result.status == status, result.stderr
    if status == 23:
        assert_leak(result)
    else:
        assert "could make no file for its recording" in last_line(result.stderr)


@pytest.mark.parametrize("inodes", [2, 4])
def test_a_folder_with_no_inodes_left(cmt, inodes):
    mount = f'mount -t tmpfs -o nr_inodes={inodes} none "$TMPDIR" && exec "$@"'
    check = [cmt.build.cli, "check", "--", "sh", "-c", '"$0" use; "$0" cache', actor(cmt)]
    result = cmt.untraced(*in_namespace(), "sh", "-c", mount, "sh", *check)
    assert result.status == 23, result.stderr
    assert "1 leak (256 B)" in last_line(result.stderr)


@pytest.mark.parametrize(
    "script",
    [
        '"$0" cache; rm -r "$TMPDIR"/*',
        '"$0" cache; mv "$CUMEMTRACE_DIR" elsewhere',
        '"$0" cache; for f in "$CUMEMTRACE_DIR"/*.cmt; do mv "$f" "$f.cmt"; done',
        'CUMEMTRACE_DIR=elsewhere "$0" cache; rm -r elsewhere',
        '(ulimit -f 0; "$0" cache) 2>&1 | cat',
    ],
)
def test_a_job_that_takes_the_recordings_away(cmt, script):
    result = check_script(cmt, script)
    assert_leak(result)
    kept = [process["recording"] for process in result.report["processes"]]
    assert cmt.cli("check", *kept).status == 23


def test_a_recording_that_is_removed_while_it_grows(cmt):
    process = cmt.start(actor(cmt), "use", "wait", "trials=9000", "cache", how="check")
    process.wait_for("ready")
    cmt.recordings()[0].unlink()
    result = process.finish("\n")
    assert failing(result.report) == LEAK | {"load_batch": 9_000_000}
    assert not [notice for notice in result.report["notices"] if notice["blocking"]]


def test_a_child_with_a_private_temporary_folder(cmt):
    private = " ".join(in_namespace()) + """ sh -c 'mount -t tmpfs none "$TMPDIR" && "$0" cache'"""
    assert_leak(check_script(cmt, private + ' "$0"'))


def test_a_brief_child_with_its_own_folder_and_network(cmt):
    inner = """ sh -c 'mount -t tmpfs none "$TMPDIR" && "$0" cache' "$0" """
    assert_leak(check_script(cmt, " ".join(in_namespace("--net")) + inner))


def test_a_child_with_its_own_network_and_no_file(cmt):
    inner = """ sh -c 'mount -t tmpfs -o ro none "$TMPDIR" && "$0" cache; true' "$0" """
    result = check_script(cmt, " ".join(in_namespace("--net")) + inner)
    assert result.status == 125, result.stderr
    assert "could make no file for its recording" in last_line(result.stderr)


def test_a_child_that_keeps_the_tracer_and_drops_its_variables(cmt):
    bare = 'env -i LD_PRELOAD="$LD_PRELOAD" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" TMPDIR="$TMPDIR"'
    assert_leak(check_script(cmt, bare + ' "$0" cache; true'))
    assert check_script(cmt, bare + ' "$0" use; true').status == 0


def test_a_child_of_an_inner_run_with_its_own_folder(cmt):
    inner = f"{cmt.build.cli} run {'' if cmt.gpu else '--simulate'} --dir inner --"
    assert_leak(check_script(cmt, inner + ' "$0" cache'))
    assert check_script(cmt, inner + ' "$0" use').status == 0


def test_another_run_leaves_a_long_runs_recordings_alone(cmt):
    process = cmt.start("sh", "-c", '"$0" use; "$0" cache; "$0" wait', actor(cmt), how="check")
    process.wait_for("ready")
    recordings = cmt.recordings()
    long_ago = time.time() - 30 * 24 * 3600
    for path in *recordings, recordings[0].parent:
        os.utime(path, (long_ago, long_ago))
    cmt.run("true")
    assert sorted(cmt.recordings()) == sorted(recordings)
    assert_leak(process.finish("\n"))


def test_a_process_beyond_the_limit_on_descriptors_is_missed(cmt):
    script = 'for i in $(seq 40); do "$0" use; done; "$0" cache; rm -r "$TMPDIR"/*'
    check = [cmt.build.cli, "check", "--", "sh", "-c", script, actor(cmt)]
    result = cmt.untraced("sh", "-c", 'ulimit -n 40 && exec "$@"', "sh", *check)
    assert result.status == 125
    assert "is gone" in last_line(result.stderr)


@pytest.mark.parametrize(
    "escape",
    [
        "LD_PRELOAD=libm.so.6",
        "env -u LD_PRELOAD",
        "exec env -u LD_PRELOAD",
        'env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH"',
    ],
)
def test_a_brief_child_without_the_tracer(cmt, escape):
    result = check_script(cmt, f'sleep 0.2; {escape} "$0" cache; true')
    assert result.status == 125
    assert "(actor)" in last_line(result.stderr)
    assert "LD_PRELOAD" in last_line(result.stderr)


def test_a_traced_program_that_becomes_an_untraced_one(cmt):
    source = """
        #include <cuda_runtime_api.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(int argc, char **argv)
        {
            cudaFree(NULL);
            unsetenv("LD_PRELOAD");
            return execv(argv[1], argv + 1);
        }
    """
    result = cmt.check(cmt.compile(source), actor(cmt), "cache")
    assert result.status == 125, result.stderr
    assert "(actor)" in last_line(result.stderr)


def test_a_shell_that_becomes_an_untraced_program_is_looked_at_again(cmt):
    script = '"$0" use; sleep 0.3; exec env -u LD_PRELOAD -u CUDASIM_ANNOUNCE "$0" cache wait'
    process = cmt.start("sh", "-c", script, actor(cmt), how="check")
    process.wait_for("not the tracer", "stderr")
    assert process.finish("\n").status == 125


def test_a_message_without_the_password_is_ignored(cmt):
    script = """if True:
        import os, socket, subprocess, sys
        subprocess.run([sys.argv[1], "use"], check=True)
        key = os.environ["CUMEMTRACE_RUN_KEY"].encode()
        password = key[27:] if sys.argv[2] == "right" else b"0" * 16
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(b"\\0" + key[:27])
            line.sendall(password + b"B/absent.cmt\\0")
    """
    for password, status in ("wrong", 0), ("right", 125):
        assert cmt.check(sys.executable, "-c", script, actor(cmt), password).status == status
