"""The moves that can be a best response to a linear learner.

Against weights w, each stationary point of a row's cost is a(t) = clip(−t y w) for some effort
t ≥ 0. Along that path the row's margin falls, piecewise linearly and ever more slowly.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from advgame.linalg.matrix import Matrix
from advgame.linalg.operator import Operator

TINY = 1e-100  # stands in for a weight of 0, so that every entry has a direction

Blend = tuple[Tensor | None, Tensor]
"""α and β, one a row. None stands for α = 1."""


@dataclass
class Path:
    """The path a(t) of every row of `x`: entry by entry, `direction` × min(t, `stop`)."""

    x: Matrix
    direction: Tensor
    stop: Tensor
    squares: Tensor  # w², one a column

    @classmethod
    def through(cls, x: Matrix, y: Tensor, lower: Tensor, upper: Tensor, w: Tensor) -> "Path":
        """Return the path against weights `w`, within bounds on the entries of `x`."""
        direction = x.by_column(w).mul(x.by_row(-y))
        direction = direction.masked_fill_(direction == 0, TINY)
        stop = (upper / direction).clamp_(min=lower / direction)
        return cls(x, direction, stop, w.square())

    def select(self, rows: Tensor) -> "Path":
        """Return the paths of the indexed rows."""
        x, *entries = self.x.select(rows, self.direction, self.stop)
        return Path(x, entries[0], entries[1], self.squares)

    def at(self, t: Tensor) -> "Move":
        """Return the move a(t)."""
        return Move(self, t)


class Move:
    """One point a(t) on the path of every row. Each quantity is computed when first asked for."""

    def __init__(self, path: Path, t: Tensor) -> None:
        self.t = t
        self._path, self._x = path, path.x
        self._t = path.x.by_row(t)
        self._travel = torch.minimum(path.stop, self._t)

    @cached_property
    def drop(self) -> Tensor:
        """How far each row's margin has fallen."""
        return self._x.like(self._travel).matvec(self._path.squares)

    @cached_property
    def rate(self) -> Tensor:
        """The derivative of `drop` in t."""
        return self._free().matvec(self._path.squares)

    @cached_property
    def penalty(self) -> Tensor:
        """½ ‖a‖² for each row."""
        return self._x.like(self._travel.square()).matvec(self._path.squares) / 2

    @cached_property
    def size(self) -> Tensor:
        """About ‖x + a‖² for each row."""
        return self._x.row_squares + 2 * self.penalty

    @cached_property
    def rows(self) -> Matrix:
        """The perturbed rows x + a."""
        return self._x.like(torch.addcmul(self._x.values, self._travel, self._path.direction))

    def entries(self) -> Tensor:
        """Return a, entry by entry."""
        return self._travel * self._path.direction

    def tangents(self, rows: Tensor | None, *blends: Blend) -> list[Operator]:
        """Return α (x + a) + β da/dt for each blend, on the indexed rows or on all."""
        velocity, by_row = self._free().values.mul_(self._path.direction), self._x.by_row
        parts = []
        for alpha, beta in blends:
            base = self.rows.values if alpha is None else self.rows.values * by_row(alpha)
            parts.append(torch.addcmul(base, velocity, by_row(beta)))
        del velocity, base
        first = self._x.like(parts.pop(0))
        if rows is not None:
            first, *parts = first.select(rows, *parts)  # type: ignore[assignment]
        return [first, *map(first.like, parts)]

    def stiffness(self, u: Tensor) -> Tensor:
        """Return the derivative of −Σ u y a in w at fixed t, which is a diagonal."""
        return self._free().rmatvec(u * self.t)

    def secant(self, u: Tensor) -> Tensor:
        """Return −Σ u y a, divided by w."""
        return self._x.like(self._travel).rmatvec(u)

    def _free(self) -> Matrix:
        """1 for the entries that no bound has stopped. It is cheaper to redo than to keep."""
        return self._x.like(torch.lt(self._t, self._path.stop, out=torch.empty_like(self._travel)))
