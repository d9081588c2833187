"""A payoff table, with or without names for its rows and columns."""

from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.options import DataOptions, Notes
from advgame.data.tables.chunks import table_rows
from advgame.data.tables.numbers import GAPS, numeric_share, parse_numbers
from advgame.errors import InputError


def read_payoffs(path: Path, options: DataOptions) -> tuple[np.ndarray, list[str], list[str]]:
    """Return the payoffs, and the names of the rows and of the columns.

    Names that are numbers are told from payoffs by the empty cell in the corner.
    """
    with table_rows(path, options, Notes()) as (rows, separator):
        cells = {number: [cell.strip() for cell in row] for number, row in rows}
    frame = pd.DataFrame(
        zip_longest(*cells.values(), fillvalue=""), columns=[*cells], dtype="str"
    ).T
    frame = frame.loc[(frame != "").any(axis=1), (frame != "").any(axis=0)]
    filled = (frame != "").sum(axis=1)
    while len(frame) > 1 and filled.iloc[0] == 1 and _is_title(frame, filled):
        frame, filled = frame.iloc[1:], filled.iloc[1:]
    if frame.empty:
        raise InputError(f"{path} holds no payoffs")
    corner = frame.iloc[0, 0] == "" and min(frame.shape) > 1
    has_columns = corner or _are_names(frame.iloc[0, min(1, frame.shape[1] - 1) :])
    has_rows = corner or _are_names(frame.iloc[int(has_columns) :, 0])
    body = frame.iloc[int(has_columns) :, int(has_rows) :]
    if body.empty:
        raise InputError(f"{path} holds no payoffs")
    flat = pd.Series(body.to_numpy().ravel(), dtype="str")
    payoffs = parse_numbers(flat, options.decimal, separator == ";")[0]
    for place in np.flatnonzero(np.isnan(payoffs)):
        line = body.index[place // body.shape[1]]
        raise InputError(f"{path}:{line}: {flat[place]!r} is not a payoff")
    names = frame.iloc[int(has_columns) :, 0] if has_rows else range(1, body.shape[0] + 1)
    heads = frame.iloc[0, int(has_rows) :] if has_columns else range(1, body.shape[1] + 1)
    if has_columns and has_rows and heads.iloc[-1] == "":  # type: ignore[union-attr]
        heads = frame.iloc[0, :-1]  # R writes no corner
    return payoffs.reshape(body.shape), list(map(str, names)), list(map(str, heads))


def _is_title(frame: pd.DataFrame, filled: pd.Series) -> bool:
    return filled.iloc[-1] > 1 and _are_names(frame.iloc[0, :1])


def _are_names(cells: pd.Series) -> bool:
    return numeric_share(cells) == 0 and not cells.str.lower().isin(GAPS | {"inf", "-inf"}).all()
