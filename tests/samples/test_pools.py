"""The samples of pools name the line that took the block and kept it."""

import pytest

from support.build import REPO


@pytest.mark.parametrize(
    ("name", "source", "count", "size"),
    [
        ("arena_pool", "char *scratch = arena.take();", 10, 65536),
        ("cub_pool", "void *keys = pool.take(count * sizeof(int));", 20, 4000),
    ],
)
def test_block_that_is_not_given_back(cmt, name, source, count, size):
    result = cmt.check(cmt.program(name))
    leak = result.finding("leak")
    assert (leak["failing"], leak["resource"]) == (True, "pool-block")
    assert (leak["count"], leak["bytes"]) == (count, count * size)
    # The report can quote the line only on the machine that built the program.
    [file] = REPO.glob(f"samples/{name}.*")
    assert leak["site"]["file"].endswith(file.name)
    assert file.read_text().splitlines()[leak["site"]["line"] - 1].strip() == source


def test_last_line_counts_leaked_blocks_once(cmt):
    """CUB keeps an event for each block, and those are all that grows besides the leak."""
    last_line = cmt.check(cmt.program("cub_pool")).stderr.splitlines()[-1]
    assert "1 leak (78.1 KiB), growth (20 events, " in last_line
