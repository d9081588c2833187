"""A table's file as frames of text cells, some rows at a time."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import pandas as pd

from advgame.data.classes import plain
from advgame.data.options import DataOptions, Notes
from advgame.data.sources import format_of, lines, opened
from advgame.data.tables import delimited, formats
from advgame.data.tables.header import column_names, find_start
from advgame.errors import InputError

CHUNK_CELLS = 200_000
CHUNK_ROWS = 1000  # at least, since each column of a chunk has its overhead
CHUNK_CHARACTERS = 8_000_000


@dataclass
class Chunk:
    """Cells without outer spaces, indexed by file and line.

    `problems` says why a row cannot be used, and is empty for the others.
    """

    cells: pd.DataFrame
    problems: pd.Series
    named: bool = True
    semicolons: bool = False


def table_chunks(
    path: Path, options: DataOptions, notes: Notes, known: Collection[str]
) -> Iterator[Chunk]:
    """Yield a table's rows in order, in one chunk at least. `known` helps to find the header."""
    with table_rows(path, options, notes) as (rows, separator):
        yield from _chunks(path, rows, separator, notes, known)


@contextmanager
def table_rows(
    path: Path, options: DataOptions, notes: Notes
) -> Iterator[tuple[formats.Rows, str | None]]:
    """Open a table as its rows, and the separator if the format has one."""
    with opened(path) as file, ExitStack() as stack:
        kind = format_of(path)
        try:
            yield _rows(file, path, kind, options, notes, stack)
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not all {error.encoding}: give data.encoding") from error
        except InputError:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            raise InputError(f"{path} cannot be read as {kind}: {error}") from error


def _rows(
    file: IO[bytes], path: Path, kind: str, options: DataOptions, notes: Notes, stack: ExitStack
) -> tuple[formats.Rows, str | None]:
    if kind == "xlsx":
        return formats.xlsx_rows(file, path, options.sheet), None
    if kind == "parquet":
        return formats.parquet_rows(file, path), None
    text = stack.enter_context(delimited.as_text(file, path, options.encoding))
    if not (encoding := getattr(text, "encoding", "")).startswith(("utf", "ascii")):
        notes.say(f"Encoding: {encoding} in {path}")
    if kind == "json":
        return formats.json_rows(text, path), None
    if kind == "arff" and any(line.lstrip().startswith("@") for line in lines(text, path)):
        return formats.arff_rows(text, path), None
    separator = delimited.separator_of(text, path)  # also for ARFF rows without their header
    return delimited.delimited_rows(text, path, separator), separator


def _chunks(
    path: Path, source: formats.Rows, separator: str | None, notes: Notes, known: Collection[str]
) -> Iterator[Chunk]:
    rows = ((number, [cell.strip() for cell in row]) for number, row in source)
    head = list(islice((pair for pair in rows if any(pair[1])), 1))
    if not head:
        raise InputError(f"{path} is empty")
    typed = head[0][0] == 0  # the format itself names the columns, and has no blank lines
    rows = (pair for pair in rows if typed or any(pair[1]))
    head += islice(rows, 200)
    start, named = (0, True) if typed else find_start([row for _, row in head], known)
    notes.leave_out("above the table", *(f"{path}:{number}" for number, _ in head[:start]))
    header = head[start][1] if named else []
    usual = Counter(len(row) for _, row in head[start:]).most_common(1)[0][0]
    width = max(len(header), usual if not header or separator is None else 0)
    names = column_names(header, width)
    for name, count in Counter(map(plain, names)).items():
        if count > 1:
            raise InputError(f"{path} has {count} columns called {name!r}")
    # A sheet omits the empty cells that end a row. In a text file, too few cells are damage.
    least = max((j + 1 for j, name in enumerate(header) if name), default=width) if separator else 0

    def pack(pairs: list[tuple[int, list[str]]]) -> Chunk:
        index = pd.Index([f"{path}:{number}" for number, _ in pairs], dtype="str")
        wrong = f"not the {width} cells of the table's other rows"
        problems = [wrong if len(row) < least or any(row[width:]) else "" for _, row in pairs]
        cells = [row[:width] + [""] * (width - len(row)) for _, row in pairs]
        frame = pd.DataFrame(cells, index, names, dtype="str")
        return Chunk(frame, pd.Series(problems, index, dtype="str"), named, separator == ";")

    pairs: list[tuple[int, list[str]]] = []
    size = 0
    for number, row in chain(head[start + named :], rows):
        if row == header:
            notes.leave_out("the header again", f"{path}:{number}")
            continue
        if len(pairs) >= max(CHUNK_CELLS // width, CHUNK_ROWS) or size >= CHUNK_CHARACTERS:
            yield pack(pairs)
            pairs, size = [], 0
        pairs.append((number, row))
        size += sum(map(len, row))
    yield pack(pairs)
