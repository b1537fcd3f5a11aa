"""How adapters bind, and what happens where they cannot, on mocks with the frameworks' symbols."""

import sys
from pathlib import Path

import pytest

MOCKS = Path(__file__).parent / "mocks"
LIBRARY = ["-shared", "-fPIC", "-std=c++17"]

SCRIPT = """\
import ctypes, sys
pool = ctypes.CDLL(sys.argv[1])
pool.take.restype, pool.take.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
pool.give.argtypes = [ctypes.c_void_p]
pool.start()
for _ in range(0 if "unused" in sys.argv else 60):
    pool.give(pool.take(100))
    kept = pool.take(100)
print(pool.take(1 << 30) if "huge" in sys.argv else "done")
"""
KEPT_LINE = 8


def build(cmt, source, output, *flags):
    (cmt.folder / output).parent.mkdir(parents=True, exist_ok=True)
    text = source if "\n" in source else (MOCKS / source).read_text()
    return cmt.compile(text, "mock.cpp", [*LIBRARY, "-g0", *flags], output=output)


def check(cmt, library, *arguments, script=SCRIPT, env=None):
    (cmt.folder / "script.py").write_text(script)
    return cmt.check(sys.executable, "script.py", library, *arguments, env=env)


def grown(result):
    finding = result.finding("growth")
    return finding["pool"], finding["site"]["line"], finding["count"], finding["bytes"]


def assert_incomplete(result, advice):
    assert (result.status, result.report["verdict"]) == (125, "incomplete"), result.stderr
    assert result.stdout == "done\n"
    assert advice in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("layout", ["-DUSUAL_SLOTS", "-DMOVED_SLOTS"])
def test_jax_is_bound_by_symbol_wherever_the_slots_are(cmt, layout):
    plugin = build(cmt, "bfc_allocator.cpp", "xla_cuda_plugin.so", "-fvisibility=hidden", layout)
    result = check(cmt, plugin, "huge")
    assert grown(result) == ("XLA", KEPT_LINE, 60, 60 * 4096)  # and none of ordinary host memory
    failure = result.finding("out-of-memory")
    assert (failure["pool"], failure["device"], failure["bytes"]) == ("XLA", 0, 1 << 30)


@pytest.mark.parametrize("statistics", ["USUAL", "OTHER", "NO"])
def test_the_forecast_fills_the_arena_up_to_a_limit_that_can_be_read(cmt, statistics):
    flags = "-fvisibility=hidden", f"-D{statistics}_STATISTICS"
    result = check(cmt, build(cmt, "bfc_allocator.cpp", "xla_cuda_plugin.so", *flags))
    [forecast] = result.report["processes"][0]["forecasts"]
    if statistics == "USUAL":
        assert forecast["iterations_left"] == pytest.approx(256 - 60, abs=1)
    else:
        assert forecast["iterations_left"] > (1 << 30) / 4096


@pytest.mark.parametrize(("major", "passes"), [(0, 60), (1, 180)])
def test_a_call_of_a_compiled_function_is_one_pass_in_a_known_interface(cmt, major, passes):
    flags = "-fvisibility=hidden", f"-DMAJOR={major}"
    plugin = build(cmt, "bfc_allocator.cpp", "xla_cuda_plugin.so", *flags)
    script = SCRIPT.replace("    pool.give(pool.take(100))\n", "")
    script = script.replace("kept = pool.take(100)", "pool.take_by_call()")
    result = check(cmt, plugin, script=script.replace("pool.start()", "pool.start(); pool.take(1)"))
    assert result.finding("growth")["growth"]["iterations"] == passes
    assert "pin in" not in result.stderr


def test_a_stripped_jax_is_incomplete_unless_its_pool_is_off(cmt):
    plugin = build(cmt, "bfc_allocator.cpp", "xla_cuda_plugin.so", "-fvisibility=hidden", "-s")
    assert_incomplete(check(cmt, plugin), "XLA_PYTHON_CLIENT_ALLOCATOR=platform")
    assert check(cmt, plugin, env={"XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}).status == 0


def test_tensorflows_workers_get_their_callers_stack(cmt):
    framework = build(cmt, "bfc_allocator.cpp", "libtensorflow_framework.so.2", "-s")
    caller = """
        extern "C" void TFE_Execute(void *, void **, int *, void *);
        extern "C" void *take_on_worker() { void *at; TFE_Execute(0, &at, 0, 0); return at; }
        """
    extension = build(cmt, caller, "_pywrap_tensorflow_internal.so", framework)
    script = SCRIPT.replace("kept = pool.take(100)", "kept = pool.take_on_worker()")
    assert grown(check(cmt, extension, script=script)) == ("TensorFlow", KEPT_LINE, 60, 60 * 4096)


@pytest.mark.parametrize(("maker", "findings"), [("BFCAllocator", 0), ("OwnArena", 2)])
def test_the_addresses_that_a_pool_reserves_are_not_judged_for_growth(cmt, maker, findings):
    source = f"""
        #include <cuda.h>
        #include <cuda_runtime_api.h>
        namespace tsl {{
        struct {maker} {{
            static void Extend()
            {{
                CUdeviceptr range;
                cuMemAddressReserve(&range, 2 << 20, 0, 0, 0);
            }}
        }};
        }}
        extern "C" void start() {{ cudaFree(nullptr); }}
        extern "C" void *take(size_t) {{ return tsl::{maker}::Extend(), nullptr; }}
        extern "C" void give(void *) {{ cudaDeviceSynchronize(); }}
    """
    result = check(cmt, build(cmt, source, "xla_cuda_plugin.so", "-lcuda"))
    assert len([found for found in result.report["findings"] if found.get("growth")]) == findings


def build_rmm(cmt, function, *flags):
    library = build(cmt, "rmm.cpp", "librmm.so", f"-DTAKE={function}", "-s", *flags)
    return build(cmt, "rmm.cpp", "libcudf.so", f"-DTAKE={function}", "-DCALLER", library)


def test_rmm_is_bound_in_any_release(cmt):
    caller = build_rmm(cmt, "allocate_from_block")
    assert grown(check(cmt, caller)) == ("RMM", KEPT_LINE, 60, 6000)
    assert check(cmt, caller, "unused").status == 0


@pytest.mark.parametrize("maximum", [None, 1 << 20, 3 << 20])
def test_the_forecast_fills_an_rmm_pool_up_to_its_maximum(cmt, maximum):
    flags = [f"-DMAXIMUM={maximum}"] if maximum else []
    result = check(cmt, build_rmm(cmt, "allocate_from_block", *flags))
    [forecast] = result.report["processes"][0]["forecasts"]
    if maximum:
        assert forecast["iterations_left"] == pytest.approx(maximum / 100 - 60, abs=2)
    else:
        assert forecast["iterations_left"] > (1 << 30) / 100


def test_an_rmm_pool_at_its_maximum_is_out_of_memory(cmt):
    result = check(cmt, build_rmm(cmt, "allocate_from_block"), "huge")
    failure = result.finding("out-of-memory")
    assert (failure["pool"], failure["bytes"]) == ("RMM", 1 << 30)


def test_an_rmm_with_other_functions_is_incomplete(cmt):
    assert_incomplete(check(cmt, build_rmm(cmt, "take_from_block")), "CudaMemoryResource")


SILENT_POOL = """
    #include <cuda_runtime_api.h>
    static char *next;
    extern "C" void start() {}
    extern "C" void *take(size_t size)
    {
        if (!next)
            cudaMalloc((void **)&next, 1 << 20);
        return next += size;
    }
    extern "C" void give(void *) {}
    """


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        ("site-packages/torch/lib/libc10_cuda.so", "PyTorch 2.4"),
        ("site-packages/cupy/cuda/memory.cpython-399-linux-gnu.so", "CuPy 13"),
    ],
    ids=["PyTorch", "CuPy"],
)
def test_a_pool_whose_hook_did_not_bind_is_incomplete_once_it_is_used(cmt, file, advice):
    library = build(cmt, SILENT_POOL, file, "-s")
    assert_incomplete(check(cmt, library), advice)
    elsewhere = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)\n" + SCRIPT
    assert check(cmt, library, "unused", script=elsewhere).status == 0


def test_onnx_runtimes_arena_is_known_by_its_file(cmt):
    library = build(cmt, SILENT_POOL, "libonnxruntime_providers_cuda.so", "-s")
    (pool,) = check(cmt, library).report["processes"][0]["pools"]
    assert (pool["name"], pool["opaque"]) == ("ONNX Runtime", True)


def test_doctor_says_which_pools_it_can_see(cmt):
    build(cmt, "bfc_allocator.cpp", "packages/jax_plugins/xla_cuda13/xla_cuda_plugin.so")
    build(cmt, SILENT_POOL, "packages/librmm/lib64/librmm.so")
    result = cmt.cli("doctor", sys.executable, env={"PYTHONPATH": cmt.folder / "packages"})
    assert "XLA: single buffers are seen" in result.stdout
    assert "RMM: seen only from outside" in result.stdout
    assert "TensorFlow" not in result.stdout


NUMBA_DRIVER = """\
import ctypes, functools
cuda = ctypes.CDLL("libcudart.so.13")
deferred = []
def defer(free, pointer):
    return lambda: deferred.append(functools.partial(free, pointer))
def _alloc_finalizer(memory_manager, ptr, alloc_key, size):
    return defer(cuda.cudaFree, ptr)
def _hostalloc_finalizer(memory_manager, ptr, alloc_key, size, mapped):
    return defer(cuda.cudaFreeHost, ptr)
def _stream_finalizer(deallocs, handle):
    return defer(cuda.cudaStreamDestroy, handle)
def _event_finalizer(deallocs, handle):
    return defer(cuda.cudaEventDestroy, ctypes.c_void_p(handle))
def make(function, *arguments):
    pointer = ctypes.c_void_p()
    assert function(ctypes.byref(pointer), *arguments) == 0
    return pointer
def device():
    pointer = make(cuda.cudaMalloc, 100)
    return _alloc_finalizer(None, pointer, pointer.value, 100)
def pinned():
    pointer = make(cuda.cudaMallocHost, 100)
    return _hostalloc_finalizer(None, pointer, pointer.value, 100, False)
def stream():
    return _stream_finalizer(None, make(cuda.cudaStreamCreate))
def event():
    return _event_finalizer(None, make(cuda.cudaEventCreate).value)
def reordered():
    pointer = make(cuda.cudaMalloc, 100)
    return _alloc_finalizer(None, pointer, size=100, alloc_key=pointer.value)
def unnumbered():
    return _alloc_finalizer(None, make(cuda.cudaMalloc, 100), object(), 100)
cuda.cudaFree(None)
"""
NUMBA_SCRIPT = """\
import concurrent.futures, ctypes, sys
sys.path.insert(0, "site-packages")
# An installed numba-cuda has a finder that would put itself in the mock's place.
sys.meta_path[:] = [finder for finder in sys.meta_path if "numba" not in repr(finder).lower()]
ctypes.CDLL(sys.argv[1])
def work():
    from numba.cuda.cudadrv import driver
    for _ in range(60):
        drop = getattr(driver, sys.argv[2])()
        if "leak" not in sys.argv:
            drop()
    print("unflushed" in sys.argv or sum(free() == 0 for free in driver.deferred))
pool = concurrent.futures.ThreadPoolExecutor()
pool.submit(work).result() if "thread" in sys.argv else work()
"""


@pytest.fixture
def numba(cmt):
    source = 'extern "C" void PyInit__helperlib() {}\n'
    extension = build(cmt, source, "site-packages/numba/_helperlib.so")
    folder = cmt.folder / "site-packages/numba/cuda/cudadrv"
    folder.mkdir(parents=True)
    (folder / "driver.py").write_text(NUMBA_DRIVER)
    (folder.parents[1] / "__init__.py").touch()  # Otherwise an installed Numba would win.
    return lambda *arguments: check(cmt, extension, *arguments, script=NUMBA_SCRIPT)


@pytest.mark.parametrize("kind", ["device", "pinned", "stream", "event"])
def test_what_numba_makes_ends_when_its_free_is_queued(numba, kind):
    dropped = numba(kind)
    assert (dropped.status, dropped.stdout) == (0, "60\n"), dropped.stderr
    assert not dropped.findings("growth")
    kept = numba(kind, "leak")
    if kind in ("device", "pinned"):
        assert grown(kept) == ("Numba", 9, 60, 6000)
    else:
        assert [growth["count"] for growth in kept.findings("growth")] == [60]


def test_numba_is_bound_while_the_main_thread_waits(numba):
    assert grown(numba("device", "thread", "leak")) == ("Numba", 9, 60, 6000)


def test_numbas_queued_streams_stay_in_the_books(numba):
    result = numba("stream", "unflushed")
    assert result.status == 0, result.stderr
    queued = result.finding("retained")
    assert (queued["count"], queued["reason"]) == (60, "Numba has queued its free")


@pytest.mark.parametrize("kind", ["reordered", "unnumbered"])
def test_numbas_finalizer_is_left_alone_if_its_arguments_have_changed(numba, kind):
    result = numba(kind)
    assert result.stdout == "60\n", result.stderr
    assert not result.report["processes"][0]["pools"]
