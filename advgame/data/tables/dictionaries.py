"""Dictionaries, read for scoring. Each is read by itself, and without loading pandas."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from advgame.data.batch import RowBatch
from advgame.data.classes import plain
from advgame.data.dataset import NumberMatrix, Records, Schema
from advgame.data.tables.cells import as_cell, cell_text, flat_items
from advgame.data.tables.columns import ColumnNames, quoted_names
from advgame.data.tables.decimal_mark import DecimalEvidence
from advgame.data.tables.numbers import MAX_MAGNITUDE, not_a_number, to_number
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError


def dictionary_batch(rows: Sequence[Any], model: Schema) -> RowBatch:
    """Read rows that have a key for each of the model's columns. None is a missing value."""
    numbers = np.full((len(rows), len(model.numbers)), math.nan)
    levels = np.full((len(rows), len(model.categories)), "", object)
    texts: list[tuple[str, ...]] = [("",)] * len(rows)
    problems = [""] * len(rows)
    for place, row in enumerate(rows):
        try:
            row = _with_models_keys(row, model)
            numbers[place] = _numbers(row, model)
            levels[place] = [plain(cell_text(as_cell(row[name]))) for name in model.categories]
            texts[place] = tuple(cell_text(as_cell(row[name])) for name in model.text)
        except InputError as error:
            problems[place] = str(error)
    records = Records(
        words=TOKENISERS[model.tokeniser].read(texts) if model.text else Words.none(len(rows)),
        numbers=NumberMatrix(model.numbers, numbers),
        categories=dict(zip(model.categories, levels.T, strict=True)),
    )
    return RowBatch.numbered(records, problems)


def _with_models_keys(row: Any, model: Schema) -> Mapping[str, Any]:
    if not isinstance(row, Mapping):
        raise InputError(f"it is a {type(row).__name__}, among dictionaries")
    if all(map(row.__contains__, model.columns)):
        return row
    flat_row = dict(flat_items(row))
    match = ColumnNames(flat_row).match_fields(model.columns, lambda key: flat_row[key] is None)
    missing = [name for name in model.columns if name not in match]
    if missing:
        raise InputError(
            f"it lacks {quoted_names(missing)} of the model's inputs: give None for a missing value"
        )
    return {name: flat_row[key] for name, key in match.items()}


def _numbers(row: Mapping[str, Any], model: Schema) -> list[float]:
    values = list(map(row.__getitem__, model.numbers))
    are_bare_numbers = set(map(type, values)) <= {float, int, bool}
    if are_bare_numbers and not model.missing_values:
        with suppress(OverflowError):
            if math.hypot(*values) <= MAX_MAGNITUDE:  # which NaN is not
                return values
    cells = list(map(as_cell, values))
    decimal = DecimalEvidence().add(cells).mark(model.decimal, has_semicolons=False)
    numbers = []
    for name, cell in zip(model.numbers, cells, strict=True):
        currency = model.currencies.get(name)
        number = to_number(cell, decimal, model.missing_values, currency)
        if number is None:
            raise InputError(not_a_number(cell_text(cell), name, decimal, currency))
        numbers.append(number)
    return numbers
