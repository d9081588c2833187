"""The linear learner, whose cost is strongly convex."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from advgame.errors import InputError
from advgame.game.inheritance import is_unmodified
from advgame.game.linalg.box import Box
from advgame.game.losses import Loss
from advgame.game.players.batch import Batch
from advgame.game.players.exact.linear import LinearOracle
from advgame.game.players.learner import Learner


class LinearLearner(Learner):
    """Scores a row as weight·x + bias. Its action is the weights followed by the bias.

    The bias is the weight of a constant feature that the adversary cannot touch. It is
    regularised like the others, which keeps the cost strongly convex, but it is never bounded.

    Args:
        n_features: The number of columns.
        reg, loss, lower, upper: As for `Learner`.
        intercept: Whether to use the bias.
    """

    def __init__(
        self,
        n_features: int,
        reg: float = 1.0,
        loss: Loss | None = None,
        lower: Any = None,
        upper: Any = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(reg, loss, lower, upper)
        self.weight = nn.Parameter(torch.zeros(n_features, dtype=torch.float64))
        self.bias = nn.Parameter(torch.zeros(1, dtype=torch.float64))
        self.constant = float(intercept)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.constant * self.bias

    def prepare_(self, batch: Batch) -> None:
        if len(self.weight) != batch.x.shape[1]:
            raise InputError(
                f"the learner takes {len(self.weight)} features, "
                f"but the data has {batch.x.shape[1]}"
            )
        super().prepare_(batch)

    def oracle(self) -> LinearOracle | None:
        loss = self.loss.oracle()
        trains_weight_and_bias = [*map(id, self.trainable())] == [id(self.weight), id(self.bias)]
        if loss is None or not trains_weight_and_bias or not is_unmodified(self, LinearLearner):
            return None
        return LinearOracle(loss, self.reg, self.constant, self._box())

    def _box(self) -> Box:
        if self.lower is None and self.upper is None:
            return Box()
        lower, upper = self.bounds(self.weight)
        return Box(
            functional.pad(lower, (0, 1), value=-torch.inf),
            functional.pad(upper, (0, 1), value=torch.inf),
        )
