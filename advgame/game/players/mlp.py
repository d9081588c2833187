"""A small network as the learner."""

from typing import Any

from torch import nn

from advgame.game.losses import Loss
from advgame.game.players.network import ModuleLearner


class MLPLearner(ModuleLearner):
    """One hidden layer of `hidden` tanh units, which keep the cost smooth for line searches.

    Args:
        n_features: The number of columns.
        hidden: The number of units.
        reg, loss, lower, upper: As for `Learner`.
    """

    def __init__(
        self,
        n_features: int,
        hidden: int = 8,
        reg: float = 1.0,
        loss: Loss | None = None,
        lower: Any = None,
        upper: Any = None,
    ) -> None:
        net = nn.Sequential(nn.Linear(n_features, hidden), nn.Tanh(), nn.Linear(hidden, 1))
        super().__init__(net, reg, loss, lower, upper)
