"""Several files as one table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, Notes
from advgame.data.tables.chunks import Chunk, table_chunks
from advgame.data.tables.frames import typed_column
from advgame.errors import InputError
from advgame.progress import progress

MAX_DAMAGED_SHARE = 0.1  # with more damaged rows than this, the file has been misread


def joined_table(
    paths: Sequence[Path], options: DataOptions, notes: Notes, model: Schema | None
) -> Chunk:
    """Return the undamaged rows of every file, with the columns spelt as in the first."""
    chunks: list[Chunk] = []
    with progress(None, "Reading", "rows") as bar:
        for path in paths:
            for chunk in table_chunks(path, options, notes, model):
                bar.update(len(chunk.cells))
                chunks.append(_renamed_like(chunk, chunks[0], path, paths[0]) if chunks else chunk)
    filled_chunks = [chunk for chunk in chunks if len(chunk.cells)]
    if not filled_chunks:
        raise InputError(f"{paths[0]} has a header, but no rows")
    table = replace(
        chunks[0],
        cells=_joined_cells([chunk.cells for chunk in filled_chunks]),
        problems=pd.concat([chunk.problems for chunk in filled_chunks]),
        has_semicolons=any(chunk.has_semicolons for chunk in chunks),
        encoding=next(filter(None, (chunk.encoding for chunk in chunks)), None),
    )
    return _without_damaged_rows(table, notes)


def _renamed_like(chunk: Chunk, first: Chunk, path: Path, first_path: Path) -> Chunk:
    first_names = list(first.cells.columns)
    match = chunk.names.match(first_names)
    unshared = {*first_names} - match.keys() | {*chunk.cells.columns} - {*match.values()}
    if unshared:
        raise InputError(f"only one of {first_path} and {path} has the column {min(unshared)!r}")
    return replace(chunk, cells=chunk.cells.rename(columns={v: k for k, v in match.items()}))


def _joined_cells(frames: list[pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat(frames)
    for name in joined.columns[
        joined.dtypes.map(pd.api.types.is_object_dtype)
    ]:  # as where one chunk has only gaps
        cells = joined[name].where(joined[name].notna(), None)
        joined[name] = typed_column(cells.tolist()).array
    return joined


def _without_damaged_rows(table: Chunk, notes: Notes) -> Chunk:
    """Leave out the rows with the wrong number of cells, as long as they are few."""
    is_damaged = (table.problems != "").to_numpy()
    problems = table.problems[is_damaged]
    tolerated = max(1, MAX_DAMAGED_SHARE * len(table.cells))
    if len(problems) > tolerated or is_damaged.all():
        raise InputError(
            f"{problems.index[0]} and {len(problems) - 1:,} more rows have {problems.iloc[0]}"
        )
    for location, problem in problems.items():
        notes.leave_out(problem, str(location))
    return table.keep(~is_damaged)
