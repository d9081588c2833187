"""Progress bars."""

import logging
import sys
from typing import Any

from tqdm import tqdm


def progress(items: Any, title: str, unit: str, **options: Any) -> tqdm:
    """Return a bar on stderr. It shows where our log does, and seldom moves in a log file."""
    terminal = sys.stderr.isatty()
    own: dict[str, Any] = {"delay": 1 if terminal else 5, "mininterval": 0.1 if terminal else 10}
    quiet = not logging.getLogger("advgame").isEnabledFor(logging.INFO)
    return tqdm(items, title, unit=f" {unit}", disable=quiet, **own | options)
