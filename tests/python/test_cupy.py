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
    for used, total, report in stages(cmt, 4, PROGRAMS / "cupy_totals.py"):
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
