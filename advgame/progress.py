"""Progress bars."""

import logging
import sys
from typing import Any

from tqdm import tqdm

# All in seconds.
TERMINAL_DELAY = 1.0
TERMINAL_INTERVAL = 0.1
LOG_FILE_DELAY = 5.0
LOG_FILE_INTERVAL = 10.0


def is_shown() -> bool:
    """Bars show where our log does: on the command line, or after a user has turned it on."""
    return logging.getLogger("advgame").isEnabledFor(logging.INFO)


def redraw_interval() -> float:
    """Return the seconds between two states of a bar. It seldom moves in a log file."""
    return TERMINAL_INTERVAL if sys.stderr.isatty() else LOG_FILE_INTERVAL


def progress(items: Any, title: str, unit: str, **options: Any) -> tqdm:
    """Return a bar on stderr, which appears only if the work takes a while."""
    delay = TERMINAL_DELAY if sys.stderr.isatty() else LOG_FILE_DELAY
    options = {"delay": delay, "mininterval": redraw_interval()} | options
    return tqdm(items, title, unit=f" {unit}", disable=not is_shown(), **options)
