"""The balance sheet names what the driver charges."""

import pytest

FIRST_BLOCK = (64 << 20) + 1000
PARTS = ["blocks", "rounding", "pool_cache", "context", "streams", "local_memory", "remainder"]


def balance(result):
    (device,) = result.report["processes"][0]["devices"]
    return device["balance"]


@pytest.mark.parametrize(
    ("way", "blocks", "largest_extra"),
    [
        ("plain", FIRST_BLOCK, "rounding"),
        ("blocks", FIRST_BLOCK + 64 * 1100000, "rounding"),
        ("async", FIRST_BLOCK + 64 * 1000, "pool_cache"),
        ("streams", FIRST_BLOCK, "streams"),
        ("stream-at-a-time", FIRST_BLOCK, "rounding"),
        ("stack-limit", FIRST_BLOCK, "local_memory"),
        pytest.param("local", FIRST_BLOCK, "local_memory", marks=pytest.mark.gpu),
    ],
)
def test_remainder_is_under_two_percent(cmt, way, blocks, largest_extra):
    program = cmt.program("tracer-charged", "static" if cmt.gpu else "shared")
    sheet = balance(cmt.run(program, way, env={"CUDA_DEVICE_MAX_CONNECTIONS": None}))
    print(way, sheet)
    assert not sheet["whole_device"]
    assert sheet["blocks"] == blocks
    assert sum(sheet[part] for part in PARTS) == sheet["charged"]
    assert abs(sheet["remainder"]) < 0.02 * sheet["charged"]
    extras = ["rounding", "pool_cache", "streams", "local_memory"]
    assert max(extras, key=sheet.get) == largest_extra


def test_streams_count_that_came_and_went_between_two_samples(cmt):
    program = cmt.program("tracer-charged")
    kept, gone = (balance(cmt.run(program, way)) for way in ("streams", "stream-burst"))
    assert gone["streams"] == kept["streams"] > 0


def test_streams_count_no_more_after_a_reset(cmt):
    assert balance(cmt.run(cmt.program("tracer-charged"), "stream-reset"))["streams"] == 0


def test_without_nvml_the_figure_is_the_whole_devices(cmt):
    cmt.compile("int nothing;", "nvml.c", ["-shared", "-fPIC"], False, "libnvidia-ml.so.1")
    path = f"{cmt.folder}:{cmt.environment().get('LD_LIBRARY_PATH', '')}"
    result = cmt.preload(cmt.program("tracer-charged"), env={"LD_LIBRARY_PATH": path})
    assert balance(result)["whole_device"]
    assert balance(result)["charged"] > FIRST_BLOCK


def test_it_can_be_turned_off(cmt):
    result = cmt.run(cmt.program("tracer-charged"), options=["--no-balance"])
    assert not result.report["processes"][0]["devices"][0].get("balance")
