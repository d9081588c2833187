"""A table's file as frames of cells, some rows at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.sharding import WHOLE_FILE, Portion
from advgame.data.sources import check_unpacked
from advgame.data.tables.cells import as_cell, cell_text
from advgame.data.tables.columns import ColumnNames
from advgame.data.tables.files import open_table
from advgame.data.tables.frames import joined_cells, typed_column
from advgame.data.tables.header import column_names, find_start, is_total
from advgame.data.tables.source import Declared, FileRow, TableFile
from advgame.errors import InputError
from advgame.system.process_group import EVERYTHING, Shard

# A chunk ends at whichever limit comes first, which bounds the memory.
CHUNK_CELLS = 200_000
CHUNK_CHARACTERS = 8_000_000
MIN_CHUNK_ROWS = 1000  # overrides the limit on cells, since each column has its overhead
LONG_TEXT = 100  # characters, on average
GUESSED_TEXTS = 5000
PREVIEW_ROWS = 201  # the header and the width are inferred from these


@dataclass
class Chunk:
    """Some rows of a table.

    Attributes:
        cells: Indexed by "file:line". Strings have no outer spaces.
        problems: Why a row cannot be used, and empty for the other rows.
        has_header: Whether the columns' names are the table's own, and not `column1` and so on.
        declared, has_semicolons, encoding, sheet: As in `TableFile`.
        keys: What orders the rows among those of all files, until they are joined.
        share: Where ranks share a joined table, this one's rows among all.
    """

    cells: pd.DataFrame
    problems: pd.Series
    has_header: bool = True
    declared: dict[str, Declared] = field(default_factory=dict)
    has_semicolons: bool = False
    encoding: str | None = None
    sheet: str | None = None
    keys: np.ndarray | None = None
    shard: Shard = EVERYTHING

    @property
    def names(self) -> ColumnNames:
        return ColumnNames(self.cells.columns)

    def keep(self, mask: np.ndarray) -> "Chunk":
        """Keep the rows that a mask names."""
        _, shard = self.shard.part(np.flatnonzero(self.shard.whole(mask)))
        return replace(self, cells=self.cells[mask], problems=self.problems[mask], shard=shard)

    def whole(self, column: pd.Series) -> pd.Series:
        """Return a column's cells in all rows, from this rank's."""
        if self.shard.positions is None:
            return column
        ranks = self.shard.ranks
        parts = [part.to_frame("cells") for part in ranks.gathered(column) if len(part)]
        joined = joined_cells(parts)["cells"].rename(column.name)
        return joined.iloc[np.argsort(ranks.joined(self.shard.positions))]

    def for_guessing(self, name: str) -> pd.Series:
        """Return a whole column, but of long texts only some. No rank could hold them all."""
        column = self.cells[name]
        shard = self.shard
        if shard.positions is None:
            return column
        n_characters = sum(len(cell) for cell in column if isinstance(cell, str))
        if sum(shard.ranks.gathered(n_characters)) < LONG_TEXT * shard.n_rows:
            return self.whole(column)
        is_taken = shard.positions % max(1, shard.n_rows // GUESSED_TEXTS) == 0
        return self.keep(is_taken).whole(column[is_taken])


@dataclass(frozen=True)
class _Layout:
    """What the first rows of a file say about all of them.

    Attributes:
        header: The cells of the header as they are written, or none if there is no header.
        names: A name for every column.
        min_cells: A row with fewer cells is damaged.
    """

    header: list[str]
    names: list[str]
    min_cells: int


def table_chunks(
    path: Path,
    options: DataOptions,
    log: RunLog,
    model: Schema | None = None,
    portion: Portion = WHOLE_FILE,
) -> Iterator[Chunk]:
    """Yield a table's rows in order, in one chunk at least. A `model` says how it was trained."""
    expected_names = _expected_names(options, model)
    with open_table(path, options, model, expected_names, portion) as table:
        if table.encoding is not None:
            log.say(f"Encoding: {table.encoding} in {path}")
        rows = _tidy_rows(table)
        if table.names is None:
            layout, rows = _find_layout(rows, table, path, expected_names, log)
        else:
            layout = _Layout(table.names, column_names(table.names, len(table.names)), 0)
        if not layout.names:
            raise InputError(f"{path} is empty")
        for batch in _batches(rows, layout, path, log):
            own_rows = (
                batch if table.is_dealt else [row for row in batch if portion.has(row.number)]
            )
            keys = portion.key(np.array([row.number for row in own_rows], np.int64))
            yield replace(_to_chunk(own_rows, layout, table, path), keys=keys)


def _expected_names(options: DataOptions, model: Schema | None) -> set[str]:
    """Return the plain names that the header should hold."""
    names = listed(options.label) + listed(options.text) + listed(options.id)
    return set(map(plain, names + (model.columns if model else [])))


def _tidy_rows(table: TableFile) -> Iterator[FileRow]:
    """Strip the cells of outer spaces, and skip blank lines.

    A format that names its columns has no blank lines: there, an empty row has missing values.
    """
    for row in table.rows:
        if table.separator is None:
            row.cells = list(map(as_cell, row.cells))
            is_blank = table.names is None and all(cell is None for cell in row.cells)
        else:
            row.cells = list(map(str.strip, row.cells))
            is_blank = not any(row.cells)
        if not is_blank:
            yield row


def _find_layout(
    rows: Iterator[FileRow], table: TableFile, path: Path, expected_names: set[str], log: RunLog
) -> tuple[_Layout, Iterator[FileRow]]:
    """Return the layout of a sheet or of delimited text, and the rows below its header."""
    preview = list(islice(rows, PREVIEW_ROWS))
    if not preview:
        raise InputError(f"{path} is empty")
    texts = [list(map(cell_text, row.cells)) for row in preview]
    start = find_start(texts, expected_names)
    log.leave_out("above the table", *(f"{path}:{row.number}" for row in preview[: start.index]))

    header = texts[start.index] if start.is_header else []
    usual_width = Counter(map(len, texts[start.index :])).most_common(1)[0][0]
    if table.separator is None:
        # A sheet omits the empty cells that end a row, even in its header.
        width = max(len(header), usual_width)
        min_cells = 0
    elif header:
        width = len(header)
        min_cells = max(column + 1 for column, name in enumerate(header) if name)
    else:
        width = usual_width
        min_cells = usual_width
    first_data_row = start.index + 1 if start.is_header else start.index
    layout = _Layout(header, column_names(header, width), min_cells)
    return layout, chain(preview[first_data_row:], rows)


def _batches(
    rows: Iterable[FileRow], layout: _Layout, path: Path, log: RunLog
) -> Iterator[list[FileRow]]:
    max_rows = max(CHUNK_CELLS // len(layout.names), MIN_CHUNK_ROWS)
    pending: list[FileRow] = []
    earlier: list[FileRow] = []
    characters = 0
    unpacked_size = (
        0  # a workbook stores a repeated string once, and JSON leaves missing values out
    )
    for row in rows:
        if row.cells == layout.header:  # as in files that were joined end to end
            log.leave_out("the header again", f"{path}:{row.number}")
            continue
        if len(pending) >= max_rows or characters >= CHUNK_CHARACTERS:
            unpacked_size += characters + len(pending) * len(layout.names)
            check_unpacked(path, unpacked_size)
            yield pending
            earlier = pending
            pending = []
            characters = 0
        pending.append(row)
        characters += sum([len(cell) for cell in row.cells if isinstance(cell, str)])
    if pending and is_total(pending[-1].cells, [row.cells for row in earlier + pending[:-1]]):
        log.leave_out("a row of totals", f"{path}:{pending.pop().number}")
    yield pending


def _to_chunk(rows: list[FileRow], layout: _Layout, table: TableFile, path: Path) -> Chunk:
    """Pad or cut the rows to the table's width. Those that do not fit it get a problem."""
    width = len(layout.names)
    missing = None if table.separator is None else ""
    fitted_rows = []
    problems = []
    for row in rows:
        cells = row.cells
        problem = ""
        if len(cells) != width:
            if len(cells) < layout.min_cells or any(cell != missing for cell in cells[width:]):
                problem = f"not the {width} cells of the table's other rows"
            cells = cells[:width] + [missing] * (width - len(cells))
        fitted_rows.append(cells)
        problems.append(problem)
    if table.separator is None and rows:
        columns = map(typed_column, zip(*fitted_rows, strict=True))
        frame = pd.DataFrame(dict(enumerate(columns))).set_axis(layout.names, axis=1)
    else:
        frame = pd.DataFrame(fitted_rows, columns=layout.names, dtype="str")
    index = pd.Index([f"{path}:{row.number}" for row in rows], dtype="str")
    tidy_names = dict(zip(layout.header, layout.names, strict=False))
    return Chunk(
        cells=_without_repeated_columns(frame, path).set_axis(index),
        problems=pd.Series(problems, index=index, dtype="str"),
        has_header=bool(layout.header),
        declared={tidy_names[name]: kind for name, kind in table.declared.items()},
        has_semicolons=table.has_semicolons,
        encoding=table.encoding,
        sheet=table.sheet,
    )


def _without_repeated_columns(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Keep one of two columns that have one name and the same cells."""
    is_repeated = frame.columns.duplicated()
    for name in frame.columns[is_repeated]:
        if (frame[name].nunique(axis=1, dropna=False) > 1).any():
            count = frame[name].shape[1]
            raise InputError(f"{path} has {count} columns called {name!r} that differ: rename one")
    return frame.loc[:, ~is_repeated] if is_repeated.any() else frame
