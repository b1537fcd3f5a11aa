"""A worker that its own parent ends has ended normally. Any other kill leaves the run unjudged."""

import os
import signal
import sys

import pytest

from cli.helpers import actor, announced_pid, failing, last_line
from support.build import toolkit_folder

TASK = """
import ctypes, multiprocessing.pool, signal, sys

def task(leaks):
    runtime, buffer = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
    assert not runtime.cudaMalloc(ctypes.byref(buffer), ctypes.c_size_t(4096))
    if not leaks:
        runtime.cudaFree(buffer)
"""

POOL = """
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[2]).Pool(3) as workers:
        workers.map(task, [sys.argv[3] == "leaks"] * 300)
"""

SERVES = """
multiprocessing.pool.mapstar((task, [True] * 50))
print(flush=True)
signal.pause()
"""

PARENT = """
import os, signal, subprocess, sys
worker = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE, start_new_session=True)
worker.stdout.readline()
exec(sys.argv[1])
worker.wait()
"""

FORK_SERVER = """
import multiprocessing, os, sys

def work(pipe):
    os.dup2(pipe.fileno(), 1)
    os.execv(sys.argv[1], sys.argv[1:])

if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.set_start_method("forkserver")
    multiprocessing.Process(target=work, args=[theirs], daemon=True).start()
    os.read(ours.fileno(), 1)
"""

ENDS = ["worker.terminate()", "worker.kill()", "os.killpg(worker.pid, signal.SIGTERM)"]


def check_parent(cmt, end, *worker):
    return cmt.check(sys.executable, "-c", PARENT, end, *worker, "sleep=100000")


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(("kind", "status"), [("frees", 0), ("leaks", 23)])
def test_a_pool(cmt, method, kind, status):
    (cmt.folder / "pool.py").write_text(TASK + POOL)
    runtime = next(toolkit_folder("lib64", "lib").glob("libcudart.so.??"))
    for _ in range(3):
        command = [sys.executable, "pool.py", runtime if cmt.gpu else runtime.name, method, kind]
        result = cmt.check(*command)
        assert result.status == status, result.stderr


@pytest.mark.parametrize("end", ENDS)
def test_what_a_stopped_worker_holds_is_live(cmt, end):
    result = check_parent(cmt, end, actor(cmt), "cache")
    assert (result.status, result.finding("live")["bytes"]) == (0, 256), result.stderr
    assert result.report["processes"][0]["stopped_by_parent"]
    assert "no leak" not in last_line(result.stderr)
    assert cmt.cli("check", *cmt.recordings()).status == 0


def test_a_stopped_workers_growth_fails(cmt):
    result = check_parent(cmt, ENDS[0], actor(cmt), "trials=100")
    assert (result.status, list(failing(result.report))) == (23, ["load_batch"])


def test_a_stopped_python_workers_calls_of_the_runtime_grow(cmt):
    """Python changes its own native frames once a function is warm, which splits the stack."""
    (cmt.folder / "worker.py").write_text(TASK + SERVES)
    runtime = next(toolkit_folder("lib64", "lib").glob("libcudart.so.??"))
    worker = sys.executable, "worker.py", runtime if cmt.gpu else runtime.name
    assert check_parent(cmt, ENDS[0], *worker).finding("growth")["failing"]


@pytest.mark.parametrize(("work", "status"), [("", 23), ("cudaDeviceSynchronize();", 0)])
def test_a_loop_that_only_allocates_grows_unless_work_follows_it(cmt, work, status):
    source = f"""
        #include <cuda_runtime_api.h>
        #include <unistd.h>
        int main(void)
        {{
            void *block;
            for (int i = 0; i < 40; i++)
                cudaMalloc(&block, 1 << 20);
            for (int i = 0; i < 40; i++) {{ {work} }}
            write(1, "\\n", 1);
            pause();
        }}
    """
    result = check_parent(cmt, ENDS[0], cmt.compile(source))
    assert result.status == status, result.stderr


def test_a_worker_behind_a_shell_ends_with_its_group(cmt):
    result = check_parent(cmt, ENDS[2], "sh", "-c", '"$0" "$@"; true', actor(cmt), "cache")
    assert result.status == 0, result.stderr


def test_a_worker_that_a_fork_server_started(cmt):
    (cmt.folder / "server.py").write_text(FORK_SERVER)
    result = cmt.check(sys.executable, "server.py", actor(cmt), "cache", "sleep=100000")
    assert (result.status, result.finding("live")["bytes"]) == (0, 256), result.stderr


def test_a_worker_whose_recording_the_job_has_removed(cmt):
    end = "os.system('rm -r $CUMEMTRACE_DIR'); worker.terminate()"
    result = check_parent(cmt, end, actor(cmt), "cache")
    assert (result.status, result.finding("live")["bytes"]) == (0, 256), result.stderr


def test_under_a_bare_preload(cmt):
    command = [sys.executable, "-c", PARENT, ENDS[0], actor(cmt), "cache", "sleep=100000"]
    assert cmt.preload(*command, options={"dir": "traces"}).status == 0
    assert cmt.cli("check", "traces").status == 0


@pytest.mark.parametrize(
    "end",
    [
        "os.system(f'kill {worker.pid}')",
        "worker.send_signal(signal.SIGSEGV)",
        "os.system(f'kill -9 {worker.pid}'); os.waitid(os.P_PID, worker.pid, os.WEXITED |"
        " os.WNOWAIT); os.kill(worker.pid, signal.SIGTERM)",
    ],
    ids=["by a sibling", "by a crash", "before its parent tried"],
)
def test_any_other_kill_is_incomplete(cmt, end):
    assert check_parent(cmt, end, actor(cmt), "cache").status == 125


def test_a_job_that_timeout_cuts_off_is_incomplete(cmt):
    script = 'timeout 1000 "$0" cache sleep=100000; true'
    process = cmt.start("sh", "-c", script, actor(cmt), how="check")
    pid = announced_pid(process.wait_for("sleeping"))
    os.kill(os.getpgid(pid), signal.SIGALRM)
    assert process.finish().status == 125


@pytest.mark.parametrize(("act", "status"), [("use", 0), ("cache", 23)])
def test_daemon_is_a_normal_end(cmt, act, status):
    result = cmt.check(actor(cmt), act, "daemon", "sleep=1")
    assert (result.status, result.report["processes"][0]["ended"]) == (status, "exit")
    assert "sleeping" in result.stdout
