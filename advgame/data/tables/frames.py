"""Cells in pandas columns. Strings, numbers and flags each have their dtype; a mix has `object`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.tables.cells import cell_text

DTYPES = {
    "string": "str",
    "integer": "Int64",
    "floating": "float64",
    "boolean": "boolean",
}


def typed_column(cells: Sequence[Any]) -> pd.Series:
    """Return cells as a column that keeps their types."""
    column = pd.Series(cells, dtype=object)
    dtype = DTYPES.get(pd.api.types.infer_dtype(column), object)
    try:
        return column.astype(dtype)
    except (OverflowError, TypeError):  # an integer beyond 64 bits
        return column


def joined_cells(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Join blocks of rows. A column keeps its type, also where it is empty in one block."""
    joined = pd.concat(frames)
    for name in joined.columns[joined.dtypes.map(pd.api.types.is_object_dtype)]:
        cells = joined[name].where(joined[name].notna(), None)
        joined[name] = typed_column(cells.tolist()).array
    return joined


def distinct_cells(column: pd.Series) -> tuple[list[Any], np.ndarray]:
    """Return the distinct cells, with None for missing values, and each row's place among them.

    Cells repeat a lot, so whatever is slow is done once for each.
    """
    if column.dtype == object:  # lists cannot be hashed, and True is equal to 1
        return column.where(column.notna(), None).tolist(), np.arange(len(column))
    places, cells = pd.factorize(column)
    return [*cells.tolist(), None], np.where(places < 0, len(cells), places)


def column_text(column: pd.Series) -> pd.Series:
    """Return each cell written out, and missing values as empty strings."""
    if column.dtype == "str":
        return column.fillna("")
    cells, places = distinct_cells(column)
    texts = np.array(list(map(cell_text, cells)), object)[places]
    return pd.Series(texts, column.index, dtype="str", name=column.name)


def plain_values(column: pd.Series) -> np.ndarray:
    """Return each cell in its `plain` form."""
    cells, places = distinct_cells(column)
    return np.array([plain(cell_text(cell)) for cell in cells], object)[places]
