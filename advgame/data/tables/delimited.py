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
from advgame.errors import InputError

SEPARATORS = "\t;|,"  # on a tie the first wins, because commas also occur in numbers and text
QUOTINGS: tuple[dict[str, Any], ...] = ({}, {"quoting": csv.QUOTE_NONE}, {"escapechar": "\\"})
# Given every code page, the detector takes Western text with few accents for a neighbour's.
CHARSETS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5"]

csv.field_size_limit(MAX_RECORD)


def as_text(file: IO[bytes], path: Path, encoding: str | None) -> IO[str]:
    """Open a file as text, in the encoding that its lines beyond ASCII show."""
    if encoding is None:
        sample = bytearray()
        for line in lines(file, path):
            if not line.isascii() or b"\0" in line:
                sample += line
            if len(sample) > MIB:
                sample += bytes(len(sample) % 2)  # the rest of a UTF-16 line end
                break
        match = charset_normalizer.from_bytes(sample, cp_isolation=CHARSETS, threshold=1).best()
        if match is None:
            raise InputError(f"{path} is not text in a common encoding: give data.encoding")
        encoding = "utf-8-sig" if match.encoding == "utf_8" else match.encoding
    file.seek(0)
    try:
        return io.TextIOWrapper(file, encoding)
    except LookupError as error:
        raise InputError(f"there is no encoding {encoding!r}") from error


def separator_of(text: IO[str], path: Path) -> str:
    """Return the separator that gives the most rows the same number of cells."""
    sample = [line for line in islice(lines(text, path), 500) if line.strip()]

    def agreement(separator: str) -> float:
        rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows)
        return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)

    scores = {separator: agreement(separator) for separator in SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    return best if scores[best] > 0.4 else "\x1f"  # one column


def delimited_rows(text: IO[str], path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each row's first line, and its cells.

    A stray quote would swallow the rows after it, so a way of quoting must fit the whole file.
    """

    def rows(quoting: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
        style: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True, "strict": True}
        reader, start = csv.reader(lines(text, path), **style, **quoting), 1
        try:
            for row in reader:
                yield start, row
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {start}: its quotes do not pair up ({error})"
            ) from error

    errors: list[InputError] = []
    for quoting in QUOTINGS:
        try:
            widths = Counter(len(row) for _, row in rows(quoting) if len(row) > 1)
        except InputError as error:
            errors.append(error)
            continue
        if not errors or len(widths) <= 1:
            return rows(quoting)
    raise errors[0]
