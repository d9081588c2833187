"""The rows of a CSV, TSV or similar file."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from advgame.data.sources import MAX_RECORD, MIB, lines
from advgame.data.tables.formats import FileRow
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
# Given every code page, the detector takes Western text with few accents for a neighbour's.
CHARSETS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5"]

csv.field_size_limit(MAX_RECORD)


def as_text(file: IO[bytes], path: Path, encoding: str | None) -> io.TextIOWrapper:
    """Open a file as text, in the given encoding or else in the one that it shows."""
    if encoding is None:
        encoding = _detect_encoding(file, path)
    file.seek(0)
    try:
        return io.TextIOWrapper(file, encoding)
    except LookupError as error:
        raise InputError(f"there is no encoding {encoding!r}") from error


def _detect_encoding(file: IO[bytes], path: Path) -> str:
    """Judge by the lines beyond ASCII, which can be few and far down the file."""
    sample = bytearray()
    for line in lines(file, path):
        if not line.isascii() or b"\0" in line:  # UTF-16 pads ASCII with zero bytes
            sample += line
        if len(sample) > MIB:
            if len(sample) % 2 == 1:
                sample += b"\0"  # the second byte of a UTF-16 line end
            break
    # A threshold of 1 rejects no encoding merely because the text looks disorderly.
    match = charset_normalizer.from_bytes(sample, cp_isolation=CHARSETS, threshold=1).best()
    if match is None:
        raise InputError(f"{path} is not text in a common encoding: give data.encoding")
    if match.encoding == "utf_8":
        return "utf-8-sig"  # which also skips a byte order mark
    return match.encoding


def separator_of(text: IO[str], path: Path) -> str:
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


def delimited_rows(text: IO[str], path: Path, separator: str) -> Iterator[FileRow]:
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
