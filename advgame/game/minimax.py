"""The minimax game: the adversary wants the learner's loss to be large."""

from typing import TYPE_CHECKING

from torch import Tensor

from advgame.errors import InputError
from advgame.game.certificate import Measurement
from advgame.game.kind import GameKind, Gap
from advgame.game.losses import AdversaryLoss, Antagonistic
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner

if TYPE_CHECKING:
    from advgame.game.game import Game


class Minimax(GameKind):
    """The learner minimises the worst case of the joint cost θ0 = θ+ − the adversary's effort."""

    default_tol = 1e-4

    def adversary_loss(self, learner: Learner, adversary: Adversary) -> AdversaryLoss:
        if not isinstance(adversary.loss, Antagonistic | None):
            raise InputError(
                "the minimax game derives the adversary's loss from the learner's, "
                f"so it cannot be {type(adversary.loss).__name__}"
            )
        return AdversaryLoss(learner.loss, antagonistic=True)

    def cost_scales(self, movable: Batch) -> Tensor:
        return movable.learner_costs / movable.adversary_costs

    def gap(self, measurement: Measurement) -> Gap:
        joint_cost = measurement.learner_cost - measurement.effort
        lower = joint_cost - measurement.learner_regret
        upper = joint_cost + measurement.adversary_regret
        width = measurement.learner_regret + measurement.adversary_regret  # without cancellation
        return Gap(width / max(1.0, abs(upper)), lower, upper)

    def is_unique(self, game: "Game") -> bool:
        return True  # the worst case is strongly convex in the weights


MINIMAX = Minimax("minimax")
