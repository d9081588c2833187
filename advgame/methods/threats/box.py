"""`adversary=box`: an attacker with the same bounds in every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.features import MoveFeatures
from advgame.attacks.selection import best_entries
from advgame.data.encoder import Encoder
from advgame.game.players.adversary import Adversary
from advgame.game.players.box import BoxAdversary
from advgame.methods.player_spec import per_feature
from advgame.methods.threats.threat import ThreatModel


@dataclass(frozen=True, kw_only=True)
class BoxThreat(ThreatModel):
    """Adds from `lower` to `upper` to each value. Each is a number, one per feature, or None."""

    kind = "box"
    player = BoxAdversary
    has_exact_response = True

    lower: Any = None
    upper: Any = None

    def adversary(self, encoder: Encoder) -> Adversary:
        lower = None if self.lower is None else _scaled(self.lower, "lower", encoder)
        upper = None if self.upper is None else _scaled(self.upper, "upper", encoder)
        return BoxAdversary(self.reg, self.new_loss(), lower, upper, self.share)

    def declared_attack(self, encoder: Encoder) -> Attack:
        lower = _scaled(self.lower or 0, "lower", encoder)
        upper = _scaled(self.upper or 0, "upper", encoder)
        return ShiftToBounds(encoder, lower, upper)

    def abilities(self, encoder: Encoder) -> list[str]:
        return [f"may change each value by between {self.lower or 0} and {self.upper or 0}"]


class ShiftToBounds(MoveFeatures):
    """Moves k features to their bounds."""

    def __init__(self, encoder: Encoder, lower: np.ndarray, upper: np.ndarray) -> None:
        super().__init__(encoder)
        self.encoder = encoder
        self.lower = lower
        self.upper = upper

    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        steps = np.where(slopes > 0, self.lower, self.upper)
        gains = -steps * slopes
        # Only a compressed feature's gain depends on the row.
        is_compressed = self.encoder.is_compressed
        best = np.argsort(-np.where(is_compressed, 0, gains), kind="stable")[:budget]
        features = np.union1d(best, np.flatnonzero(is_compressed))
        features = features[gains[features] > 0]
        one_row = sparse.csr_array((steps[features], features, [0, len(features)]), (1, len(steps)))
        changes = sparse.csr_array(np.ones((x.shape[0], 1))) @ one_row
        return best_entries(self.encoder.compressed_changes(x, changes), slopes, budget)


def _scaled(bound: Any, side: str, encoder: Encoder) -> np.ndarray:
    return per_feature(bound, f"adversary.{side}", encoder.n_features) / encoder.scales
