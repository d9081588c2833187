"""What the adversary plays."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.linalg.operator import Rows


@dataclass
class Strategy:
    """Weighted moves: with probability `weights[k]`, row `ids[k]` becomes `rows[k]`.

    A row that does not mix has one move, of weight 1. `rows.export()` gives a NumPy or SciPy array.

    Attributes:
        ids: For each move, its row's place in the data.
        weights: Each move's probability.
        rows: The rows after the moves.
    """

    ids: Tensor
    weights: Tensor
    rows: Rows

    @property
    def mixing(self) -> Tensor:
        """The ids of the rows that have several moves."""
        ids, counts = self.ids.unique(return_counts=True)
        return ids[counts > 1]

    def to(self, device: str) -> "Strategy":
        """Return the strategy on `device`."""
        return Strategy(self.ids.to(device), self.weights.to(device), self.rows.to(device))


@dataclass(frozen=True)
class MixedAction:
    """A strategy as actions of the adversary, which its own methods can check and price.

    Row i takes its move from `actions[k]` with the chance `probabilities[k][i]`.
    """

    actions: list[Tensor]
    probabilities: list[Tensor]

    def to(self, device: torch.device | str) -> "MixedAction":
        """Return the same on `device`."""
        return MixedAction(
            [action.to(device) for action in self.actions],
            [probabilities.to(device) for probabilities in self.probabilities],
        )
