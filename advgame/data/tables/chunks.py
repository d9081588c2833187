"""A table's file as frames of text cells, some rows at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.options import DataOptions, Notes
from advgame.data.tables.files import TableFile, open_table
from advgame.data.tables.formats import NAMES_ROW, FileRow
from advgame.data.tables.header import TableStart, column_names, find_start
from advgame.errors import InputError

# A chunk ends at whichever limit comes first, which bounds the memory.
CHUNK_CELLS = 200_000
CHUNK_CHARACTERS = 8_000_000
MIN_CHUNK_ROWS = 1000  # overrides the limit on cells, since each column has its overhead
PREVIEW_ROWS = 201  # the header and the width are inferred from these


@dataclass
class Chunk:
    """Some rows of a table.

    Attributes:
        cells: Text without outer spaces, indexed by "file:line".
        problems: Why a row cannot be used, and empty for the other rows.
        has_header: Whether the columns' names are the table's own, and not `column1` and so on.
        has_semicolons: Whether semicolons separated the cells, which hints at decimal commas.
    """

    cells: pd.DataFrame
    problems: pd.Series
    has_header: bool = True
    has_semicolons: bool = False

    def keep(self, mask: np.ndarray) -> "Chunk":
        """Keep the rows that a mask names."""
        return replace(self, cells=self.cells[mask], problems=self.problems[mask])


@dataclass(frozen=True)
class _Layout:
    """What the first rows of a file say about all of them.

    Attributes:
        header: The cells of the header as they are written, or none if there is no header.
        names: A name for every column.
        min_cells: A row with fewer cells is damaged.
        has_semicolons: As in `Chunk`.
    """

    header: list[str]
    names: list[str]
    min_cells: int
    has_semicolons: bool


def table_chunks(
    path: Path, options: DataOptions, notes: Notes, expected_names: Collection[str]
) -> Iterator[Chunk]:
    """Yield a table's rows in order, in one chunk at least.

    `expected_names` are plain names of columns, which help to find the header.
    """
    with open_table(path, options, notes) as table:
        rows = _stripped_rows(table.rows)
        preview = list(islice(rows, PREVIEW_ROWS))
        if not preview:
            raise InputError(f"{path} is empty")
        if preview[0].number == NAMES_ROW:
            start = TableStart(index=0, is_header=True)
        else:
            start = find_start([row.cells for row in preview], expected_names)
        titles = preview[: start.index]
        notes.leave_out("above the table", *(f"{path}:{row.number}" for row in titles))

        first_rows = preview[start.index :]
        layout = _infer_layout(first_rows, start.is_header, table)
        _refuse_repeated_names(layout.names, path)
        if start.is_header:
            first_rows = first_rows[1:]
        yield from _cut_into_chunks(chain(first_rows, rows), layout, path, notes)


def _stripped_rows(rows: Iterable[FileRow]) -> Iterator[FileRow]:
    """Strip the cells of outer spaces, and skip blank lines.

    A format that names its columns has no blank lines: there, an empty row is a row of gaps.
    """
    keeps_empty_rows = False
    for row in rows:
        row.cells = list(map(str.strip, row.cells))
        if keeps_empty_rows or any(row.cells):
            if row.number == NAMES_ROW:
                keeps_empty_rows = True
            yield row


def _infer_layout(first_rows: list[FileRow], has_header: bool, table: TableFile) -> _Layout:
    header = first_rows[0].cells if has_header else []
    usual_width = Counter(len(row.cells) for row in first_rows).most_common(1)[0][0]
    if table.separator is None:
        # A sheet omits the empty cells that end a row, even in its header.
        width = max(len(header), usual_width)
        min_cells = 0
    elif has_header:
        width = len(header)
        min_cells = max(column + 1 for column, name in enumerate(header) if name)
    else:
        width = usual_width
        min_cells = usual_width
    return _Layout(
        header=header,
        names=column_names(header, width),
        min_cells=min_cells,
        has_semicolons=table.has_semicolons,
    )


def _refuse_repeated_names(names: list[str], path: Path) -> None:
    for name, count in Counter(map(plain, names)).items():
        if count > 1:
            raise InputError(f"{path} has {count} columns called {name!r}")


def _cut_into_chunks(
    rows: Iterable[FileRow], layout: _Layout, path: Path, notes: Notes
) -> Iterator[Chunk]:
    max_rows = max(CHUNK_CELLS // len(layout.names), MIN_CHUNK_ROWS)
    pending: list[FileRow] = []
    characters = 0
    for row in rows:
        if row.cells == layout.header:  # as in files that were joined end to end
            notes.leave_out("the header again", f"{path}:{row.number}")
            continue
        if len(pending) >= max_rows or characters >= CHUNK_CHARACTERS:
            yield _to_chunk(pending, layout, path)
            pending = []
            characters = 0
        pending.append(row)
        characters += sum(map(len, row.cells))
    yield _to_chunk(pending, layout, path)


def _to_chunk(rows: list[FileRow], layout: _Layout, path: Path) -> Chunk:
    """Pad or cut the rows to the table's width. Those that do not fit it get a problem."""
    width = len(layout.names)
    fitted_rows = []
    problems = []
    for row in rows:
        cells = row.cells
        problem = ""
        if len(cells) != width:
            if len(cells) < layout.min_cells or any(cells[width:]):
                problem = f"not the {width} cells of the table's other rows"
            cells = cells[:width] + [""] * (width - len(cells))
        fitted_rows.append(cells)
        problems.append(problem)
    index = pd.Index([f"{path}:{row.number}" for row in rows], dtype="str")
    return Chunk(
        cells=pd.DataFrame(fitted_rows, index=index, columns=layout.names, dtype="str"),
        problems=pd.Series(problems, index=index, dtype="str"),
        has_header=bool(layout.header),
        has_semicolons=layout.has_semicolons,
    )
