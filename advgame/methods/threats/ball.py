"""`adversary=ball`: an attacker within a Euclidean ball."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.features import MoveFeatures
from advgame.attacks.selection import best_entries
from advgame.data.encoder import Encoder
from advgame.data.views import entry_rows
from advgame.game.players.adversary import Adversary
from advgame.game.players.ball import BallAdversary
from advgame.methods.threats.threat import ThreatModel


@dataclass(frozen=True, kw_only=True)
class BallThreat(ThreatModel):
    """Moves each row of scaled features by at most `radius`."""

    kind = "ball"
    player = BallAdversary

    radius: float = 1.0

    def adversary(self, encoder: Encoder) -> Adversary:
        adversary = BallAdversary(self.reg, self.new_loss(), self.radius)
        adversary.share = self.share
        return adversary

    def declared_attack(self, encoder: Encoder) -> Attack | None:
        if encoder.has_word_presence:  # nobody can send half a word
            return None
        return StepInBall(encoder, self.radius)

    def abilities(self, encoder: Encoder) -> list[str]:
        return [f"may move each row of scaled features by {self.radius:g}"]


class StepInBall(MoveFeatures):
    """Goes the whole radius downhill, in the k steepest features. Sparse rows keep their zeros."""

    def __init__(self, encoder: Encoder, radius: float) -> None:
        super().__init__(encoder)
        self.radius = radius

    def best_changes(self, x: Any, slopes: np.ndarray, budget: int) -> sparse.csr_array:
        movable = x if sparse.issparse(x) else sparse.csr_array(np.ones(x.shape))
        downhill = sparse.csr_array(
            (-slopes[movable.indices], movable.indices, movable.indptr), x.shape
        )
        changes = best_entries(downhill, slopes, budget)
        norms = np.sqrt(changes.power(2).sum(axis=1))
        changes.data *= self.radius / norms[entry_rows(changes.indptr)]
        return changes
