"""Any module as the learner."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from advgame.game.losses import Loss
from advgame.game.players.learner import Learner


class ModuleLearner(Learner):
    """Wraps a module that returns a score for each row, or with `CrossEntropy` a logit a class.

    As Hugging Face's models do, it may take a dictionary's entries as keyword arguments, and return
    a mapping with "logits".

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

    def forward(self, x: Any) -> Any:
        return self.net(**x) if isinstance(x, Mapping) else self.net(x)
