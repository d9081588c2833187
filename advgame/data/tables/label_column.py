"""Finds the column that holds a table's labels."""

import pandas as pd

from advgame.data.classes import NEGATIVE, POSITIVE, class_named, name_words, plain
from advgame.data.options import DataOptions, listed
from advgame.data.tables.columns import find_column, quoted_names
from advgame.data.tables.numbers import GAPS
from advgame.errors import InputError

LABEL_NAMES = {"label", "labels", "class", "target", "y", "result", "verdict"}
FILLER_WORDS = {"is", "flag", "label"}  # as in `is_fraud` and `spam_flag`
MAX_LABEL_VALUES = 30  # a column with more distinct cells is not taken for the label


def find_label(frame: pd.DataFrame, options: DataOptions, last_by_convention: bool) -> str:
    """Return the label column, if the user has named it or there is no doubt.

    `last_by_convention` is for formats that put the label last, as ARFF does.
    """
    if options.label is not None:
        return find_column(frame, options.label, "data.label")
    values_by_column = _columns_with_few_values(frame, options)
    candidates = _likeliest_labels(values_by_column)
    if not candidates and last_by_convention:
        candidates = list(frame.columns[-1:])
    if len(candidates) == 1:
        return candidates[0]

    # These are only suggestions, even if there is just one.
    if not candidates:
        candidates = [name for name, values in values_by_column.items() if len(values) == 2]
    if not candidates:
        candidates = list(frame.columns)
    raise InputError(
        "say which column is the label, with data.label: the candidates are "
        + quoted_names(candidates)
    )


def _columns_with_few_values(frame: pd.DataFrame, options: DataOptions) -> dict[str, set[str]]:
    """Return the plain values of each column that could be the label."""
    dropped = {plain(name) for name in listed(options.drop)}
    values_by_column = {}
    for name in frame.columns:
        if plain(name) in dropped:
            continue
        distinct = frame[name].unique()
        if len(distinct) <= MAX_LABEL_VALUES:
            values_by_column[name] = set(map(plain, distinct)) - GAPS
    return values_by_column


def _likeliest_labels(values_by_column: dict[str, set[str]]) -> list[str]:
    """Return the columns with the best evidence: name and values, or else name, or else values."""
    by_name = [name for name in values_by_column if _is_label_name(name)]
    by_values = [name for name, values in values_by_column.items() if _are_class_names(values)]
    surest = [name for name in by_name if name in by_values or plain(name) == "label"]
    if surest:
        return surest
    if by_name:
        return by_name
    return by_values


def _is_label_name(name: str) -> bool:
    subject = " ".join(word for word in name_words(name) if word not in FILLER_WORDS)
    return plain(name) in LABEL_NAMES or subject in POSITIVE | NEGATIVE


def _are_class_names(values: set[str]) -> bool:
    """Whether every value names a class, and both classes occur."""
    return {class_named(value) for value in values} == {True, False}
