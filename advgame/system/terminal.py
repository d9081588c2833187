"""Text that a terminal shows, and does not obey."""

import logging
import re

# Control characters but the tab and the line feed, and those that reverse the direction of a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return `text` with its control characters spelt out, as in `\\x1b`."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def show(text: str) -> None:
    """Print to standard output. Any line may hold a name or a cell from a user's file."""
    print(printable(text))


class PrintableFormatter(logging.Formatter):
    """Does for a log what `show` does for standard output."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))
