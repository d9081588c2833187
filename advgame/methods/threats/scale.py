"""`adversary=scale`: the paper's attacker."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.features import MoveFeatures
from advgame.attacks.selection import best_entries
from advgame.data.encoder import Encoder
from advgame.game.players.adversary import Adversary
from advgame.game.players.scale import ScaleAdversary
from advgame.methods.threats.threat import ThreatModel


@dataclass(frozen=True, kw_only=True)
class ScaleThreat(ThreatModel):
    """Changes each value by at most `radius` times its size."""

    kind = "scale"
    player = ScaleAdversary
    has_exact_response = True

    radius: float = 0.5

    def adversary(self, encoder: Encoder) -> Adversary:
        origin = _origin(encoder) if encoder.centres.any() else None
        return ScaleAdversary(self.reg, self.new_loss(), self.radius, self.share, origin)

    def declared_attack(self, encoder: Encoder) -> Attack | None:
        if encoder.has_word_presence:  # nobody can send half a word
            return None
        return Rescale(encoder, self.radius)

    def abilities(self, encoder: Encoder) -> list[str]:
        return [f"may change each value by {self.radius:g} times its size"]


class Rescale(MoveFeatures):
    """Shrinks or grows k values by the full radius."""

    def __init__(self, encoder: Encoder, radius: float) -> None:
        super().__init__(encoder)
        self.encoder = encoder
        self.origin = _origin(encoder)
        self.radius = radius

    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        linear = self.encoder.uncompressed(x)
        if sparse.issparse(x):
            changes = linear
            changes.data -= self.origin[changes.indices]
        else:
            changes = sparse.csr_array(linear - self.origin)
        changes.data = -self.radius * np.abs(changes.data) * np.sign(slopes[changes.indices])
        return best_entries(self.encoder.compressed_changes(x, changes), slopes, budget)


def _origin(encoder: Encoder) -> np.ndarray:
    """Return what each feature is where the user's value is 0."""
    return -encoder.centres / encoder.scales
