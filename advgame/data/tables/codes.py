"""Tells whole numbers that are codes from those that are quantities or flags."""

from dataclasses import replace

import numpy as np

from advgame.data.classes import name_words
from advgame.data.dataset import Dataset, Schema
from advgame.data.options import DataOptions, listed
from advgame.data.questions import AmbiguousDataError, Question
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.frames import plain_values
from advgame.data.tables.guess import QUANTITY_NAMES

CODE_DIGITS = range(3, 7)
ODD_SHARE = 0.1  # of the rows may have another length, as 0742 or a placeholder has
MIN_CODES = 20
MIN_ROWS_PER_CODE = 5
MIN_DEVIATIONS = 6  # by which the codes' rates must differ more than chance would have them
MAX_LIKENESS = 0.3  # the correlation between the rates of neighbouring values


def with_flags(table: Chunk, schema: Schema, options: DataOptions) -> Schema:
    """Make numbers of the categories that hold only 0 and 1, whatever their names suggest."""
    named = table.names.match(listed(options.categorical)).values()
    flags = {
        name
        for name in schema.categories
        if name not in named and set(plain_values(table.whole(table.cells[name]))) <= {"0", "1", ""}
    }
    return replace(
        schema,
        numbers=[name for name in table.cells.columns if name in flags or name in schema.numbers],
        categories=[name for name in schema.categories if name not in flags],
    )


def ask_about_codes(table: Chunk, data: Dataset, options: DataOptions) -> None:
    """Ask about numbers of one length whose values matter, and whose order does not."""
    named = table.names.match(listed(options.numeric)).values()
    questions = [
        Question(
            f"the column {name!r} seems to hold codes, whose order means nothing: list it in "
            "data.categorical, or in data.numeric if it is a quantity",
            "categorical",
            [name],
        )
        for name, values in data.records.numbers.items()
        if name not in named
        and QUANTITY_NAMES.isdisjoint(name_words(name))
        and _are_codes(data.shard.whole(values), data.whole_labels)
    ]
    if questions:
        raise AmbiguousDataError(*questions)


def _are_codes(values: np.ndarray, y: np.ndarray) -> bool:
    is_filled = ~np.isnan(values)
    values, y = values[is_filled], y[is_filled]
    if not len(values):
        return False
    low, high = np.quantile(values, [ODD_SHARE, 1 - ODD_SHARE])
    if not any(10 ** (n - 1) <= low and high < 10**n for n in CODE_DIGITS) or (values % 1).any():
        return False
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if not (MIN_CODES <= len(counts) <= len(values) / MIN_ROWS_PER_CODE and 0 < y.mean() < 1):
        return False
    residuals = np.bincount(places, y - y.mean()) / np.sqrt(counts * y.var())
    # A rare class makes the squares vary more than those of normal variables.
    spread = np.sqrt((2 + 1 / (counts * y.var())).sum())
    differs = (residuals**2).sum() - len(counts) > MIN_DEVIATIONS * spread
    return bool(differs and np.corrcoef(residuals[:-1], residuals[1:])[0, 1] < MAX_LIKENESS)
