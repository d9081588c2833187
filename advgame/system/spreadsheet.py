"""CSV that is safe to open in a spreadsheet, and to show on a terminal."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from advgame.system.files import write_bytes
from advgame.system.terminal import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_HARMLESS = re.compile(r"-|[-+]?\d+(\.\d+)?")  # a dash or a number


def write_rows(file: IO[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write rows as they come. Text that would run as a formula gets an apostrophe in front."""
    csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def write_table(path: Path, rows: Iterable[Iterable[Any]], private: bool = False) -> None:
    """Write a whole CSV file atomically."""
    text = io.StringIO()
    write_rows(text, rows)
    write_bytes(path, text.getvalue().encode(errors="replace"), private)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    is_formula = _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    # Output that is piped, as to `head`, ends up on a terminal too.
    return printable(f"'{cell}" if is_formula else cell)
