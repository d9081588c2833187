"""A strategy profile: the learner's action, and the adversary's moves against it."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.margin_loss import MarginLoss
from advgame.game.players.batch import Batch
from advgame.game.players.exact.linear import LearnerCost
from advgame.game.players.exact.path import PathMove
from advgame.game.players.exact.response import ResponseProblem


@dataclass
class Profile:
    """The adversary's `move` in its `problem`, and what that costs the learner.

    Attributes:
        moved: The rows after the move, each at its weight if the adversary mixes.
        loss: The learner's loss on those rows.
        cost: θ+ over the fixed and the moved rows, at the true λ+.
        extra_reg: What a continuation adds to λ+. `gradient` includes it.
    """

    problem: ResponseProblem
    move: PathMove
    moved: Batch
    loss: MarginLoss
    cost: LearnerCost
    extra_reg: float

    @property
    def position(self) -> Tensor:
        """The learner's action."""
        return self.cost.position

    @cached_property
    def gradient(self) -> Tensor:
        """F, whose root the solver seeks."""
        return torch.add(self.cost.gradient, self.position, alpha=self.extra_reg)

    @cached_property
    def effort(self) -> float:
        """The adversary's regulariser."""
        return self.adversary_total(self.move.penalty / self.problem.kappa)

    def adversary_total(self, per_move: Tensor) -> float:
        """Add up, as θ− does, something that is given per unit of c−."""
        moved = self.moved
        return moved.total(moved.cost_scales * moved.adversary_costs * per_move).item()
