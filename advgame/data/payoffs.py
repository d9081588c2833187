"""A payoff table, with or without names for its rows and columns."""

from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from advgame.data.options import DataOptions
from advgame.data.tables.cells import as_cell, cell_text
from advgame.data.tables.decimal_mark import DecimalEvidence
from advgame.data.tables.files import open_table
from advgame.data.tables.numbers import MISSING, is_number, to_number
from advgame.data.tables.source import FileRow
from advgame.errors import InputError

_FAILED_NUMBERS = MISSING | {"inf", "-inf"}  # meant as payoffs, and so no names


class PayoffTable(NamedTuple):
    """A matrix game. Rows and columns without names are numbered from 1."""

    payoffs: np.ndarray
    row_names: list[str]
    column_names: list[str]


def read_payoffs(path: Path, options: DataOptions) -> PayoffTable:
    """Return the payoffs, and the names of the rows and of the columns.

    Names that are numbers are told from payoffs by the empty cell in the corner.
    """
    options.check()
    with open_table(path, options, model=None, expected_names=set()) as table:
        rows = list(table.rows)
    if table.names is not None:
        rows.insert(0, FileRow(0, table.names))
    grid = _without_titles(_filled_grid(rows))
    if grid.empty:
        raise InputError(f"{path} holds no payoffs")

    has_empty_corner = grid.iloc[0, 0] == "" and min(grid.shape) > 1
    top_cells = grid.iloc[0, 1:] if grid.shape[1] > 1 else grid.iloc[0]  # the corner may be either
    has_column_names = has_empty_corner or _are_names(top_cells)
    first_row = 1 if has_column_names else 0
    left_cells = grid.iloc[first_row:, 0]
    has_row_names = has_empty_corner or _are_names(left_cells)
    first_column = 1 if has_row_names else 0

    body = grid.iloc[first_row:, first_column:]
    if body.empty:
        raise InputError(f"{path} holds no payoffs")
    payoffs = _parse_payoffs(body, path, options.decimal, table.has_semicolons)

    row_names = (
        left_cells.map(cell_text).tolist() if has_row_names else _numbers_as_names(body.shape[0])
    )
    if not has_column_names:
        column_names = _numbers_as_names(body.shape[1])
    elif has_row_names and grid.iloc[0, -1] == "":
        column_names = (
            grid.iloc[0, :-1].map(cell_text).tolist()
        )  # R writes no corner, so its names start early
    else:
        column_names = grid.iloc[0, first_column:].map(cell_text).tolist()
    return PayoffTable(payoffs=payoffs, row_names=row_names, column_names=column_names)


def _filled_grid(rows: list[FileRow]) -> pd.DataFrame:
    """Return the cells, indexed by line, without the rows and columns that are empty."""
    cells_by_line = {row.number: [_tidy(cell) for cell in row.cells] for row in rows}
    padded_columns = zip_longest(*cells_by_line.values(), fillvalue="")
    grid = pd.DataFrame(padded_columns, columns=list(cells_by_line), dtype=object).T
    is_filled = grid != ""
    return grid.loc[is_filled.any(axis=1), is_filled.any(axis=0)]


def _tidy(value: Any) -> Any:
    cell = as_cell(value)
    return "" if cell is None else cell


def _without_titles(grid: pd.DataFrame) -> pd.DataFrame:
    while len(grid) > 1 and _starts_with_title(grid):
        grid = grid.iloc[1:]
    return grid


def _starts_with_title(grid: pd.DataFrame) -> bool:
    """A title is a single cell of text above a wider table."""
    filled_in_first_row = (grid.iloc[0] != "").sum()
    filled_in_last_row = (grid.iloc[-1] != "").sum()
    return filled_in_first_row == 1 and filled_in_last_row > 1 and _are_names(grid.iloc[0, :1])


def _are_names(cells: pd.Series) -> bool:
    texts = [cell_text(cell).lower() for cell in cells]
    return not any(map(is_number, texts)) and not _FAILED_NUMBERS.issuperset(texts)


def _parse_payoffs(
    body: pd.DataFrame, path: Path, decimal: str | None, has_semicolons: bool
) -> np.ndarray:
    cells = body.to_numpy().ravel()
    decimal = decimal or DecimalEvidence().add(cells).mark(None, has_semicolons)
    payoffs = np.array([to_number(cell, decimal) for cell in cells], float).reshape(body.shape)
    if np.isnan(payoffs).any():
        row, column = np.argwhere(np.isnan(payoffs))[0]
        raise InputError(f"{path}:{body.index[row]}: {body.iloc[row, column]!r} is not a payoff")
    return payoffs


def _numbers_as_names(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
