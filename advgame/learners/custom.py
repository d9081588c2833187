"""A `Learner` subclass of the user's."""

from dataclasses import dataclass
from typing import Any, Self

from advgame.constructor import Constructor
from advgame.data.encoder import Encoder
from advgame.filter.scorers import CustomScorer, Scorer
from advgame.learners.spec import LearnerSpec, tensors_of
from advgame.player_spec import AUTO, CUSTOM
from advgame.players.learner import Learner


@dataclass(frozen=True, kw_only=True)
class CustomSpec(LearnerSpec):
    """Every key of the config but `reg` and `loss` goes to the class as it stands."""

    kind = CUSTOM
    player = Learner

    constructor: Constructor

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments = dict(config)
        path = arguments.pop("_target_")
        common = {key: arguments.pop(key) for key in ("reg", "loss") if key in arguments}
        if arguments.get("lower") == AUTO:
            arguments["lower"] = None
        return super().from_config(common | {"constructor": Constructor(path, arguments)})

    def build(self, encoder: Encoder, start: Scorer | None = None) -> Learner:
        attributes: dict[str, Any] = {"reg": self.reg}
        if self.loss is not None:
            attributes["loss"] = self.new_loss()
        return self.constructor.build(Learner, encoder.n_features, **attributes)

    def scorer(self, learner: Learner, encoder: Encoder) -> Scorer:
        arguments = {
            name: value
            for name, value in self.constructor.arguments.items()
            if not isinstance(value, dict)  # a config could run code
        }
        arguments |= {"reg": self.reg, "n_features": encoder.n_features}
        details = {"class": self.constructor.path, "arguments": arguments}
        scorer = CustomScorer(tensors_of(learner), encoder.n_features, details)
        scorer.attach_(learner)
        return scorer

    def export(self) -> dict[str, Any]:
        return {"kind": self.kind, "loss": super().export()["loss"], "class": self.constructor.path}
