"""The package writes sizes as the command does.

Each line of support/sizes.txt has a number of bytes and its text. The tests of the C code and of
the HTML report read the same file.
"""

import json
import sys

from support.build import REPO

LINES = (REPO / "tests/support/sizes.txt").read_text().splitlines()
SIZES = dict(line.split(" ", 1) for line in LINES)


def test_python_writes_sizes_as_the_command_does(cmt):
    code = """if True:
        import json, sys
        from cumemtrace._sizes import format_size
        print(json.dumps({size: format_size(int(size)) for size in sys.argv[1:]}))
    """
    assert json.loads(cmt.untraced(sys.executable, "-c", code, *SIZES).stdout) == SIZES
