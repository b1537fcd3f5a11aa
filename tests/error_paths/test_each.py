"""check --fail-alloc each, on programs whose error paths are right or wrong in known ways."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import pytest

from support.build import toolkit_folder
from support.process import wait_until

HEADER = """\
#include <assert.h>
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define CHECK(call) do { if (call) { fprintf(stderr, "line %d\\n", __LINE__); exit(1); } } while (0)
#define APART __attribute__((noinline))
"""

# Each allocation is on a line that ends with its name.
FIVE_ALLOCATIONS = """
    static int forward(void) {
        void *in, *out;
        if (cudaMalloc(&in, 100)) // in
            return -1;
        if (cudaMalloc(&out, 200)) // out
            return -1;
        cudaFree(out);
        cudaFree(in);
        return 0;
    }
    static int backward(void) {
        void *grad = NULL, *work = NULL;
        int failed = 1;
        if (cudaMalloc(&grad, 300)) // grad
            goto done;
        if (cudaMalloc(&work, 400)) { // work
            cudaFree(grad);
            goto done;
        }
        failed = 0;
    done:
        cudaFree(work);
        cudaFree(grad); // last free
        return failed;
    }
    int main(void) {
        void *model;
        puts("started");
        if (cudaMalloc(&model, 500)) // model
            return 1;
        if (forward() || backward())
            return 1;
        return cudaFree(model);
    }
"""


def build(cmt, source, flags=(), name="program.c"):
    return cmt.compile(HEADER + textwrap.dedent(source), name, flags=flags)


def each(cmt, *command, options=(), **settings):
    return cmt.check(*command, options=["--fail-alloc", "each", *options], **settings)


def named(frame):
    return frame["source"].rpartition("// ")[2].strip()


def faults(result):
    """(kind, its line, the line that failed) of each failing finding."""
    found = [finding for finding in result.findings() if finding["failing"]]
    assert result.status == (23 if found else 0), result.stderr
    return sorted(
        (one["kind"], named(one["site"]), named(one["failed_allocation"]["site"])) for one in found
    )


@pytest.mark.parametrize(("flags", "jobs"), [("-O0", 1), ("-O2", 3)])
def test_five_allocations_and_two_faulty_paths(cmt, flags, jobs):
    result = each(cmt, build(cmt, FIVE_ALLOCATIONS, [flags]), options=["--jobs", jobs])
    assert faults(result) == [("double-free", "last free", "work"), ("leak", "in", "out")]
    assert len(result.findings()) == 2
    assert result.finding("leak")["bytes"] == 100
    assert result.stdout == "started\n"
    assert re.findall(r"\[(\d)/5\] cudaMalloc at program.c", result.stderr) == list("12345")
    assert "5 of 5 error paths tried: 2 faulty, 3 gave up with an error" in result.stderr
    assert re.search(r"after a failure of cudaMalloc at program.c:\d+ in forward", result.stderr)
    [recording] = cmt.recordings()
    assert list(cmt.folder.rglob("run.*")) == [recording.parent]


def test_a_run_can_be_repeated_and_a_finding_accepted(cmt):
    program = build(cmt, FIVE_ALLOCATIONS)
    accept = ["--baseline", "known", "--update-baseline"]
    (note,) = each(cmt, program, options=accept).finding("leak")["notes"][:1]
    again = cmt.check(program, options=re.search(r"(--fail-alloc) (\S+)\.", note).groups())
    assert (again.status, named(again.finding("leak")["site"])) == (1, "in")
    assert each(cmt, program, options=accept[:2]).status == 0


@pytest.mark.gpu
def test_static_runtime(cmt):
    source = HEADER + textwrap.dedent(FIVE_ALLOCATIONS)
    result = each(cmt, cmt.compile(source, flags=["-lcudart_static", "-lrt"], runtime=False))
    assert faults(result) == [("double-free", "last free", "work"), ("leak", "in", "out")]


@pytest.mark.gpu
def test_a_library_that_fails_half_way_is_not_the_programs_leak(cmt):
    source = """
        #include <cublas_v2.h>
        static int work(void) {
            cublasHandle_t handle;
            return cublasCreate(&handle) || cublasDestroy(handle);
        }
        int main(void) { return work(); }
    """
    result = each(cmt, build(cmt, source, ["-lcublas"]))
    assert faults(result) == []
    assert re.search(r"([1-9]) of \1 error paths? tried", result.stderr)


def test_stripped_program(cmt):
    result = each(cmt, build(cmt, FIVE_ALLOCATIONS, ["-s"]))
    assert sorted((one["kind"], one["bytes"]) for one in result.findings()) == [
        ("double-free", 300),
        ("leak", 100),
    ]


RIGHT = {
    "exit at once": """
        static void step(void) {
            void *a, *b;
            CHECK(cudaMalloc(&a, 1));
            CHECK(cudaMalloc(&b, 2));
            CHECK(cudaFree(a) || cudaFree(b));
        }
        int main(void) {
            void *model;
            CHECK(cudaMalloc(&model, 3));
            step();
            step();
            return cudaFree(model);
        }""",
    "results handed to the caller": """
        static int make(void **out) { return cudaMalloc(out, 8) ? -1 : 0; }
        int main(void) {
            void *a, *b, *more[3];
            if (make(&a) || make(&b))
                return 1;
            for (int i = 0; i < 3; i++)
                if (make(&more[i]))
                    return 1;
            for (int i = 0; i < 3; i++)
                cudaFree(more[i]);
            return cudaFree(a) || cudaFree(b);
        }""",
    "layers made in a loop": """
        struct layer { void *weights, *bias; };
        APART static int make(struct layer *layer) {
            if (cudaMalloc(&layer->weights, 8))
                return -1;
            if (!cudaMalloc(&layer->bias, 4))
                return 0;
            cudaFree(layer->weights);
            return -1;
        }
        int main(int argc, char **argv) {
            struct layer layers[8];
            for (int i = 0; i < argc + 2; i++)
                if (make(&layers[i]))
                    return 1;
            for (int i = 0; i < argc + 2; i++)
                cudaFree(layers[i].weights), cudaFree(layers[i].bias);
        }""",
    "globals": """
        void *first, *second;
        static int set_up(void) {
            if (cudaMalloc(&first, 1))
                return -1;
            return cudaMalloc(&second, 2) ? -1 : 0;
        }
        int main(void) { return set_up() || cudaFree(first) || cudaFree(second); }""",
    "reset, assert and abort": """
        static void step(void) {
            void *a, *b, *c;
            if (cudaMalloc(&a, 1))
                abort();
            cudaError_t status = cudaMalloc(&b, 2);
            assert(status == cudaSuccess);
            if (cudaMalloc(&c, 3))
                cudaDeviceReset(), exit(1);
            cudaFree(a), cudaFree(b), cudaFree(c);
        }
        int main(void) { step(); }""",
    "a smaller second try": """
        int main(void) {
            void *block;
            if (cudaMalloc(&block, 1000))
                CHECK(cudaMalloc(&block, 10));
            return cudaFree(block);
        }""",
}


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("name", RIGHT)
def test_giving_up_or_recovering_is_right(cmt, name, flags):
    result = each(cmt, build(cmt, RIGHT[name], [flags]))
    assert faults(result) == []
    assert re.search(r"([1-9]) of \1 error paths? tried: 0 faulty", result.stderr)


PAIR = """
    APART static void *pair(void *failed) {
        void *a, *b;
        if (cudaMalloc(&a, 1)) // a
            return failed;
        if (cudaMalloc(&b, 2)) // b
            return failed;
        cudaFree(a), cudaFree(b);
        return NULL;
    }
"""
WRONG = {
    "the caller exits": PAIR + "int main(void) { CHECK(pair(pair)); }",
    "the caller resets": PAIR + "int main(void) { return pair(pair) && !cudaDeviceReset(); }",
    "a server carries on": PAIR + "int main(void) { for (int i = 0; i < 50; i++) pair(NULL); }",
    "a loop gives up": PAIR + "int main(void) { for (int i = 0; i < 50; i++) CHECK(pair(pair)); }",
    "a thread": PAIR
    + """
    int main(void) {
        pthread_t thread;
        void *failed;
        pthread_create(&thread, NULL, pair, pair);
        pthread_join(thread, &failed);
        return failed != NULL;
    }""",
}


@pytest.mark.parametrize("name", WRONG)
def test_a_function_that_returns_drops_its_block(cmt, name):
    result = each(cmt, build(cmt, WRONG[name], ["-O1"]))
    assert faults(result) == [("leak", "a", "b")]
    assert result.finding("leak")["count"] == 1


def test_a_loop_forgets_its_earlier_blocks(cmt):
    source = """
        static int fill(void) {
            void *blocks[4];
            for (int i = 0; i < 4; i++)
                if (cudaMalloc(&blocks[i], 8)) // block
                    return -1;
            for (int i = 0; i < 4; i++)
                cudaFree(blocks[i]);
            return 0;
        }
        int main(void) { fill(); }
    """
    assert faults(each(cmt, build(cmt, source))) == [("leak", "block", "block")]


def test_an_exception_drops_a_block(cmt):
    source = """
        #include <stdexcept>
        static void *take(size_t size) {
            void *block;
            if (cudaMalloc(&block, size)) // take
                throw std::runtime_error("no memory");
            return block;
        }
        static void step() {
            void *a = take(1);
            void *b = take(2);
            cudaFree(a), cudaFree(b);
        }
        int main() {
            void *model = take(3);
            try { step(); } catch (const std::exception &) { return 1; }
            return cudaFree(model);
        }
    """
    result = each(cmt, build(cmt, source, name="program.cpp"))
    assert (faults(result), result.finding("leak")["bytes"]) == ([("leak", "take", "take")], 1)


def test_python_function_drops_a_block(cmt):
    (cmt.folder / "job.py").write_text(
        textwrap.dedent("""
        import ctypes, sys
        cuda = ctypes.CDLL(sys.argv[1])
        def take(size):
            block = ctypes.c_void_p()
            if cuda.cudaMalloc(ctypes.byref(block), ctypes.c_size_t(size)):
                raise MemoryError
            return block
        def step():
            a = take(1)
            b = take(2)
            cuda.cudaFree(a), cuda.cudaFree(b)
        model = take(3)
        for _ in range(100):
            step()
        cuda.cudaFree(model)
        """)
    )
    folder = toolkit_folder("lib64", "lib") if cmt.gpu else cmt.build.sim
    result = each(cmt, sys.executable, "job.py", max(folder.glob("libcudart.so.*")))
    assert (result.status, result.finding("leak")["bytes"]) == (23, 1)
    assert "3 of 3 error paths tried: 1 faulty" in result.stderr


@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$0" || exit 1']])
def test_crashes_and_hangs(cmt, launcher):
    source = """
        int main(void) {
            void *a, *b, *c;
            char *volatile host = malloc(4000), *volatile guard = malloc(8), *volatile none = NULL;
            if (cudaMalloc(&a, 1)) // a
                *none = 1; // store
            if (cudaMalloc(&b, 2)) // b
                for (;;) pause(); // wait
            if (cudaMalloc(&c, 3)) // c
                free(host);
            free(host); // free
            return cudaFree(a) || cudaFree(b) || cudaFree(c);
        }
    """
    limit = ["--time-limit", "20s" if cmt.gpu else "3s"]
    result = each(cmt, *launcher, build(cmt, source), options=limit)
    assert faults(result) == [
        ("crash", "free", "c"),
        ("crash", "store", "a"),
        ("hang", "wait", "b"),
    ]
    assert "Segmentation fault" in result.stderr


def test_what_the_first_run_shows_is_reported_once(cmt):
    source = """
        int main(void) {
            void *forgotten, *a;
            cudaMalloc(&forgotten, 1);
            if (!cudaMalloc(&a, 2))
                cudaFree(a);
        }
    """
    leak = each(cmt, build(cmt, source)).finding("leak")
    assert (leak["count"], "failed_allocation" in leak) == (1, False)


READS_INPUT = """
    int main(void) {
        void *block;
        return getchar() == 'y' && (cudaMalloc(&block, 1) || cudaFree(block));
    }
"""


def test_a_path_that_is_not_reached_is_no_pass(cmt):
    result = each(cmt, build(cmt, READS_INPUT), stdin="y")
    assert result.status == 125
    assert "did not make that allocation again" in result.stderr


def test_every_run_reads_a_file_on_stdin(cmt):
    (cmt.folder / "input").write_text("y")
    command = [cmt.build.cli, "check", "--fail-alloc=each", "--", build(cmt, READS_INPUT)]
    with (cmt.folder / "input").open() as file:
        done = subprocess.run(command, stdin=file, env=cmt.environment(), capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_command_that_fails_anyway_is_run_once(cmt):
    result = each(cmt, "sh", "-c", "echo run >> runs; exit 3")
    assert (result.status, (cmt.folder / "runs").read_text()) == (3, "run\n")
    assert "no error path was tried" in result.stderr


def test_an_interruption_ends_the_runs_and_reports(cmt):
    source = """
        int main(void) {
            void *block;
            if (!cudaMalloc(&block, 1))
                return cudaFree(block);
            FILE *file = fopen("pid.new", "w");
            fprintf(file, "%d", getpid());
            fclose(file);
            rename("pid.new", "pid");
            pause();
        }
    """
    options = ["--fail-alloc", "each", "--time-limit", "10m"]
    check = cmt.start(build(cmt, source), how="check", options=options)
    wait_until((cmt.folder / "pid").exists, lambda: check.output("stderr"))
    check.signal(signal.SIGTERM)
    result = check.finish()
    assert (result.status, result.findings()) == (125, [])
    assert "was interrupted" in json.dumps(result.report["notices"])
    with pytest.raises(ProcessLookupError):
        os.kill(int((cmt.folder / "pid").read_text()), 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --fail-alloc each -- true", "is for 'cumemtrace check'"),
        ("check --fail-alloc each .", "needs a command"),
        ("check --fail-alloc eachh -- true", "is not a whole number"),
        ("check --fail-alloc 1@ -- true", "is not a whole number"),
        ("check --fail-alloc each --jobs 0 -- true", "at least 1"),
        ("check --time-limit 1s -- true", "need --fail-alloc each"),
    ],
)
def test_bad_usage(cmt, arguments, message):
    result = cmt.cli(*arguments.split())
    assert (result.status, message in result.stderr) == (125, True), result.stderr


def test_each_under_a_bare_preload_is_no_pass(cmt):
    result = cmt.preload(build(cmt, FIVE_ALLOCATIONS), options={"fail-alloc": "each"})
    assert result.report["verdict"] == "incomplete"


def test_ci_formats_name_each_path(cmt):
    """Two failures lead to one leak, which must not become one test case or one alert."""
    source = """
        static void step(void) {
            void *a, *b, *c;
            if (cudaMalloc(&a, 1) || cudaMalloc(&b, 2))
                return;
            if (!cudaMalloc(&c, 3))
                cudaFree(a), cudaFree(c);
            cudaFree(b);
        }
        int main(void) { step(); }
    """
    each(cmt, build(cmt, source), options=["-o", "out.xml", "-o", "out.sarif"])
    cases = ElementTree.parse(cmt.folder / "out.xml").findall(".//testcase[failure]")
    assert len({case.get("name") for case in cases}) == 2
    results = json.loads((cmt.folder / "out.sarif").read_text())["runs"][0]["results"]
    failures = [re.search(r"failure of cudaMalloc at (\S+)", str(one))[1] for one in results]
    assert sorted(failures) == ["program.c:12", "program.c:14"]


def test_several_processes_under_a_launcher(cmt):
    script = '"$0" & RANK=1 "$0"; status=$?; wait; exit $status'
    result = each(cmt, "sh", "-c", script, build(cmt, FIVE_ALLOCATIONS))
    assert faults(result) == [("double-free", "last free", "work"), ("leak", "in", "out")]
    leak = result.finding("leak")
    assert (leak["count"], leak["ranks"], len(leak["pids"])) == (2, [1], 2)
