"""`python -m opgauge`, and the command that pip installs. Python engines use this interpreter."""

import os
import signal
import sys
from typing import NoReturn

from opgauge._installation import environment, executable


def main() -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = executable()
    try:
        os.execve(program, [str(program), *sys.argv[1:]], environment())
    except OSError as error:
        sys.exit(f"opgauge: cannot run {program}: {error.strerror}")


if __name__ == "__main__":
    main()
