"""The right answer for samples/trainer.cu."""

from support.build import REPO

SOURCE = REPO / "samples/trainer.cu"
BLOCKS_PER_EPOCH = 3
BYTES_PER_EPOCH = 128 * (32 + 32 + 1) * 4


def leaking_line():
    lines = SOURCE.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if "cudaMalloc(&activations" in line)


def assert_leak_is_reported(result, epochs=100):
    leak = result.finding("leak")
    assert (leak["count"], leak["bytes"]) == (epochs * BLOCKS_PER_EPOCH, epochs * BYTES_PER_EPOCH)
    assert leak["site"]["file"].endswith("trainer.cu")
    assert leak["site"]["line"] == leaking_line()
    assert "Net::forward" in leak["site"]["function"]
    assert f"trainer.cu:{leaking_line()}" in result.stderr
