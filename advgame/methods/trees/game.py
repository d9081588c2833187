"""The rows, the attacker's budgets and the learner's constraints."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from advgame.data.encoder import Encoder
from advgame.data.move import Move
from advgame.filter.trees.grid import Grid
from advgame.methods.trees.growth import Constraints, Growth
from advgame.methods.trees.orders import is_large


@dataclass(frozen=True, kw_only=True)
class TreeGame:
    """The learner lowers the logistic loss, as a mean over the sizes of the attack.

    Attributes:
        x: The rows' features by the `encoder`.
        columns: All of the `grid`, in the order in which they are drawn from.
        cells, values: The rows' cells in the `grid`, and their numbers.
        costs: The learner's cost factor for each row.
        moves: The attacker's, by column.
        action_groups: The group of each column that it changes by the encoder's actions.
        budgets: What it may spend, at each size.
        adapting_shares: For each row, the chance that it adapts.
        offsets: What the words add to each row's score.
        attacked_offsets: The same at each size of the attack, as sizes × rows.
        monotone: A column that moves one way gets a score that such a move can only raise.
        unused: Columns that the trees leave alone.
    """

    encoder: Encoder
    x: Any
    grid: Grid
    columns: list[int]
    cells: np.ndarray
    values: np.ndarray
    y: np.ndarray
    costs: np.ndarray
    moves: dict[int, Move]
    action_groups: dict[int, int] = field(default_factory=dict)
    budgets: list[int]
    adapting_shares: np.ndarray
    offsets: np.ndarray
    attacked_offsets: np.ndarray
    word_weights: np.ndarray
    growth: Growth
    monotone: bool = False
    unused: frozenset[int] = field(default_factory=frozenset)
    seed: int = 0

    @cached_property
    def constraints(self) -> Constraints:
        """A path tests any frozen or monotone columns, and at most one group of the others."""
        columns = [column for column in self.columns if column not in self.unused]
        directions = {
            column: move.direction
            for column, move in self.moves.items()
            if self.monotone and move.direction
        }
        exposed = [c for c in columns if c in self.moves and c not in directions]
        # Beside other columns, a large category would need a score for each row and level.
        isolated = {column for column in exposed if is_large(self.grid, column)}
        groups = {column: column for column in exposed} | self.action_groups
        return Constraints(columns, groups, isolated, directions)

    @property
    def exposed_moves(self) -> dict[int, Move]:
        """The moves that could lower a score."""
        usable = set(self.constraints.columns) - self.constraints.directions.keys()
        return {column: move for column, move in self.moves.items() if column in usable}

    def with_rows(self, index: np.ndarray) -> "TreeGame":
        """Return the game on a copy of the indexed rows."""
        by_row = ("x", "cells", "values", "y", "costs", "adapting_shares", "offsets")
        arrays = {name: getattr(self, name)[index] for name in by_row}
        return replace(self, **arrays, attacked_offsets=self.attacked_offsets[:, index])

    def fingerprint(self) -> str:
        """Return a hash of all that decides the trees, but for the solved weights of the words."""
        settings = (self.moves, self.budgets, self.growth, self.monotone, self.unused, self.seed)
        digest = hashlib.sha256(repr((settings, len(self.word_weights))).encode())
        if self.action_groups:
            digest.update(repr(self.encoder.described_actions).encode())
        for array in (
            self.grid.cuts,
            self.values,
            self.cells.astype(np.int32),
            self.y,
            self.costs,
            self.adapting_shares,
        ):
            digest.update(np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()
