"""The Nash game: both players move at once, and each has a loss of its own."""

import math
from typing import TYPE_CHECKING

from advgame.errors import InputError
from advgame.game.certificate import Measurement
from advgame.game.inheritance import is_unmodified
from advgame.game.kind import GameKind, Gap
from advgame.game.losses import AdversaryLoss, Antagonistic, CrossEntropy, Logistic
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.exact.oracle import PathOracle
from advgame.game.players.learner import Learner

if TYPE_CHECKING:
    from advgame.game.game import Game


class Nash(GameKind):
    """At a solution neither player can lower its cost alone."""

    default_tol = 1e-6

    def adversary_loss(self, learner: Learner, adversary: Adversary) -> AdversaryLoss:
        loss = adversary.loss
        if isinstance(loss, Antagonistic):
            raise InputError("the antagonistic loss makes the minimax game: choose that game")
        if loss is None:
            loss = CrossEntropy() if learner.loss.multiclass else Logistic()
        return AdversaryLoss(loss, antagonistic=False)

    def gap(self, measurement: Measurement) -> Gap:
        learner = measurement.learner_regret / max(1.0, abs(measurement.learner_cost))
        adversary = measurement.adversary_regret / max(1.0, abs(measurement.adversary_cost))
        return Gap(max(learner, adversary))

    def is_unique(self, game: "Game") -> bool:
        """docs/reference/mathematics.md has the proof."""
        coupling = _coupling(game.movable)
        if coupling == 0:  # nothing moves, which leaves one strongly convex problem
            return True
        oracle = game.adversary.oracle(game.learner, game.movable)
        if not isinstance(oracle, PathOracle):  # the proof needs x + a, and a quadratic penalty
            return False
        losses = (game.learner.loss, self.adversary_loss(game.learner, game.adversary).loss)
        are_logistic = all(is_unmodified(loss, Logistic) for loss in losses)
        adversary_curvature = game.adversary.reg * oracle.binding.lowest_price
        return are_logistic and game.learner.reg * adversary_curvature >= coupling

    def regret_weights(self, game: "Game") -> tuple[float, float]:
        """Return r and 1 − r, with r in the middle of the interval of the paper's Inequality 11.

        With b = −Σ c+ c− / 4, which is the paper's −n/4 for unit cost factors, that interval ends
        at 1 and has the length λ+² / ((λ+ + λ−) λ+ − 2b + 2 √(b² − λ+ λ− b)). This form is free
        of cancellation.
        """
        learner_reg = game.learner.reg
        adversary_reg = game.adversary.reg
        b = -_coupling(game.fixed) - _coupling(game.movable)
        root = math.sqrt(b * b - learner_reg * adversary_reg * b)
        length = learner_reg**2 / ((learner_reg + adversary_reg) * learner_reg - 2 * b + 2 * root)
        return 1 - length / 2, length / 2


NASH = Nash("nash")


def _coupling(batch: Batch) -> float:
    """Return Σ c+ c− / 4, which bounds −Σ c+ c− ℓ+′ ℓ−′ for the logistic losses."""
    return batch.total(batch.learner_costs * batch.adversary_costs).item() / 4
