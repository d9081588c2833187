"""`learner=linear`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advgame.data.encoder import Encoder
from advgame.filter.members.linear import LinearScorer
from advgame.filter.members.scorer import Scorer
from advgame.game.players.learner import Learner
from advgame.game.players.linear import LinearLearner
from advgame.methods.learners.spec import LearnerSpec
from advgame.methods.player_spec import per_feature


@dataclass(frozen=True, kw_only=True)
class LinearSpec(LearnerSpec):
    """`lower` and `upper` bound the weights per unit of the user's values."""

    kind = "linear"
    player = LinearLearner
    is_tuned_by_default = True
    is_linear = True

    intercept: bool = True

    def build(self, encoder: Encoder, start: Scorer | None = None) -> Learner:
        lower, upper = self.bounds(encoder)
        learner = LinearLearner(
            encoder.n_features,
            reg=self.reg,
            loss=self.new_loss(),
            lower=lower,
            upper=upper,
            intercept=self.intercept,
        )
        if start is not None:
            learner.load_(start.tensors)
        return learner

    def scorer(self, learner: Learner, encoder: Encoder) -> Scorer:
        return LinearScorer.of(encoder, learner.action().double().numpy(force=True))

    def bounds(self, encoder: Encoder) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return `lower` and `upper` in the features' units."""
        return _scaled(self.lower, "lower", encoder), _scaled(self.upper, "upper", encoder)


def _scaled(bound: Any, name: str, encoder: Encoder) -> np.ndarray | None:
    if bound is None:
        return None
    return per_feature(bound, f"learner.{name}", encoder.n_features) * encoder.scales
