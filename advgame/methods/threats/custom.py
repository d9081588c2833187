"""An `Adversary` subclass of the user's."""

from dataclasses import dataclass
from typing import Any, Self

from advgame.data.encoder import Encoder
from advgame.game.players.adversary import Adversary
from advgame.methods.player_spec import CUSTOM
from advgame.methods.threats.threat import ThreatModel
from advgame.system.constructor import Constructor, with_constructor


@dataclass(frozen=True, kw_only=True)
class CustomThreat(ThreatModel):
    """Nothing is known of what the class may change, so the general attacks stand in for it."""

    kind = CUSTOM
    player = Adversary

    constructor: Constructor

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return super().from_config(with_constructor(config) | {"share": config.get("share", 1.0)})

    def export(self) -> dict[str, Any]:
        exported = super().export()
        exported["class"] = exported.pop("constructor").path
        return exported

    @classmethod
    def restore(cls, exported: dict[str, Any]) -> Self:
        """The result only describes and attacks. A class that a file names is never imported."""
        return cls(constructor=Constructor(exported["class"], {}), share=exported.get("share", 1.0))

    def adversary(self, encoder: Encoder) -> Adversary:
        return self.constructor.build(Adversary, encoder.n_features, **self.attributes())

    def declared_attack(self, encoder: Encoder) -> None:
        return None

    def abilities(self, encoder: Encoder) -> list[str]:
        return [f"is {self.constructor.path}"]
