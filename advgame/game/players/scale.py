"""The paper's adversary."""

import math
from numbers import Real
from typing import Any

from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.convert import per_column
from advgame.game.linalg.matrix import Matrix
from advgame.game.losses import Loss
from advgame.game.players.perturbation import PerturbationAdversary


class ScaleAdversary(PerturbationAdversary):
    """The paper's adversary: |a| ≤ `radius` × |x|. It rescales features, and cannot add any.

    Args:
        reg, loss, share, layer: As for `Adversary`.
        radius: The largest change, as a share of the value.
        origin: For centred features, what each one is where the raw value is 0.
    """

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        radius: float = 0.5,
        share: float = 1.0,
        origin: Any = None,
        layer: str | None = None,
    ) -> None:
        super().__init__(reg, loss, share=share, layer=layer)
        self.radius = radius
        self.origin = origin

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        if not (isinstance(self.radius, Real) and 0 <= self.radius < math.inf):
            raise InputError(
                f"the adversary's box is empty: radius must be 0 or more, not {self.radius!r}"
            )
        uncentred = x.values
        if self.origin is not None:
            uncentred = uncentred - x.by_column(self._origins(x))
        reach = uncentred.abs().mul_(self.radius)
        return -reach, reach

    def filled_columns(self, x: Matrix) -> Tensor:
        if self.origin is None:
            return super().filled_columns(x)
        return self._origins(x).nonzero()[:, 0]  # there a centred 0 is no raw 0, so it moves

    def _origins(self, x: Matrix) -> Tensor:
        return per_column(self.origin, "origin", x.values.new_zeros(x.shape[1]))
