"""The `memest` command: hands the process over to the program inside the package."""

import os
import signal
import sys
from pathlib import Path

from memest._native import engine


def main() -> None:
    program = Path(engine.__file__).parent.parent / "bin" / "memest"
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["memest", *sys.argv[1:]])


if __name__ == "__main__":
    main()
