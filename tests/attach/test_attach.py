"""`cumemtrace attach` and `detach`, on native programs."""

import json
import re
import signal
import time

import pytest

from attach.jobs import PROGRAMS, findings, maps, notices, report_of, serve_more, succeed
from support.process import wait_until

MIB = 1 << 20


@pytest.fixture
def server(cmt, job):
    return job(cmt.program("attach-server", "static"), word="served")


def check_leak(finding):
    source = (PROGRAMS / "server.cpp").read_text().splitlines()
    assert source[finding["site"]["line"] - 1].endswith("// leaks")
    assert finding["call"] == "cudaMalloc"
    assert finding["per_iteration"]["bytes"] == pytest.approx(65536, rel=0.02)


def check_unharmed(server):
    result = server.finish()
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout.endswith("0 failures\n")


def test_a_running_server_gets_its_line_and_rate(cmt, job, variant, keep):
    server = job(cmt.program("attach-server", variant), word="served")
    began = time.monotonic()
    succeed(cmt, "attach", server.pid)
    serve_more(server, 2)
    report = report_of(cmt, "report", "--pid", server.pid)
    keep(f"{time.monotonic() - began:.1f} s\n" + succeed(cmt, "report", "--pid", server.pid).stdout)
    check_leak(*findings(report, "growth"))
    assert "server.cpp" in succeed(cmt, "top", "--pid", server.pid).stdout
    check_unharmed(server)


def test_earlier_memory_is_one_line_and_its_free_no_finding(cmt, server):
    succeed(cmt, "attach", server.pid)
    [process] = report_of(cmt, "report", "--pid", server.pid)["processes"]
    before = process["devices"][0]["balance"]
    assert before["earlier"] > 96 * MIB
    assert before["context"] == 0
    server.send()
    server.wait_for("freed")

    def after_free():
        report = report_of(cmt, "report", "--pid", server.pid)
        earlier = report["processes"][0]["devices"][0]["balance"]["earlier"]
        return earlier < before["earlier"] - 24 * MIB and report

    report = wait_until(after_free, lambda: "the balance sheet never showed the free", timeout=20)
    assert {finding["kind"] for finding in report["findings"]} <= {"growth", "live"}
    assert {notice["kind"] for notice in report["notices"]} == {"info", "unfinished"}
    check_unharmed(server)


FREES_TWICE = """
    #include <cuda_runtime.h>
    #include <stdio.h>
    int main(void) {
        void *block;
        cudaMalloc(&block, 4096);
        puts("ready");
        fflush(stdout);
        getchar();
        cudaFree(block);
        cudaFree(block);
        puts("freed");
        fflush(stdout);
        getchar();
    }
"""


def test_an_earlier_block_that_is_freed_twice_is_a_bad_free(cmt, job):
    program = job(cmt.compile(FREES_TWICE))
    succeed(cmt, "attach", program.pid)
    program.send()
    program.wait_for("freed")
    [finding] = findings(report_of(cmt, "report", "--pid", program.pid), "invalid-free")
    assert finding["count"] == 1
    assert "before tracing began, this is its second free" in finding["hint"]


@pytest.mark.parametrize("form", ["text", "json", "html", "markdown", "sarif", "junit", "github"])
def test_every_report_says_when_tracing_began(cmt, server, form):
    text = succeed(cmt, "attach", server.pid, "--duration", "50ms", "--format", form).stdout
    assert re.search(r"tracing began at 20\d\d-\d\d-\d\d \d\d:\d\d:\d\d UTC", text)


def test_duration_reports_and_stops(cmt, server):
    report = report_of(cmt, "attach", server.pid, "--duration", "1s", "--dir", "kept")
    check_leak(*findings(report, "growth"))
    assert "was stopped" in notices(report)
    assert ".cmt" not in maps(server)
    [recording] = (cmt.folder / "kept").glob("*.cmt")
    stopped = recording.read_bytes()
    serve_more(server)
    assert recording.read_bytes() == stopped
    check_unharmed(server)
    check_leak(*findings(report_of(cmt, "report", recording), "growth"))


def test_an_interrupt_ends_the_duration_early(cmt, server):
    attach = cmt.start("attach", server.pid, "--duration", "1h", how="cli")
    attach.wait_for("tracing process", "stderr")
    serve_more(server, 2)
    attach.signal(signal.SIGINT)
    assert "server.cpp" in attach.finish().stdout
    assert ".cmt" not in maps(server)


def test_a_job_that_ends_meanwhile_is_judged(cmt, server):
    attach = cmt.start("attach", server.pid, "--duration", "1h", "-o", "r.json", how="cli")
    attach.wait_for("tracing process", "stderr")
    serve_more(server)
    check_unharmed(server)
    assert re.search(r"^leak: .*server\.cpp", attach.finish().stdout, re.MULTILINE | re.DOTALL)


def test_each_attach_starts_afresh(cmt, server):
    succeed(cmt, "attach", server.pid)
    assert "traced already" in succeed(cmt, "attach", server.pid).stderr
    succeed(cmt, "attach", server.pid, "--duration", "0")
    assert ".cmt" in maps(server)
    serve_more(server, 3)
    succeed(cmt, "detach", server.pid)
    [first] = report_of(cmt, "report", "--pid", server.pid)["processes"]
    assert "is attached" in cmt.cli("detach", server.pid).stderr
    succeed(cmt, "attach", server.pid)
    [second] = report_of(cmt, "report", "--pid", server.pid)["processes"]
    assert second["began_ns"] > first["began_ns"]
    assert second["recording"] != first["recording"]
    check_unharmed(server)


def test_children_are_taken_and_a_launcher_is_left_alone(cmt, job):
    program = cmt.program("attach-server")
    launcher = job("bash", "-c", f"{program} <&0 & {program} <&0; wait")
    launcher.wait_for("ready", count=2)
    report = report_of(cmt, "attach", launcher.pid, "--duration", "1s")
    assert len(report["processes"]) == 2
    assert len(findings(report, "growth")[0]["pids"]) == 2
    assert "libcumemtrace" not in maps(launcher)
    assert launcher.finish().stdout.count("0 failures") == 2


STARTS_A_SERVER = """
    #include <cuda_runtime.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        cudaFree(0);
        puts("ready");
        fflush(stdout);
        getchar();
        if (argc > 2 && fork())
            return pause();
        execl(argv[1], argv[1], NULL);
    }
"""


@pytest.mark.parametrize("how", [[], ["in a child"]])
def test_duration_takes_a_program_that_is_started_meanwhile(cmt, job, how):
    launcher = job(cmt.compile(STARTS_A_SERVER), cmt.program("attach-server"), *how)
    attach = cmt.start("attach", launcher.pid, "--duration", "1h", "--format", "json", how="cli")
    attach.wait_for("tracing process", "stderr")
    launcher.send()
    attach.wait_for("(attach-server)", "stderr", timeout=30)
    serve_more(launcher, 2)
    attach.signal(signal.SIGINT)
    check_leak(*findings(json.loads(attach.finish().stdout), "growth"))


def test_duration_reports_forked_workers_that_have_ended(cmt, job):
    program = cmt.compile("""
        #include <cuda_runtime.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            puts("ready");
            fflush(stdout);
            getchar();
            for (int i = 0; i < 3; i++) {
                void *block;
                if (fork() == 0)
                    return cudaMalloc(&block, 1000);
                wait(NULL);
            }
        }
    """)
    parent, stranger = job(program), job(program)
    succeed(cmt, "attach", stranger.pid)
    attach = cmt.start("attach", parent.pid, "--duration", "1h", "--format", "json", how="cli")
    attach.wait_for("tracing process", "stderr")
    stranger.finish("\n")
    parent.finish("\n")
    [leak] = findings(json.loads(attach.finish().stdout), "leak")
    assert (leak["bytes"], len(leak["pids"])) == (3000, 3)


def test_a_full_queue_that_turns_over_does_not_fail(cmt, job):
    queue = job(
        cmt.compile("""
        #include <cuda_runtime.h>
        #include <poll.h>
        #include <stdio.h>
        static void *ring[20000];
        int main(void) {
            for (int i = 0; i < 20000; i++)
                cudaMalloc(&ring[i], 512);
            for (int i = 0; !poll(&(struct pollfd){0, POLLIN}, 1, 1); i++) {
                cudaFree(ring[i % 20000]);
                cudaMalloc(&ring[i % 20000], 512);
                if (i % 100 == 0 && puts("served"))
                    fflush(stdout);
            }
        }
    """),
        word="served",
    )
    succeed(cmt, "attach", queue.pid)
    serve_more(queue, 4)
    [rise] = findings(report_of(cmt, "report", "--pid", queue.pid), "growth")
    assert not rise["failing"]
    assert "taking their places" in rise["growth"]["doubt"]


def test_a_pool_that_cannot_be_entered_makes_the_report_incomplete(cmt, job):
    pool = cmt.compile("int pool;", "pool.c", ["-shared"], runtime=False, output="librmm.so")
    server = job(cmt.program("attach-server"), word="served", env={"LD_PRELOAD": pool})
    report = report_of(cmt, "attach", server.pid, "--duration", "0")
    [gap] = (notice for notice in report["notices"] if notice["kind"] == "incomplete")
    assert "the pool RMM was loaded before tracing began" in gap["message"]


WAITS_FIRST = """
    #include <cuda_runtime.h>
    #include <stdio.h>
    #include <stdlib.h>
    static void *late;
    static void free_late(void) { cudaFree(late); }
    static void goodbye(void) { puts("goodbye"); fflush(stdout); }
    int main(void) {
        void *block;
        at_quick_exit(goodbye);
        puts("ready");
        fflush(stdout);
        int letter = getchar();
        cudaMalloc(&late, 500);
        atexit(free_late);
        cudaMalloc(&block, 1000);
        if (letter == 'q')
            quick_exit(9);
        if (letter == 'r')
            cudaDeviceReset();
        return 3;
    }
"""


def test_a_process_is_joined_before_it_uses_cuda(cmt, job):
    process = job(cmt.compile(WAITS_FIRST))
    succeed(cmt, "attach", process.pid)
    assert process.finish("\n").status == 3
    report = report_of(cmt, "report", *cmt.recordings())
    assert [leak["bytes"] for leak in findings(report, "leak")] == [1000]


def test_quick_exit_keeps_its_handlers_and_status(cmt, job):
    process = job(cmt.compile(WAITS_FIRST))
    succeed(cmt, "attach", process.pid)
    result = process.finish("q")
    assert (result.status, result.stdout, result.stderr) == (9, "ready\ngoodbye\n", "")


def test_a_reset_of_an_earlier_context_is_seen(cmt, job):
    process = job(cmt.compile(WAITS_FIRST.replace("at_quick_exit(goodbye)", "cudaFree(0)")))
    succeed(cmt, "attach", process.pid)
    process.finish("r")
    assert findings(report_of(cmt, "report", *cmt.recordings()), "free-after-teardown")


def test_a_library_at_an_unloaded_ones_address_gets_its_own_stack(cmt, job):
    for name, room in ("first", 8), ("other", 800):
        source = f"""
            #include <cuda_runtime.h>
            void work(void) {{ void *{name}[{room}]; cudaMalloc({name}, {room}); }}
        """
        cmt.compile(source, f"{name}.c", ["-shared", "-fPIC"], output=f"{name}.so")
    host = cmt.compile("""
        #include <cuda_runtime.h>
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            cudaFree(0);
            puts("ready");
            fflush(stdout);
            getchar();
            for (int i = 0; i < 2; i++) {
                void *plugin = dlopen(i ? "./other.so" : "./first.so", RTLD_NOW);
                ((void (*)(void))dlsym(plugin, "work"))();
                dlclose(plugin);
            }
        }
    """)
    process = job(host)
    succeed(cmt, "attach", process.pid)
    assert process.finish("\n").status == 0
    leaks = findings(report_of(cmt, "report", *cmt.recordings()), "leak")
    assert {leak["bytes"]: leak["site"]["file"][-7:] for leak in leaks} == {
        8: "first.c",
        800: "other.c",
    }
