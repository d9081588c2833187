"""Progress, with the time left: a bar on a terminal, and elsewhere a plain line now and then."""

import logging
import sys
import threading
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

# All in seconds.
TERMINAL_DELAY = 1.0
TERMINAL_INTERVAL = 0.1
PLAIN_DELAY = 5.0
PLAIN_INTERVAL = 30.0

BAR_FORMAT = "{desc}: {percentage:3.0f}% {bar} {remaining} left{postfix}"
PLAIN_FORMAT = "{desc}: {percentage:.0f}% after {elapsed}, about {remaining} left{postfix}"
COUNT_FORMAT = "{desc}: {n_fmt}{unit} after {elapsed}{postfix}"


class _Lines:
    """Takes what a bar draws, and prints each new state as a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


def progress(items: Any, title: str, unit: str, total: float | None = None, **options: Any) -> tqdm:
    """Return a bar on stderr, which appears only if the work takes a while.

    It shows where our log does: on the command line, or after a user has turned that on.
    """
    if total is None and hasattr(items, "__len__"):
        total = len(items)
    look: dict[str, Any]
    if sys.stderr.isatty():
        look = {"delay": TERMINAL_DELAY, "mininterval": TERMINAL_INTERVAL, "bar_format": BAR_FORMAT}
    else:
        look = {
            "file": _Lines(),
            "position": 0,  # a bar within another would move the cursor
            "delay": PLAIN_INTERVAL if total is None else PLAIN_DELAY,
            "mininterval": PLAIN_DELAY,
            "bar_format": PLAIN_FORMAT,
        }
    if total is None:
        look["bar_format"] = COUNT_FORMAT
    is_shown = logging.getLogger("advgame").isEnabledFor(logging.INFO)
    return _Bar(
        items,
        title,
        total=total,
        unit=f" {unit}",
        disable=not is_shown,
        leave=False,
        smoothing=0,
        miniters=0,
        **look | options,
    )


class _Bar(tqdm):
    """Once it has printed a plain line, it waits longer for the next."""

    monitor_interval = 0

    def __iter__(self) -> Iterator[Any]:
        """tqdm's own loop would count items twice once the interval has changed."""
        with self:
            for item in self.iterable:
                yield item
                self.update()

    def display(self, *arguments: Any, **options: Any) -> Any:
        if not sys.stderr.isatty():
            self.mininterval = PLAIN_INTERVAL
        return super().display(*arguments, **options)


_Bar.set_lock(threading.RLock())  # tqdm's own is a semaphore, which a stopped worker would leak
