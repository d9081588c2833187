"""Progress bars."""

import logging
import sys
from typing import Any

from tqdm import tqdm


def is_shown() -> bool:
    """Bars show where our log does: on the command line, or after a user has turned it on."""
    return logging.getLogger("advgame").isEnabledFor(logging.INFO)


def progress(items: Any, title: str, unit: str, **options: Any) -> tqdm:
    """Return a bar on stderr. It seldom moves in a log file."""
    terminal = sys.stderr.isatty()
    own: dict[str, Any] = {"delay": 1 if terminal else 5, "mininterval": 0.1 if terminal else 10}
    return tqdm(items, title, unit=f" {unit}", disable=not is_shown(), **own | options)
