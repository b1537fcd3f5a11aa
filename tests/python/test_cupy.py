"""The real CuPy's pool, on the simulator or on a GPU."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from python.holders import all_holders, path_and_line
from python.stages import pool_figures, stages

pytestmark = pytest.mark.skipif(not find_spec("cupy"), reason="needs CuPy")

PROGRAMS = Path(__file__).parent / "programs"


def test_totals_equal_cupys_own(cmt):
    for used, total, report in stages(cmt, 6, PROGRAMS / "cupy_totals.py"):
        assert pool_figures(report, "CuPy") == (used, total)


def test_only_the_kept_array_fails(cmt, script):
    _, name = script("""
        import cupy
        weights, kept = cupy.empty(1000), []
        for step in range(60):
            scratch = cupy.empty(4096)
            kept.append(cupy.empty(128))

        private = cupy.cuda.MemoryPool()
        with cupy.cuda.using_allocator(private.malloc):
            outlives_its_pool = cupy.empty(7)
        del private, outlives_its_pool

        cupy.get_default_memory_pool().set_limit(1 << 20)
        try:
            cupy.empty(1 << 20)
        except cupy.cuda.memory.OutOfMemoryError:
            pass
    """)
    result = cmt.check(sys.executable, name)
    [kept] = (finding for finding in result.findings() if finding["failing"])
    assert (kept["kind"], kept["pool"], kept["site"]["line"]) == ("growth", "CuPy", 5)
    assert path_and_line(kept["held_by"][0]) == ("kept[*]", 5)
    assert kept["per_iteration"] == {"count": 1, "bytes": 1024}
    assert 9 not in [finding["site"]["line"] for finding in result.findings()]
    failure = result.finding("out-of-memory")
    assert (failure["site"]["line"], failure["shortage"]["requested"]) == (14, 8 << 20)
    assert failure["held_by"][0]["path"] == "kept[*]"


def test_the_usual_ways_into_the_pool_are_wrapped_before_the_program_runs(cmt, script):
    source = """
        import ctypes, cupy
        known = {cupy.get_default_memory_pool().malloc}
        for _ in range(100):
            cupy.empty(10)
        assert cupy.cuda.get_allocator() in known

        api, place = ctypes.pythonapi, (ctypes.c_char_p * 4)()
        api.PyCFunction_GetFunction.restype = api.PyType_GetSlot.restype = ctypes.c_void_p
        for function in (
            api.PyCFunction_GetFunction(ctypes.py_object(cupy.cuda.get_allocator())),
            api.PyType_GetSlot(ctypes.py_object(cupy.cuda.memory.PooledMemory), 52),
        ):
            api.dladdr(ctypes.c_void_p(function), place)
            print(place[0].decode())
    """
    result = cmt.check(*script(source))
    assert result.status == 0, result.stderr
    assert ["libcumemtrace" in line for line in result.stdout.splitlines()] == [True, True]


@pytest.mark.parametrize("usual_frees", [0, 5])
@pytest.mark.parametrize("finalizer", ["lambda self: inner.mem.free()", "inner.mem.free"])
@pytest.mark.parametrize("beforehand", ["del private", "dying.mem.free()"])
def test_a_block_that_a_destructor_frees_is_not_taken_for_the_dying_one(
    cmt, script, finalizer, beforehand, usual_frees
):
    source = f"""
        import cupy
        pool, freed = cupy.get_default_memory_pool(), []
        for _ in range({usual_frees}):
            pool.malloc(1000)
        for _ in range(3):
            private = cupy.cuda.MemoryPool()
            inner, dying = pool.malloc(1000), private.malloc(3000)
            dying.mem.attribute = type("Frees", (), dict(__del__={finalizer}))()
            {beforehand}
            del dying
            freed.append(inner)
        assert pool.used_bytes() == 0
    """
    result = cmt.check(*script(source))
    assert result.status == 0, result.stderr
    assert pool_figures(result.report, "CuPy")[0] == 0


@pytest.mark.skipif(not find_spec("greenlet"), reason="needs greenlet")
def test_greenlets_that_switch_inside_the_pool_lose_no_block(cmt, script):
    source = """
        import cupy, greenlet, os
        for _ in range(5):
            cupy.empty(10)
        main, kept = greenlet.getcurrent(), []
        pool = cupy.cuda.MemoryPool(lambda size: main.switch() or cupy.cuda.memory._malloc(size))
        tasks = [greenlet.greenlet(lambda: kept.append(pool.malloc(1024))) for _ in range(3)]
        for task in tasks + tasks:
            task.switch()
        os._exit(0)
    """
    assert pool_figures(cmt.check(*script(source)).report, "CuPy")[0] == 3 * 1024


@pytest.mark.parametrize("way", ["Hook().__enter__()", "get_memory_hooks()['mine'] = Hook()"])
def test_a_hook_that_a_thread_sets_late_gets_that_threads_calls(cmt, script, way):
    source = f"""
        import cupy, threading
        from cupy.cuda.memory_hook import MemoryHook, get_memory_hooks
        class Hook(MemoryHook):
            malloc_postprocess = free_postprocess = lambda self, **facts: print(facts["mem_size"])
        def work():
            cupy.empty(1, "uint8")
            {way}
            cupy.empty(1000, "uint8")

        for _ in range(5):
            cupy.empty(10)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        cupy.empty(10)
    """
    result = cmt.check(*script(source))
    assert result.stdout.split() == ["1024", "1024"], result.stderr
    assert (
        sum(use["total_count"] for use in result.report["usage"] if use["resource"] == "pool-block")
        == 8
    )


def test_a_failure_on_a_new_thread_has_its_device_and_stays_the_programs(cmt, script):
    source = """
        import concurrent.futures, cupy
        kept, pool = cupy.empty(1), cupy.get_default_memory_pool()
        pool.set_limit(1 << 20)
        with concurrent.futures.ThreadPoolExecutor() as threads:
            for size in (2 << 20) + 1, "many", -1:
                print(type(threads.submit(pool.malloc, size).exception()).__name__)
    """
    result = cmt.check(*script(source))
    assert result.stdout.split() == ["OutOfMemoryError", "TypeError", "OverflowError"]
    failure = result.finding("out-of-memory")
    assert (failure["device"], failure["count"], failure["bytes"]) == (0, 1, (2 << 20) + 512)


def test_small_view_is_told_from_its_array(cmt, script):
    source = """
        import cupy
        rows, wholes = [], []
        for step in range(60):
            rows.append(cupy.empty((64, 64))[0])
            wholes.append(cupy.empty((64, 64)).T)
    """
    holders = all_holders(cmt.check(*script(source)).findings())
    assert {one["path"]: one["through"] for one in holders} == {
        "rows[*]": "view",
        "wholes[*]": "reference",
    }


def test_forecast_counts_the_pools_limit(cmt, script):
    source = """
        import cupy
        cupy.get_default_memory_pool().set_limit(100 << 20)
        kept = []
        for step in range(60):
            kept.append(cupy.empty(1 << 20, dtype="uint8"))
    """
    [process] = cmt.check(*script(source)).report["processes"]
    assert 35 <= process["forecasts"][0]["iterations_left"] <= 42
