"""The rows of a CSV, TSV or similar file."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from advgame.data.sources import MAX_RECORD, lines
from advgame.data.tables.source import FileRow, TableFile
from advgame.errors import InputError

SEPARATORS = "\t;|,"  # on a tie the first wins, because commas also occur in numbers and text
NO_SEPARATOR = "\x1f"  # a control character that text lacks, so each row is a single cell
SEPARATOR_SAMPLE_LINES = 500
MIN_AGREEMENT = 0.4  # a separator must give more than this share of the rows one width
# Options of `csv.reader`, in the order in which they are tried.
QUOTINGS: tuple[dict[str, Any], ...] = (
    {},  # the standard: a quote within quotes is doubled
    {"quoting": csv.QUOTE_NONE},  # quotes are ordinary characters
    {"escapechar": "\\"},  # a quote within quotes follows a backslash
)

csv.field_size_limit(MAX_RECORD)


def delimited_table(text: IO[str], path: Path) -> TableFile:
    separator = _separator_of(text, path)
    return TableFile(_rows(text, path, separator), separator=separator)


def _separator_of(text: IO[str], path: Path) -> str:
    """Return the separator that gives the most rows the same number of cells."""
    sample = [line for line in islice(lines(text, path), SEPARATOR_SAMPLE_LINES) if line.strip()]
    agreements = {separator: _agreement(sample, separator) for separator in SEPARATORS}
    best = max(agreements, key=lambda separator: agreements[separator])
    return best if agreements[best] > MIN_AGREEMENT else NO_SEPARATOR


def _agreement(sample: list[str], separator: str) -> float:
    """Return the share of the rows that have the most common width above one cell."""
    rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows)
    shares = [count / widths.total() for width, count in widths.items() if width > 1]
    return max(shares, default=0)


def _rows(text: IO[str], path: Path, separator: str) -> Iterator[FileRow]:
    """Return the rows, each numbered by its first line.

    A stray quote would swallow the rows after it, so a way of quoting must fit the whole file.
    """
    errors: list[InputError] = []
    for quoting in QUOTINGS:
        try:
            widths = {len(row.cells) for row in _parse(text, path, separator, quoting)}
        except InputError as error:
            errors.append(error)
            continue
        # Nearly any file parses without quotes, so a fallback must also give rows of one width.
        is_standard = quoting is QUOTINGS[0]
        table_widths = [width for width in widths if width > 1]  # not blank lines or titles
        if is_standard or len(table_widths) <= 1:
            return _parse(text, path, separator, quoting)
    raise errors[0]


def _parse(text: IO[str], path: Path, separator: str, quoting: dict[str, Any]) -> Iterator[FileRow]:
    reader = csv.reader(
        lines(text, path), delimiter=separator, skipinitialspace=True, strict=True, **quoting
    )
    first_line = 1  # of the next row; a quoted cell can span several lines
    try:
        for cells in reader:
            yield FileRow(first_line, cells)
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {first_line}: its quotes do not pair up ({error})"
        ) from error
