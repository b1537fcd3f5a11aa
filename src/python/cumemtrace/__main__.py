"""`python -m cumemtrace`, and the wheel's `cumemtrace` script: both become the real command."""

import os
import signal
import sys

from cumemtrace._command import CANNOT_JUDGE, CommandError, find_command


def main() -> None:
    # Python ignores these two, and the traced program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        command = find_command()
        os.execv(command, [str(command), *sys.argv[1:]])
    except (CommandError, OSError) as error:
        print(f"cumemtrace: {error}", file=sys.stderr)
        sys.exit(CANNOT_JUDGE)


if __name__ == "__main__":
    main()
