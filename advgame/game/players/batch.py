"""The rows that a player is handed."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from advgame.game.linalg.operator import Reduce, Rows, single_process

if TYPE_CHECKING:
    from advgame.game.kind import GameKind


@dataclass
class Batch:
    """Rows, with all that a game says about them. Players keep none of it between calls.

    Attributes:
        y: The labels: ±1, or class numbers.
        ids: Each row's place in the data.
        learner_costs, adversary_costs: The cost factors c+ and c−.
        cost_scales: A factor on each row's whole part of θ−, which changes no best response. The
            minimax game sets it to c+/c−, which turns the two players' costs into one.
        kind: The kind of game, which gives the adversary its loss.
        reduce: Adds up a sum over the processes that share the rows.
        unperturbed: The rows before the adversary's move, once it has made one.
        search_steps: In a minibatch, the gradient steps that the adversary may take.
    """

    x: Rows
    y: Tensor
    ids: Tensor
    learner_costs: Tensor
    adversary_costs: Tensor
    cost_scales: Tensor
    kind: "GameKind"
    reduce: Reduce = single_process
    unperturbed: Rows | None = None
    search_steps: int | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def clean(self) -> Rows:
        """The rows without the adversary's changes."""
        return self.x if self.unperturbed is None else self.unperturbed

    def total(self, per_row: Tensor) -> Tensor:
        """Sum over the rows of every process."""
        return self.reduce(per_row.sum())

    def count(self) -> float:
        """Return the number of rows of every process."""
        return self.total(torch.ones_like(self.y)).item()

    def select(self, rows: Tensor, x: Rows | None = None) -> "Batch":
        """Return the indexed rows. `x`, if given, stands in for their features."""
        vectors: dict[str, Any] = {name: vector[rows] for name, vector in self.vectors().items()}
        unperturbed = None if self.unperturbed is None else self.unperturbed.take(rows)
        x = self.x.take(rows) if x is None else x
        return replace(self, x=x, unperturbed=unperturbed, **vectors)

    def weighted(self, weights: Tensor) -> "Batch":
        """Return the batch with each row's part of both players' costs multiplied by a weight."""
        return replace(
            self, learner_costs=self.learner_costs * weights, cost_scales=self.cost_scales * weights
        )

    def unscaled(self) -> "Batch":
        """Return the batch without `cost_scales`, so that one proximal step suits all rows."""
        return replace(self, cost_scales=torch.ones_like(self.y))

    def portion(self, shares: Tensor) -> "Batch":
        """Return the rows whose share is above 0, each counting by it for the learner."""
        scaled = replace(self, learner_costs=self.learner_costs * shares)
        return scaled.select(shares.nonzero()[:, 0])

    def with_rows(self, x: Rows) -> "Batch":
        """Return the batch with its features in another form."""
        return replace(self, x=x)

    def moved_to(self, x: Rows) -> "Batch":
        """Return the batch with perturbed features, and the present ones as its `clean` ones."""
        return replace(self, x=x, unperturbed=self.x)

    def to(self, device: torch.device | str) -> "Batch":
        """Return the batch on `device`."""
        vectors: dict[str, Any] = {
            name: vector.to(device) for name, vector in self.vectors().items()
        }
        unperturbed = None if self.unperturbed is None else self.unperturbed.to(device)
        return replace(self, x=self.x.to(device), unperturbed=unperturbed, **vectors)

    def vectors(self) -> dict[str, Tensor]:
        """Return the fields that have one value a row."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
