"""`learner=mlp`."""

from dataclasses import dataclass

from advgame.data.encoder import Encoder
from advgame.errors import InputError
from advgame.filter.members.networks import MLPScorer
from advgame.filter.members.scorer import Scorer
from advgame.game.players.learner import Learner
from advgame.game.players.mlp import MLPLearner
from advgame.methods.learners.spec import LearnerSpec, tensors_of


@dataclass(frozen=True, kw_only=True)
class MLPSpec(LearnerSpec):
    """A network with one layer of `hidden` units."""

    kind = "mlp"
    player = MLPLearner

    hidden: int = 8

    @property
    def is_network(self) -> bool:
        return True

    def __post_init__(self) -> None:
        if self.hidden < 1:
            raise InputError(f"learner.hidden must be 1 or more, not {self.hidden}")

    def build(self, encoder: Encoder, start: Scorer | None = None) -> Learner:
        return MLPLearner(
            encoder.n_features, self.hidden, self.reg, self.new_loss(), self.lower, self.upper
        )

    def scorer(self, learner: Learner, encoder: Encoder) -> Scorer:
        return MLPScorer(encoder, tensors_of(learner))
