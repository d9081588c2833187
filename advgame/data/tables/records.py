"""From a table's cells to the records that a schema asks for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.dataset import Records, Schema
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.columns import columns_by_plain_name, find_column, missing_column
from advgame.data.tables.formats import cell_text
from advgame.data.tables.header import default_name
from advgame.data.tables.numbers import parse_numbers
from advgame.data.tables.roles import text_columns
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError

CHARACTERS_SHOWN = 40  # of a cell that is no number


def plain_values(column: pd.Series) -> np.ndarray:
    """Return each cell in its `plain` form."""
    codes, levels = pd.factorize(column)
    return np.array([plain(level) for level in levels], dtype=object)[codes]


def to_numbers(chunk: Chunk, names: list[str], decimal: str | None) -> dict[str, np.ndarray]:
    """Parse columns of numbers. A row with something else in them is marked in `chunk.problems`."""
    if not names:
        return {}
    # Parsed as one, the columns share a decimal mark, and a wide table is as fast as a long one.
    cells = pd.concat([chunk.cells[name] for name in names], ignore_index=True)
    parsed = parse_numbers(cells, decimal, chunk.has_semicolons)
    shape = (len(names), len(chunk.cells))
    for name, is_invalid in zip(names, parsed.is_invalid.reshape(shape), strict=True):
        if is_invalid.any():
            shown = chunk.cells[name].str[:CHARACTERS_SHOWN]
            messages = "'" + shown + f"' in {name!r} is not a finite number"
            is_first_problem = is_invalid & (chunk.problems == "")
            chunk.problems = chunk.problems.mask(is_first_problem, messages)
    return dict(zip(names, parsed.values.reshape(shape), strict=True))


def to_records(chunk: Chunk, schema: Schema, decimal: str | None) -> Records:
    """Read the schema's columns, which the chunk has under the same names."""
    words = Words.none(len(chunk.cells))
    if schema.text:
        words = TOKENISERS[schema.tokeniser].read(row_texts(chunk.cells, schema.text))
    return Records(
        words=words,
        numbers=to_numbers(chunk, schema.numbers, decimal),
        categories={name: plain_values(chunk.cells[name]) for name in schema.categories},
    )


def row_texts(frame: pd.DataFrame, names: list[str]) -> Iterator[tuple[str, ...]]:
    """Return for each row the cells of these columns."""
    return zip(*(frame[name] for name in names), strict=True)


def match_columns(
    chunk: Chunk, schema: Schema, options: DataOptions, notes: Notes
) -> dict[str, str]:
    """Return, for each column that a model needs, its name in this table."""
    trained_without_header = schema.unnamed > 0
    can_match_names = chunk.has_header and schema.kind != "mail" and not trained_without_header
    if schema.is_text and (options.text or not can_match_names):
        return _match_any_text(chunk.cells, options, notes)
    if trained_without_header and not chunk.has_header:
        return _match_by_position(chunk.cells, schema)
    return _match_by_name(chunk.cells, schema)


def _match_any_text(frame: pd.DataFrame, options: DataOptions, notes: Notes) -> dict[str, str]:
    """A model that needs nothing but text takes it from columns of any name."""
    names = [find_column(frame, name, "data.text") for name in listed(options.text)]
    if not names:
        names = text_columns(frame)
    if not names:
        raise InputError("say which column holds the text, with data.text")
    notes.say(f"Text: {', '.join(names)}")
    return {name: name for name in names}


def _match_by_position(frame: pd.DataFrame, schema: Schema) -> dict[str, str]:
    """The table has the columns of the training table in order, with or without the label."""
    training_names = [default_name(position) for position in range(schema.unnamed)]
    if len(frame.columns) == len(training_names) - 1:
        training_names.remove(str(schema.label))
    if len(frame.columns) != len(training_names):
        raise InputError(
            f"the model takes {schema.unnamed} columns without a header, or all but the "
            f"label, and this table has {len(frame.columns)}"
        )
    return {name: frame.columns[training_names.index(name)] for name in schema.columns}


def _match_by_name(frame: pd.DataFrame, schema: Schema) -> dict[str, str]:
    present = columns_by_plain_name(frame)  # a search for each column is slow in a wide table
    match = {}
    for name in schema.columns:
        if plain(name) not in present:
            raise missing_column(frame, name, "one of the model's inputs")
        match[name] = present[plain(name)]
    return match


def matched_records(
    chunk: Chunk, schema: Schema, match: dict[str, str], decimal: str | None
) -> Records:
    """Read the columns that `match_columns` has found, and add to `chunk.problems`."""
    model_names = list(match)
    table_names = list(match.values())
    renamed = replace(chunk, cells=chunk.cells[table_names].set_axis(model_names, axis=1))
    if schema.is_text:
        schema = replace(schema, text=model_names)  # which need not be those of the training data
    records = to_records(renamed, schema, decimal)
    chunk.problems = renamed.problems
    return records


def row_ids(chunk: Chunk, schema: Schema, options: DataOptions) -> list[str]:
    """Name the rows to be scored: by `data.id`, by the model's id column, or as "file:line"."""
    frame = chunk.cells
    if options.id:
        return frame[find_column(frame, options.id, "data.id")].tolist()
    id_column = columns_by_plain_name(frame).get(plain(schema.id or "id"))
    if chunk.has_header and id_column is not None:
        return frame[id_column].tolist()
    return frame.index.tolist()


def chunk_of(rows: Any, schema: Schema) -> Chunk:
    """Turn a data frame, dictionaries, or rows without names into text cells, as a file has."""
    if not isinstance(rows, pd.DataFrame):
        rows = np.array(rows, object).tolist()  # any array or sequence, with its values' own types
    frame = pd.DataFrame(rows, dtype=object)

    has_header = True
    if len(frame) == 0:
        names = schema.columns
        frame = pd.DataFrame(columns=names)
    elif not isinstance(frame.columns, pd.RangeIndex):
        names = [str(name) for name in frame.columns]
    elif schema.columns == schema.numbers and len(frame.columns) == len(schema.numbers):
        names = schema.numbers  # an array of exactly the model's inputs
    else:
        names = [default_name(position) for position in range(len(frame.columns))]
        has_header = False

    cells = frame.map(lambda value: cell_text(value).strip())
    cells = cells.mask(frame.isna(), "").astype("str")
    cells = cells.set_axis(names, axis=1).reset_index(drop=True)
    no_problems = pd.Series("", index=cells.index, dtype="str")
    return Chunk(cells=cells, problems=no_problems, has_header=has_header)
