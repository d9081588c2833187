"""Finds a table's columns by name."""

import pandas as pd

from advgame.data.classes import plain
from advgame.errors import InputError

NAMES_SHOWN = 12


def find_column(frame: pd.DataFrame, name: str, wanted_as: str) -> str:
    """Return the column that a user or a model calls `name`, whatever its letter case.

    `wanted_as` is for the error: the option that names the column, such as "data.label".
    """
    for column in frame.columns:
        if plain(column) == plain(name):
            return column
    raise missing_column(frame, name, wanted_as)


def missing_column(frame: pd.DataFrame, name: str, wanted_as: str) -> InputError:
    """Return the error for a column that the table lacks."""
    return InputError(
        f"{wanted_as} is the column {name!r}, but the table has only {quoted_names(frame.columns)}"
    )


def columns_by_plain_name(frame: pd.DataFrame) -> dict[str, str]:
    """Return each column's name as the table writes it, by its plain form."""
    return {plain(name): name for name in frame.columns}


def quoted_names(names: pd.Index | list[str]) -> str:
    """List the first few names, for a message."""
    shown = ", ".join(map(repr, names[:NAMES_SHOWN]))
    return f"{shown}, ..." if len(names) > NAMES_SHOWN else shown
