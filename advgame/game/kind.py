"""What sets one kind of game apart from another."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import torch
from torch import Tensor

from advgame.game.certificate import Measurement
from advgame.game.losses import AdversaryLoss
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.player import Response

if TYPE_CHECKING:
    from advgame.game.game import Game

STORED_NUMBERS = {"minimax": 0.0, "nash": 1.0}  # as checkpoints have them


@dataclass(frozen=True)
class Gap:
    """The relative distance from a solution, and bounds on the game's value if it has one."""

    relative: float
    lower: float | None = None
    upper: float | None = None


class GameKind(str):
    """Gives the adversary its loss, measures the gap, and knows when a solution is unique.

    A kind is also its name, such as "nash", so that users can compare `game.kind` with that.
    """

    default_tol: ClassVar[float]  # where both players have oracles
    has_leader: ClassVar[bool] = False  # whether the learner moves first

    @property
    def number(self) -> float:
        """What stands for this kind in a checkpoint's fingerprint."""
        return STORED_NUMBERS.get(self, float(zlib.crc32(self.encode())))

    def adversary_loss(self, learner: Learner, adversary: Adversary) -> AdversaryLoss:
        """Return what the adversary pays, or refuse an adversary whose own loss does not fit."""
        raise NotImplementedError

    def gap(self, measurement: Measurement) -> Gap:
        """Turn the players' costs and regrets into the figure that is held against `tol`."""
        raise NotImplementedError

    def learner_response(self, game: "Game", faced: Sequence[Batch], tol: float) -> Response:
        """Return the learner's best action, given the rows as the adversary has left them."""
        return game.learner.best_response(faced, tol)

    def cost_scales(self, movable: Batch) -> Tensor:
        """Return the factor on each movable row's part of the adversary's cost."""
        return torch.ones_like(movable.y)

    def is_unique(self, game: "Game") -> bool:
        """Whether the learner's weights are proven unique, given that both players have oracles."""
        return False

    def regret_weights(self, game: "Game") -> tuple[float, float]:
        """Return the weights of the learner's and the adversary's regret in the value function."""
        return 1.0, 1.0
