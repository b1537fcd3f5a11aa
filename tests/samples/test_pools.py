"""The samples of pools name the line that took the block and kept it."""

import pytest


@pytest.mark.parametrize(
    ("name", "source", "count", "size"),
    [
        ("arena_pool", "char *scratch = arena.take();", 10, 65536),
        ("cub_pool", "void *keys = pool.take(count * sizeof(int));", 20, 4000),
    ],
)
def test_block_that_is_not_given_back(cmt, name, source, count, size):
    result = cmt.check(cmt.program(name))
    [leak] = (finding for finding in result.findings() if finding["failing"])
    assert (leak["kind"], leak["resource"]) == ("leak", "pool-block")
    assert (leak["count"], leak["bytes"]) == (count, count * size)
    assert leak["site"]["source"].strip() == source
