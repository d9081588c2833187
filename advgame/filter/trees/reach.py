"""The cells that an attacker can take each row to."""

from dataclasses import dataclass

import numpy as np

from advgame.data.classes import plain
from advgame.data.encoder import Encoder
from advgame.data.move import Move
from advgame.filter.trees.grid import Grid


@dataclass(frozen=True)
class Reach:
    """Row i can have the cells `allowed[kinds[i]]` in `column`. Its own is among them."""

    column: int
    move: Move
    allowed: np.ndarray
    kinds: np.ndarray

    def lowest(self, profile: np.ndarray) -> np.ndarray:
        """Return each row's allowed cell with the least value in a `ColumnProfile.at`."""
        penalties = np.where(self.allowed, 0, np.inf).astype(profile.dtype)
        if len(profile) == 1:
            return (profile + penalties).argmin(axis=1)[self.kinds]
        return (profile + penalties.take(self.kinds, axis=0)).argmin(axis=1)

    def rows(self, index: np.ndarray) -> "Reach":
        return Reach(self.column, self.move, self.allowed, self.kinds[index])


def moves_by_column(encoder: Encoder, moves: dict[str, Move]) -> dict[int, Move]:
    """Key moves by the places of their columns in a `Grid`, in the order of `columns_by_name`."""
    names = list(encoder.column_features)
    return {
        place: moves[names[place]] for place in columns_by_name(encoder) if names[place] in moves
    }


def groups_by_column(encoder: Encoder) -> dict[int, int]:
    """Return for each place that an action can change the first place of its group."""
    places = {name: place for place, name in enumerate(encoder.column_features)}
    groups = encoder.actions.groups if encoder.has_actions else []
    return {places[name]: places[group.changes[0]] for group in groups for name in group.changes}


def columns_by_name(encoder: Encoder) -> list[int]:
    """Random draws go by this order of the places, so that a file's own order changes no tree."""
    names = [(plain(name), name) for name in encoder.column_features]
    return sorted(range(len(names)), key=names.__getitem__)


def reaches(grid: Grid, values: np.ndarray, moves: dict[int, Move]) -> list[Reach]:
    """Return the reach in each movable column, for rows with the numbers `values`."""
    return [
        _number_reach(grid, column, values[:, column], move)
        if column < grid.n_numbers
        else Reach(
            column, move, np.ones((1, grid.n_cells[column]), bool), np.zeros(len(values), int)
        )
        for column, move in moves.items()
    ]


def _number_reach(grid: Grid, column: int, values: np.ndarray, move: Move) -> Reach:
    missing = int(grid.last_cells[column])
    cuts = grid.cuts[column]
    is_missing = np.isnan(values)
    lowest, highest = move.ends(values)
    first = np.where(is_missing, 0 if move.may_blank else missing, cuts.searchsorted(lowest))
    last = np.where(is_missing, missing, cuts.searchsorted(highest))
    spans, kinds = np.unique(first * (missing + 1) + last, return_inverse=True)
    firsts, lasts = np.divmod(spans[:, None], missing + 1)
    cells = np.arange(missing + 1)
    allowed = (firsts <= cells) & (cells <= lasts)
    allowed[:, missing] |= move.may_blank
    return Reach(column, move, allowed, kinds)


def value_at(profile: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return each row's entry of a `ColumnProfile.at` in one cell."""
    return profile[0, cells] if len(profile) == 1 else profile[np.arange(len(cells)), cells]
