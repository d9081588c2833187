"""`learner=linear`."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from advgame.data.encoder import Encoder
from advgame.filter.scorers import LinearScorer, Scorer
from advgame.learners.spec import LEARNER_REGS, LearnerSpec
from advgame.player_spec import AUTO, Ladders, per_feature
from advgame.players.learner import Learner
from advgame.players.linear import LinearLearner
from advgame.threats.threat import ThreatModel

FLOORS = (None, -1.0, -0.3, -0.1, -0.05, -0.03, -0.02, -0.01, -0.003, 0.0)
CEILINGS = (None, 1.0, 0.3, 0.1, 0.05, 0.03, 0.02, 0.01)
DEFAULT_FLOOR = -0.03
DEFAULT_CEILING = 0.1


@dataclass(frozen=True, kw_only=True)
class LinearSpec(LearnerSpec):
    """`lower` and `upper` bound the weights per unit of the user's values.

    `floor` and `ceiling` bound the words' weights alone, so that no word that an attacker adds or
    removes can do much. They are the settings that `lower: auto` stands for.
    """

    kind = "linear"
    player = LinearLearner
    tunable: ClassVar[Ladders] = {"floor": FLOORS, "ceiling": CEILINGS, "reg": LEARNER_REGS}
    is_tuned_by_default = True
    can_face_added_words = True

    intercept: bool = True
    floor: float | None = None
    ceiling: float | None = None

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if config.get("lower") == AUTO:
            config = {"floor": AUTO} | config
            if "upper" not in config:
                config = {"ceiling": AUTO} | config
        return super().from_config(config)

    def against(self, threat: ThreatModel) -> Self:
        # A user who prices the attacker gets just that game.
        has_given_price = "reg" not in threat.open_fields
        spec = self
        if "floor" in self.open_fields and threat.adds_words and not has_given_price:
            spec = replace(spec, floor=DEFAULT_FLOOR)
        if "ceiling" in self.open_fields and threat.removes_words and not has_given_price:
            spec = replace(spec, ceiling=DEFAULT_CEILING)
        unused = {name for name in ("floor", "ceiling") if getattr(spec, name) is None}
        return replace(spec, open_fields=self.open_fields - unused)

    def build(self, encoder: Encoder, start: Scorer | None = None) -> Learner:
        learner = LinearLearner(
            encoder.n_features,
            reg=self.reg,
            loss=self.new_loss(),
            lower=_bound(encoder, "lower", self.lower, self.floor, tighter=np.maximum),
            upper=_bound(encoder, "upper", self.upper, self.ceiling, tighter=np.minimum),
            intercept=self.intercept,
        )
        if start is not None:
            learner.load_(start.tensors)
        return learner

    def scorer(self, learner: Learner, encoder: Encoder) -> Scorer:
        return LinearScorer.of(learner.action().numpy(force=True))


def _bound(
    encoder: Encoder, name: str, given: Any, for_words: float | None, tighter: np.ufunc
) -> np.ndarray | None:
    """Return one side of the learner's box, in the features' units."""
    if given is None and for_words is None:
        return None
    if given is None:
        given = -np.inf if name == "lower" else np.inf
    bound = per_feature(given, f"learner.{name}", encoder.n_features) * encoder.scales
    if for_words is not None:
        words = slice(len(encoder.vocabulary))
        bound[words] = tighter(bound[words], for_words)
    return bound
