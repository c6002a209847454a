"""The logger that MemEst's scripts print through."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    _Adapter = logging.LoggerAdapter[logging.Logger]
else:
    _Adapter = logging.LoggerAdapter  # generic only from Python 3.11


class _Logger(_Adapter):
    """The standard logger named `memest`, with one more method."""

    def output(self, message: object = "", *args: object) -> None:
        """Prints `message % args` to standard output, whatever the level."""
        print(str(message) % args if args else message)


logger = _Logger(logging.getLogger("memest"), {})


def write_engine_line(text: str, is_warning: bool) -> None:
    if is_warning:
        logger.warning("memest: warning: %s", text)
    else:
        logger.output(text)


def warning_once(is_logging: bool) -> Callable[[str], None]:
    """A function that logs each warning the first time that it is given it."""
    logged: set[str] = set()

    def warn(text: str) -> None:
        if is_logging and text not in logged:
            logged.add(text)
            write_engine_line(text, is_warning=True)

    return warn
