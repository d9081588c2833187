"""A table's file or a data frame, read for scoring."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from advgame.data.batch import RowBatch
from advgame.data.classes import plain
from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.tables.cells import as_cell, flat_items
from advgame.data.tables.chunks import Chunk, table_chunks
from advgame.data.tables.decimal_mark import DecimalEvidence
from advgame.data.tables.frames import typed_column
from advgame.data.tables.header import default_name
from advgame.data.tables.matching import match_columns, row_ids
from advgame.data.tables.records import decimal_evidence, scorable_records
from advgame.errors import InputError


def file_batches(
    path: Path, model: Schema, options: DataOptions, log: RunLog
) -> Iterator[RowBatch]:
    """Yield a file's rows in order. One decimal mark holds for all of them."""
    missing_values = model.missing_values + list(map(plain, listed(options.gaps)))
    match = None
    decimal = options.decimal
    for chunk in table_chunks(path, options, log, model):
        if match is None:  # the first chunk decides for the whole file
            match = match_columns(chunk, model, options, log)
        if decimal is None:
            evidence = _evidence(chunk, model, match)
            if evidence.doubts and not evidence.proofs:
                _look_ahead(evidence, path, model, options, match)
            if evidence.doubts or evidence.proofs:
                decimal = evidence.mark(model.decimal, chunk.has_semicolons)
        schema = replace(model, decimal=decimal, missing_values=missing_values)
        records, problems = scorable_records(chunk, schema, match)
        yield RowBatch(row_ids(chunk, model, options), records, problems)


def _evidence(chunk: Chunk, model: Schema, match: dict[str, str]) -> DecimalEvidence:
    return decimal_evidence(chunk.cells[match[name]] for name in model.numbers)


def _look_ahead(
    evidence: DecimalEvidence,
    path: Path,
    model: Schema,
    options: DataOptions,
    match: dict[str, str],
) -> None:
    """Add the first cells of the file that say how the doubtful ones are to be read."""
    for chunk in table_chunks(path, options, RunLog(quiet=True), model):
        evidence.proofs = _evidence(chunk, model, match).proofs
        if evidence.proofs:
            return


def frame_batch(rows: Any, model: Schema) -> RowBatch:
    """Read a data frame, or rows without names such as those of an array."""
    chunk = chunk_of(rows, model)
    match = match_columns(chunk, model, DataOptions(), RunLog())
    decimal = _evidence(chunk, model, match).mark(model.decimal, has_semicolons=False)
    records, problems = scorable_records(chunk, replace(model, decimal=decimal), match)
    return RowBatch.numbered(records, problems)


def chunk_of(rows: Any, model: Schema) -> Chunk:
    """Return the cells of a data frame, or of rows without names."""
    if not isinstance(rows, pd.DataFrame | np.ndarray):
        rows = np.array(rows, object).tolist()  # any sequence, with its values' own types
    frame = pd.DataFrame(rows)
    has_header = True
    if len(frame) == 0:
        names = model.columns
        frame = pd.DataFrame(columns=names)
    elif not isinstance(frame.columns, pd.RangeIndex):
        names = [str(name) for name in frame.columns]
    elif model.columns == model.numbers and len(frame.columns) == len(model.numbers):
        names = model.numbers  # an array of exactly the model's inputs
    else:
        names = [default_name(position) for position in range(len(frame.columns))]
        has_header = False
    if len(set(names)) < len(names):
        raise InputError(f"there are two columns called {max(names, key=names.count)!r}")

    columns: dict[str, pd.Series] = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        columns |= _as_cells(name, column)
    no_problems = pd.Series([""] * len(frame), dtype="str")
    return Chunk(cells=pd.DataFrame(columns), problems=no_problems, has_header=has_header)


def _as_cells(name: str, column: pd.Series) -> dict[str, pd.Series]:
    """Return a column under its name, or one for each field if it holds dictionaries."""
    if column.dtype.kind in "biuf":
        return {name: column.reset_index(drop=True)}
    values = column.tolist()
    if not any(isinstance(value, dict) for value in values):
        return {name: typed_column(list(map(as_cell, values)))}
    records = [dict(flat_items({name: value})) for value in values]
    fields = dict.fromkeys(field for record in records for field in record)
    return {field: typed_column([as_cell(row.get(field)) for row in records]) for field in fields}
