"""The rows that a player is handed."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from advgame.linalg.operator import Reduce, Rows, single_process


@dataclass
class Batch:
    """Rows `x` with labels `y` (±1 or class numbers),
    their `ids` in the data, and both players' cost factors.

    The adversary's cost is a sum over rows, each multiplied by its `stakes`. These change no
    best response: they are 1 in the Nash game, and c+/c− in the minimax game, where they turn
    the two costs into one.
    """

    x: Rows
    y: Tensor
    ids: Tensor
    learner_costs: Tensor
    adversary_costs: Tensor
    stakes: Tensor
    reduce: Reduce = single_process

    def __len__(self) -> int:
        return len(self.y)

    def total(self, per_row: Tensor) -> Tensor:
        """Sum over the rows of every process."""
        return self.reduce(per_row.sum())

    def select(self, rows: Tensor, x: Rows | None = None) -> "Batch":
        """Return the indexed rows. `x`, if given, stands in for their features."""
        vectors = {name: vector[rows] for name, vector in self.vectors().items()}
        return Batch(self.x.take(rows) if x is None else x, **vectors, reduce=self.reduce)

    def part(self, shares: Tensor) -> "Batch":
        """Return the rows whose share is above 0, each counting by it for the learner."""
        scaled = replace(self, learner_costs=self.learner_costs * shares)
        return scaled.select(shares.nonzero()[:, 0])

    def with_rows(self, x: Rows) -> "Batch":
        """Return the batch with other features, such as the perturbed ones."""
        return replace(self, x=x)

    def to(self, device: torch.device | str) -> "Batch":
        """Return the batch on `device`."""
        vectors = {name: vector.to(device) for name, vector in self.vectors().items()}
        return Batch(self.x.to(device), **vectors, reduce=self.reduce)

    def vectors(self) -> dict[str, Tensor]:
        """Return the fields that have one value a row."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
