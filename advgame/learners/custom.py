"""A `Learner` subclass of the user's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from advgame.constructor import Constructor, is_config, with_constructor
from advgame.data.encoder import Encoder
from advgame.filter.network_scorers import CustomScorer
from advgame.filter.scorers import Scorer
from advgame.inheritance import is_unmodified
from advgame.learners.layers import described
from advgame.learners.spec import LearnerSpec, tensors_of
from advgame.player_spec import AUTO, CUSTOM
from advgame.players.learner import Learner
from advgame.players.linear import LinearLearner
from advgame.players.network import ModuleLearner


@dataclass(frozen=True, kw_only=True)
class CustomSpec(LearnerSpec):
    """Every key of the config but `reg` and `loss` goes to the class as it stands."""

    kind = CUSTOM
    player = Learner

    constructor: Constructor

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if config.get("lower") == AUTO:
            config = config | {"lower": None}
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
        scorer = CustomScorer(tensors_of(learner), encoder.n_features, details)
        scorer.attach_(learner)
        probe = scorer.probe()
        if np.array_equal(probe, scorer.probe()):  # and so not random
            details["probe"] = probe.tolist()
        return scorer

    def export(self) -> dict[str, Any]:
        return {"kind": self.kind, "loss": super().export()["loss"], "class": self.constructor.path}
