"""Python stacks, against what real interpreters say of themselves."""

import json
import textwrap
from pathlib import Path

import pytest

from python.stages import VERSIONS

STACKS = Path(__file__).parent / "programs/stacks.py"
LEAK = """
    import gpu
    def load():
        gpu.allocate(100)
    load()
"""


def python_frames(finding):
    frames = (frame for frame in finding["stack"] if frame.get("python"))
    return [[frame["file"], frame["function"], frame["line"]] for frame in frames]


def functions(finding):
    return [function for _, function, _ in python_frames(finding)]


@pytest.mark.parametrize("version", VERSIONS)
def test_stacks_equal_the_interpreters_own(cmt, interpreter, version):
    result = cmt.run(interpreter(version), STACKS, options=["--blocks"])
    assert result.status == 0, result.stderr
    traced = {
        str(block["size"]): python_frames(finding)[2:]  # above allocate and probe
        for finding in result.findings()
        for block in finding["blocks"]
        if block["size"]
    }
    assert traced == json.loads(result.stdout)


@pytest.mark.parametrize("version", ["3.8.20", "3.99.1"])
def test_interpreter_whose_frames_cannot_be_read_is_incomplete(cmt, version):
    source = f"""
        #include <cuda_runtime_api.h>
        const char *Py_GetVersion(void) {{ return "{version} (main)"; }}
        int main(void) {{ void *block; return cudaMalloc(&block, 1) || cudaFree(block); }}
    """
    result = cmt.check(cmt.compile(source, flags=["-rdynamic"]))
    assert (result.status, result.report["verdict"]) == (125, "incomplete")
    assert f"Python {version} " in result.stderr


@pytest.mark.parametrize("version", ["3.13", "3.14", "3.14t"])
def test_version_that_is_newer_than_the_tracer(cmt, interpreter, version):
    """The program's own Py_GetVersion comes first, so the interpreter passes for 3.99."""
    home = interpreter(version).parents[1]
    source = """
        #include <dlfcn.h>
        const char *Py_GetVersion(void) { return "3.99.0 (main)"; }
        int main(int count, char **arguments)
        {
            void *python = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
            ((void (*)(void))dlsym(python, "Py_Initialize"))();
            return ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(arguments[2]);
        }
    """
    host = cmt.compile(source, flags=["-rdynamic"], runtime=False)
    library = home / f"lib/libpython{version}.so.1.0"
    result = cmt.check(host, library, textwrap.dedent(LEAK), env={"PYTHONHOME": home})
    frames = python_frames(result.finding("leak"))
    assert frames[1:] == [["<string>", "load", 4], ["<string>", "<module>", 5]]


def test_depth_keeps_the_innermost_frames(cmt, script):
    finding = cmt.check(*script(LEAK), options=["--depth", "2"]).finding("leak")
    assert (functions(finding), finding["truncated"]) == (["allocate", "load"], True)


@pytest.mark.parametrize("version", VERSIONS)
def test_stacks_that_differ_only_at_the_depth_are_told_apart(cmt, interpreter, script, version):
    """From 3.13, a warm call of a class has a hidden frame under its __init__."""
    _, name = script("""
        import gpu
        class Layer:
            def __init__(self, below, size):
                if below:
                    Layer(below - 1, size)
                elif size:
                    gpu.allocate(size)
        def first(size):
            Layer(8, size)
        def second(size):
            Layer(8, size)
        for size in [0] * 200 + [100]:
            first(size)
            second(2 * size)
    """)
    findings = cmt.check(interpreter(version), name, options=["--depth", "11"]).findings()
    outermost = {one["bytes"]: (functions(one)[-1], one["truncated"]) for one in findings}
    assert outermost == {100: ("first", True), 200: ("second", True)}


def test_native_leak_under_python_shows_both_stacks(cmt, script):
    source = """
        #include <cuda_runtime_api.h>
        void convolve(void) { void *scratch; cudaMalloc(&scratch, 640); }
    """
    cmt.compile(source, "extension.c", flags=["-shared", "-fPIC"], output="extension.so")
    program = script("""
        import ctypes
        def forward():
            ctypes.CDLL("./extension.so").convolve()
        forward()
    """)
    finding = cmt.check(*program).finding("leak")
    assert (finding["bytes"], finding["site"]["function"]) == (640, "convolve")
    assert functions(finding) == ["forward", "<module>"]


def test_relative_file_name_is_made_absolute(cmt, script):
    python, name = script(LEAK)
    result = cmt.check(python, "-c", f"exec(compile(open('{name}').read(), '{name}', 'exec'))")
    files = [file for file, _, _ in python_frames(result.finding("leak"))]
    assert files[1:] == [str(cmt.folder / name)] * 2 + ["<string>"]


def test_forked_child_has_stacks_of_its_own(cmt, script):
    program = script("""
        import ctypes, os
        tracer = ctypes.CDLL(None)
        def take(address):
            tracer.cumemtrace_pool_alloc(b"arena", address, 8)
        for address in (16, 32):
            take(address)
            if address == 16 and os.fork():
                os.wait()
    """)
    findings = cmt.run(*program).findings()
    assert sum(finding["count"] for finding in findings) == 3
    assert [functions(finding) for finding in findings] == [["take", "<module>"]] * len(findings)


def test_interpreter_that_is_loaded_late(cmt, interpreter):
    home = interpreter("3.12").parents[1]
    source = r"""
        #include <cuda_runtime_api.h>
        #include <dlfcn.h>
        int main(int count, char **arguments)
        {
            void *block;
            cudaMalloc(&block, 1);
            void *python = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
            ((void (*)(void))dlsym(python, "Py_Initialize"))();
            ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(arguments[2]);
            ((void (*)(void))dlsym(python, "Py_Finalize"))();
            dlclose(python);
            cudaFree(block);
            return cudaMalloc(&block, 1) || cudaFree(block);
        }
    """
    library = home / "lib/libpython3.12.so.1.0"
    code = "import gpu; gpu.allocate(100)"
    result = cmt.check(cmt.compile(source), library, code, env={"PYTHONHOME": home})
    assert functions(result.finding("leak")) == ["allocate", "<module>"]


@pytest.mark.parametrize("version", ["3.9", "3.14t", "3.15"])
def test_daemon_threads_allocate_while_the_interpreter_ends(cmt, interpreter, script, version):
    _, name = script("""
        import gpu, threading
        started = threading.Barrier(5)
        def churn():
            started.wait()
            while True:
                gpu.free(gpu.allocate(64))
        for _ in range(4):
            threading.Thread(target=churn, daemon=True).start()
        started.wait()
        print(gpu.Buffer(1).address.value > 0)
    """)
    result = cmt.run(interpreter(version), name)
    assert (result.status, result.stdout) == (0, "True\n")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("listed", "options", "blamed"),
    [
        ("layers/dense.py", [], "script.py"),
        ("layers/other.py", [], "dense.py"),
        ("layers/dense.py", ["--mine", "libs [1]"], "dense.py"),
        ("layers/dense.py", ["--mine", "libs [1]/layers"], "dense.py"),
        ("layers/dense.py", ["--mine", "layers"], "dense.py"),
        ("layers/dense.py", ["--mine", "."], "script.py"),
    ],
)
def test_a_package_that_is_installed_in_any_folder_is_a_library(
    cmt, script, ending, listed, options, blamed
):
    libraries = cmt.folder / "layers/libs [1]"
    for folder in "layers", "layers-1.0.dist-info":
        (libraries / folder).mkdir(parents=True)
    record = ["layers-1.0.dist-info/RECORD,,", f"{listed},sha256=abc,50", ""]
    (libraries / "layers-1.0.dist-info/RECORD").write_bytes(ending.join(record).encode())
    (libraries / "layers/dense.py").write_text("import gpu\ndef load():\n    gpu.allocate(100)\n")
    command = script(f"""
        import sys
        sys.path.append({str(libraries)!r})
        from layers import dense
        dense.load()
    """)
    result = cmt.check(*command, options=["--alloc-fn", "^allocate$", *options])
    assert Path(result.finding("leak")["site"]["file"]).name == blamed
