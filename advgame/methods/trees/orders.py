"""The order in which a stage's trees see each column's cells."""

from functools import cache

import numpy as np

from advgame.filter.trees.grid import Grid
from advgame.methods.trees.growth import Constraints, Sample

MAX_RANKS = 32  # a category with more levels is large, and its levels share ranks
LEVEL_SMOOTHING = 3.0  # added to a level's Hessian, so that few rows count for little


def cell_orders(grid: Grid, constraints: Constraints, sample: Sample) -> list[np.ndarray]:
    """Bins keep their order, and levels go by the step that their rows in `sample` ask for."""
    return [
        _bin_order(grid.n_cells[column], constraints.directions.get(column, 0))
        if column < grid.n_numbers
        else _level_order(grid.n_cells[column], sample.cells[:, place], sample)
        for place, column in enumerate(constraints.columns)
    ]


def is_large(grid: Grid, column: int) -> bool:
    return column >= grid.n_numbers and grid.n_cells[column] > MAX_RANKS


@cache
def _bin_order(n_cells: int, direction: int) -> np.ndarray:
    """In a monotone column, the missing value goes with the bin that scores highest."""
    order = np.arange(n_cells, dtype=float)
    order[-1] = {0: np.nan, 1: n_cells - 2, -1: 0}[direction]
    return order


def _level_order(n_cells: int, cells: np.ndarray, sample: Sample) -> np.ndarray:
    gradients = np.bincount(cells, sample.gradients, n_cells)
    hessians = np.bincount(cells, sample.hessians, n_cells)
    steps = -gradients / (hessians + LEVEL_SMOOTHING)
    if n_cells <= MAX_RANKS:
        return np.unique(steps, return_inverse=True)[1].astype(float)
    edges = np.linspace(steps.min(), steps.max(), MAX_RANKS + 1)[1:-1]
    return edges.searchsorted(steps).astype(float)
