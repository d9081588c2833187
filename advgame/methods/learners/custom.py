"""A `Learner` subclass of the user's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from advgame.data.encoder import Encoder
from advgame.filter.custom.layers import described
from advgame.filter.members.networks import CustomScorer
from advgame.filter.members.scorer import Scorer
from advgame.game.inheritance import is_unmodified
from advgame.game.players.learner import Learner
from advgame.game.players.linear import LinearLearner
from advgame.game.players.network import ModuleLearner
from advgame.methods.learners.spec import LearnerSpec, tensors_of
from advgame.methods.player_spec import CUSTOM
from advgame.system.constructor import Constructor, is_config, with_constructor


@dataclass(frozen=True, kw_only=True)
class CustomSpec(LearnerSpec):
    """Every key of the config but `reg` and `loss` goes to the class as it stands."""

    kind = CUSTOM
    player = Learner

    constructor: Constructor

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return super().from_config(with_constructor(config))

    @property
    def is_network(self) -> bool:
        target = self.constructor.imported(Learner.role)
        return not (isinstance(target, type) and issubclass(target, LinearLearner))

    def build(self, encoder: Encoder, start: Scorer | None = None) -> Learner:
        return self.constructor.build(Learner, encoder.n_features, **self.attributes())

    def scorer(self, learner: Learner, encoder: Encoder) -> Scorer:
        given = self.constructor.arguments
        plain = {name: value for name, value in given.items() if not is_config(value)}
        is_plain_wrapper = is_unmodified(learner, ModuleLearner)
        details = {
            "class": self.constructor.path,
            "arguments": plain | {"reg": self.reg, "n_features": encoder.n_features},
            "has_nested_arguments": len(plain) < len(given),  # left out: a config could run code
            "layers": described(learner.get_submodule("net")) if is_plain_wrapper else None,
        }
        scorer = CustomScorer(encoder, tensors_of(learner), details)
        scorer.attach(learner)
        probe = scorer.probe()
        if np.array_equal(probe, scorer.probe()):  # and so not random
            details["probe"] = probe.tolist()
        return scorer

    def export(self) -> dict[str, Any]:
        return {"kind": self.kind, "loss": super().export()["loss"], "class": self.constructor.path}
