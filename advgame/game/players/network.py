"""Any module as the learner."""

from typing import Any

from torch import Tensor, nn

from advgame.game.losses import Loss
from advgame.game.players.learner import Learner


class ModuleLearner(Learner):
    """Wraps a module that returns a score for each row, or with `CrossEntropy` a logit a class.

    Args:
        net: Any `nn.Module`.
        reg, loss, lower, upper: As for `Learner`.
    """

    def __init__(
        self,
        net: nn.Module,
        reg: float = 1.0,
        loss: Loss | None = None,
        lower: Any = None,
        upper: Any = None,
    ) -> None:
        super().__init__(reg, loss, lower, upper)
        self.net = net

    def forward(self, x: Tensor) -> Tensor:
        return self.net(x)
