"""From a table's cells to the records that a schema asks for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from advgame.data.dataset import Records, Schema
from advgame.data.tables.cells import cell_text
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.currencies import is_currency
from advgame.data.tables.decimal_mark import DecimalEvidence
from advgame.data.tables.frames import column_text, distinct_cells, plain_values
from advgame.data.tables.numbers import MAX_MAGNITUDE, not_a_number, to_number, written_number
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.system.workers import Workers


@dataclass(frozen=True)
class ParsedNumbers:
    """`values` has NaN for missing values, and for the invalid cells, which hold no number."""

    values: np.ndarray
    is_invalid: np.ndarray


@dataclass(frozen=True)
class ParsedRows:
    """`invalid` has, for each column of numbers that holds anything else, a mask of those rows."""

    records: Records
    invalid: dict[str, np.ndarray]


def decimal_evidence(columns: Iterable[pd.Series]) -> DecimalEvidence:
    """Return what columns of numbers say about the decimal mark, which they share."""
    evidence = DecimalEvidence()
    for column in columns:
        if not pd.api.types.is_numeric_dtype(column):
            evidence.add(distinct_cells(column)[0])
    return evidence


def currencies_in(column: pd.Series) -> list[str]:
    """Return the units of money that a column's cells have."""
    if pd.api.types.is_numeric_dtype(column):
        return []
    texts = column_text(column)
    with_units = texts[texts.str.contains("[^-+.,0-9e]")].unique()
    units = {number.unit for number in map(written_number, with_units) if number is not None}
    return sorted(filter(is_currency, units))


def parse_numbers(column: pd.Series, schema: Schema) -> ParsedNumbers:
    """Read a column as the schema spells numbers. Typed numbers are taken as they are."""
    if pd.api.types.is_numeric_dtype(column) and not schema.missing_values:
        values = column.to_numpy(float, na_value=np.nan)
        is_invalid = np.abs(values) > MAX_MAGNITUDE
        return ParsedNumbers(np.where(is_invalid, np.nan, values), is_invalid)
    cells, places = distinct_cells(column)
    currency = schema.currencies.get(column.name)
    numbers = [to_number(cell, schema.decimal, schema.missing_values, currency) for cell in cells]
    is_invalid = np.array([number is None for number in numbers], bool)
    return ParsedNumbers(np.array(numbers, float)[places], is_invalid[places])


def parse_rows(frame: pd.DataFrame, schema: Schema, workers: Workers | None = None) -> ParsedRows:
    """Read the schema's columns, which the frame has under the same names."""
    words = Words.none(len(frame))
    if schema.text:
        tokeniser = TOKENISERS[schema.tokeniser]
        texts = row_texts(frame, schema.text)
        words = tokeniser.read(texts) if workers is None else tokeniser.read_with(workers, texts)
    parsed = {name: parse_numbers(frame[name], schema) for name in schema.numbers}
    records = Records(
        words=words,
        numbers={name: numbers.values for name, numbers in parsed.items()},
        categories={name: plain_values(frame[name]) for name in schema.categories},
    )
    invalid = {name: each.is_invalid for name, each in parsed.items() if each.is_invalid.any()}
    return ParsedRows(records, invalid)


def row_texts(frame: pd.DataFrame, names: list[str]) -> Iterator[tuple[str, ...]]:
    """Return for each row the cells of these columns."""
    return zip(*(column_text(frame[name]) for name in names), strict=True)


def as_models_columns(
    chunk: Chunk, schema: Schema, match: dict[str, str]
) -> tuple[pd.DataFrame, Schema]:
    """Return the columns that `match_columns` has found, and a schema that names them."""
    frame = chunk.cells[list(match.values())].set_axis(list(match), axis=1)
    if schema.is_text:
        schema = replace(schema, text=list(match))  # which need not be those of the training data
    return frame, schema


def scorable_records(
    chunk: Chunk, schema: Schema, match: dict[str, str]
) -> tuple[Records, list[str]]:
    """Return the records for a model, and for each row what keeps it from being scored."""
    frame, schema = as_models_columns(chunk, schema, match)
    parsed = parse_rows(frame, schema)
    problems = chunk.problems.tolist()
    for name, is_invalid in parsed.invalid.items():
        currency = schema.currencies.get(name)
        for row, cell in zip(np.flatnonzero(is_invalid), frame[name][is_invalid], strict=True):
            problem = not_a_number(cell_text(cell), name, schema.decimal, currency)
            problems[row] = problems[row] or problem
    return parsed.records, problems
