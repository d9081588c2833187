"""From an attack's cells back to values that a user could send."""

from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.encoder import Encoder
from advgame.data.move import Move
from advgame.data.number import NumberColumn
from advgame.filter.trees.grid import Grid


def column_features(
    encoder: Encoder, grid: Grid, moves: dict[int, Move], x: Any, cells: np.ndarray
) -> sparse.csr_array:
    """Return features without words that have these `cells`, and that `x` can be moved to."""
    values = grid.numbers(x).copy()
    is_changed = cells[:, : grid.n_numbers] != grid.number_cells(values)
    for column in np.flatnonzero(is_changed.any(axis=0)).tolist():
        rows = is_changed[:, column]
        cuts = grid.cuts[column, : grid.last_cells[column] - 1]
        values[rows, column] = _values_in(
            cells[rows, column], cuts, values[rows, column], encoder.numbers[column], moves[column]
        )
    n_levels = np.diff(grid.first_features)[grid.n_numbers :]
    entries = np.hstack([values, cells[:, grid.n_numbers :] < n_levels])
    offsets = np.arange(len(cells) + 1) * grid.n_columns
    features = sparse.csr_array((entries.ravel(), grid.features(cells).ravel(), offsets), x.shape)
    features.eliminate_zeros()
    return features


def _values_in(
    cells: np.ndarray, cuts: np.ndarray, before: np.ndarray, number: NumberColumn, move: Move
) -> np.ndarray:
    """Return a value within reach in each cell: the nearest whole one, or else a central one."""
    is_missing = cells > len(cuts)
    bins = cells.clip(max=len(cuts))
    lowest, highest = move.ends(before)
    lowest = np.fmax(np.nextafter(np.append(-np.inf, cuts), np.inf)[bins], lowest)
    highest = np.fmin(np.append(cuts, np.inf)[bins], highest)
    edges = np.concatenate([[move.low], cuts, [move.high]]).clip(number.low, number.high)
    wanted = (edges[bins] + edges[bins + 1]) / 2
    if number.whole:
        wanted = np.where(np.isnan(before), wanted.round(), before)
        wanted = wanted.clip(np.ceil(lowest), np.floor(highest))
    return np.where(is_missing, np.nan, wanted.clip(lowest, highest))
