"""The moves of a category's indicators, which stay at 0 or above and keep their sum."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.linalg.implicit import Block
from advgame.game.linalg.operator import Rows
from advgame.game.players.exact.part import MAX_T

# A level that lags the best one by this many times the indicators' sum is projected to 0 anyway.
MAX_LAG = 2


@dataclass
class CategoryPath:
    """x + a(t) is the projection of x + t × `velocity` onto the simplex."""

    indicators: Block
    velocity: Tensor  # one for each row and level
    inverse_price: Tensor

    def select(self, rows: Tensor) -> "CategoryPath":
        return CategoryPath(self.indicators.take(rows), self.velocity[rows], self.inverse_price)

    def at(self, t: Tensor) -> "CategoryMove":
        return CategoryMove(self, t.clamp(max=MAX_T))


class CategoryMove:
    """The indicators at `t`. They slide along the simplex's face of the levels that are in use."""

    def __init__(self, path: CategoryPath, t: Tensor) -> None:
        self.path = path
        self.t = t
        x = path.indicators.values
        sums = x.sum(1)
        # A shift of all levels leaves the projection as it is, and this one avoids cancellation.
        relative_velocity = path.velocity - path.velocity.amax(1, keepdim=True)
        lag = (t[:, None] * relative_velocity).clamp(min=-MAX_LAG * sums[:, None])
        self.moved = project_simplex(x + lag, sums)
        self.change = self.moved - x

    def drop(self) -> Tensor:
        return (self.change * self.path.velocity).sum(1) / self.path.inverse_price

    def drop_rate(self) -> Tensor:
        return self._face_velocity.square().sum(1) / self.path.inverse_price

    def penalty(self) -> Tensor:
        return self.change.square().sum(1) / (2 * self.path.inverse_price)

    def blend(self, alpha: Tensor, beta: Tensor) -> Rows:
        return self._matrix(alpha[:, None] * self.change + beta[:, None] * self._face_velocity)

    def stiffness(self, u: Tensor) -> Tensor:
        return self._matrix(self._face).rmatvec(u * self.t * self.path.inverse_price)

    def secant_stiffness(self, u: Tensor) -> Tensor:
        return self.stiffness(u)  # a level has no sign at which it would turn round

    def couplings(self, u: Tensor) -> list[tuple[Rows, Tensor]]:
        face_sizes = self._face.sum(1).clamp(min=1)
        return [(self._matrix(self._face), -u * self.t * self.path.inverse_price / face_sizes)]

    @cached_property
    def _face(self) -> Tensor:
        """1 for the levels in use, in the rows that have not yet come to rest on a single one."""
        in_use = self.moved > 0
        return (in_use & (in_use.sum(1, keepdim=True) > 1)).to(self.moved)

    @cached_property
    def _face_velocity(self) -> Tensor:
        """da/dt: the velocity, projected onto the face."""
        face_sizes = self._face.sum(1, keepdim=True).clamp(min=1)
        mean = (self._face * self.path.velocity).sum(1, keepdim=True) / face_sizes
        return self._face * (self.path.velocity - mean)

    def _matrix(self, values: Tensor) -> Block:
        return replace(self.path.indicators, values=values)


def project_simplex(points: Tensor, sums: Tensor) -> Tensor:
    """Return for each row the nearest point that is nowhere negative and has the given sum."""
    descending = points.sort(1, descending=True).values
    counts = torch.arange(1, points.shape[1] + 1, device=points.device)
    shift = ((descending.cumsum(1) - sums[:, None]) / counts).amax(1, keepdim=True)
    return (points - shift).clamp(min=0)
