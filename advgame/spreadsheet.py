"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from advgame.files import write_bytes

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-|[-+]?\d+(\.\d+)?")


def write_rows(file: IO[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write rows as they come. Text that would run as a formula gets an apostrophe in front."""
    csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def write_table(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    """Write a whole CSV file atomically."""
    text = io.StringIO()
    write_rows(text, rows)
    write_bytes(path, text.getvalue().encode(errors="replace"))


def _inert(cell: Any) -> Any:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
