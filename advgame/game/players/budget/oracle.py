"""The budget attacker's best edits against a linear learner."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.linalg.implicit import Sum
from advgame.game.linalg.operator import Rows
from advgame.game.players.batch import Batch
from advgame.game.players.budget.ranking import Ranking
from advgame.game.players.budget.rows import BudgetRows
from advgame.game.players.exact.linear import LinearOracle
from advgame.game.players.player import Response

MIN_SMOOTHING = 1e-8  # any less, and rounding decides the edits
SMOOTHING_PER_TOL = 0.01  # in a best response


class Reply:
    """Each row's additions and removals, at one level of each, against the learner's `weights`.

    Without `levels`, they are the best at that `smoothing`.
    """

    def __init__(
        self,
        rows: BudgetRows,
        weights: Tensor,
        prices: Tensor,
        smoothing: float,
        levels: Tensor | None = None,
    ) -> None:
        self.rows = rows
        self.weights = weights
        self.smoothing = smoothing
        self.rankings = [Ranking(rows, weights, prices, adds, smoothing) for adds in (True, False)]
        if levels is None:
            levels = torch.stack([ranking.levels() for ranking in self.rankings], 1)
        self.levels = levels
        self.edits = [
            ranking.edits(its_levels.contiguous())
            for ranking, its_levels in zip(self.rankings, levels.T, strict=True)
        ]

    @cached_property
    def changes(self) -> list[Sum]:
        """What the additions and the removals add to the rows."""
        signs = (1, -1)
        return [
            ranking.matrix(edits, sign * self.rows.factors)
            for ranking, edits, sign in zip(self.rankings, self.edits, signs, strict=True)
        ]

    @property
    def edited_rows(self) -> Rows:
        return Sum([self.rows, *self.changes])

    @cached_property
    def drops(self) -> list[Tensor]:
        """How far the additions and the removals lower each row's score."""
        return [-change.matvec(self.weights) for change in self.changes]

    def worst_drop(self) -> Tensor:
        """Return how far the exact best edits lower each row's score."""
        return _worst_drop(self.rows, *self.rankings)

    def smoothing_allowance(self) -> Tensor:
        """Return μ/2 Σ price a², in the units of each row's score."""
        factors = self.rows.factors
        additions, removals = (
            edits.squares(drop / factors)
            for edits, drop in zip(self.edits, self.drops, strict=True)
        )
        return factors * self.smoothing / 2 * (additions + removals)

    def action(self) -> Tensor:
        """Return the `BudgetAdversary`'s action that makes these edits."""
        return torch.cat(
            [self.levels.flatten(), self.weights, self.weights.new_tensor([self.smoothing])]
        )


@dataclass(frozen=True)
class BudgetOracle:
    """The loss falls with the score, so a row's best edits are those that lower it the most."""

    batch: Batch
    rows: BudgetRows
    prices: Tensor
    learner: LinearOracle

    def reply(self, learner_action: Tensor, smoothing: float) -> Reply:
        return Reply(self.rows, learner_action[:-1], self.prices, smoothing)

    def total_loss(self, margins: Tensor) -> float:
        """Return Σ c+ ℓ+ over the movable rows."""
        return self.batch.total(self.batch.learner_costs * self.learner.loss.value(margins)).item()

    def worst_loss(self, learner_action: Tensor) -> float:
        """Return the `total_loss` under the exact best edits."""
        weights = learner_action[:-1]
        rankings = (Ranking(self.rows, weights, self.prices, adds, 0.0) for adds in (True, False))
        drops = _worst_drop(self.rows, *rankings)
        return self.total_loss(self.learner.margins(learner_action, self.batch) - drops)

    def best_response(self, learner_action: Tensor, tol: float) -> Response:
        reply = self.reply(learner_action, max(MIN_SMOOTHING, SMOOTHING_PER_TOL * tol))
        clean_margins = self.learner.margins(learner_action, self.batch)
        loss = self.total_loss(clean_margins - sum(reply.drops))
        worst_loss = self.total_loss(clean_margins - reply.worst_drop())
        return Response(reply.action(), cost=-loss, error=max(worst_loss - loss, 0.0))


def _worst_drop(rows: BudgetRows, additions: Ranking, removals: Ranking) -> Tensor:
    return rows.factors * (additions.top() + removals.top())
