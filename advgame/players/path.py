"""The moves that can be a best response to a linear learner.

Against weights w, each stationary point of a row's cost is a(t) = clip(−t y w / price) for some
effort t ≥ 0. Along that path the row's margin falls, piecewise linearly and ever more slowly.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from advgame.linalg.implicit import Sum, add_up
from advgame.linalg.matrix import Matrix
from advgame.linalg.operator import Rows
from advgame.players.sides import Side

TINY = 1e-100  # stands in for a weight of 0, so that every entry has a direction

Blend = tuple[Tensor | None, Tensor]
"""α and β, one a row. None stands for α = 1."""


@dataclass
class Path:
    """The path a(t) of every row of `x`: entry by entry, `direction` × min(t, `stop`).

    `sides` add the moves that are not stored entry by entry. One of them may cover the stored
    entries too, as if they were zeros that stop at `shadow`, and that part is taken off again.
    """

    x: Matrix
    direction: Tensor
    stop: Tensor
    w: Tensor
    ease: Tensor | float = 1.0  # 1 / price, one a column
    shadow: Tensor | None = None
    sides: tuple[Side, ...] = ()
    walls: Tensor | None = None  # `ease` in the columns that move only once w changes its sign

    @classmethod
    def through(
        cls,
        x: Matrix,
        y: Tensor,
        lower: Tensor,
        upper: Tensor,
        w: Tensor,
        ease: Tensor | float = 1.0,
    ) -> "Path":
        """Return the path against weights `w`, within bounds on the entries of `x`."""
        direction = x.by_column(w * ease) * x.by_row(-y)
        direction = direction.masked_fill_(direction == 0, TINY)
        stop = (upper / direction).clamp_(min=lower / direction)
        return cls(x, direction, stop, w, ease)

    @cached_property
    def squares(self) -> Tensor:
        """w² / price, one a column."""
        return self.w.square() * self.ease

    def select(self, rows: Tensor) -> "Path":
        """Return the paths of the indexed rows."""
        shadows = [] if self.shadow is None else [self.shadow]
        x, direction, stop, *shadows = self.x.select(rows, self.direction, self.stop, *shadows)  # type: ignore[misc]
        sides = tuple(side.select(rows) for side in self.sides)
        shadow = shadows[0] if shadows else None
        return replace(self, x=x, direction=direction, stop=stop, shadow=shadow, sides=sides)

    def at(self, t: Tensor) -> "Move":
        """Return the move a(t)."""
        return Move(self, t)


class Move:
    """One point a(t) on the path of every row. Each quantity is computed when first asked for."""

    def __init__(self, path: Path, t: Tensor) -> None:
        self.t, self.path = t, path
        self.sides = [side.at(t) for side in path.sides]
        self._x, self._t = path.x, path.x.by_row(t)
        self._travel = torch.minimum(path.stop, self._t)
        if path.shadow is not None:
            self._travel -= torch.minimum(path.shadow, self._t)

    @cached_property
    def drop(self) -> Tensor:
        """How far each row's margin has fallen."""
        own = self._x.like(self._travel).matvec(self.path.squares)
        return add_up([own, *(side.drop() for side in self.sides)])

    @cached_property
    def rate(self) -> Tensor:
        """The derivative of `drop` in t."""
        own = self._free().matvec(self.path.squares)
        return add_up([own, *(side.rate() for side in self.sides)]).clamp(min=0)

    @cached_property
    def penalty(self) -> Tensor:
        """½ Σ price a² for each row."""
        if (shadow := self.path.shadow) is None:
            squares = self._travel.square()
        else:
            squares = torch.minimum(shadow, self._t).mul_(2).add_(self._travel).mul_(self._travel)
        own = self._x.like(squares).matvec(self.path.squares) / 2
        return add_up([own, *(side.penalty() for side in self.sides)]).clamp(min=0)

    @cached_property
    def size(self) -> Tensor:
        """About ‖x + a‖² for each row."""
        return self._x.row_squares + 2 * self.penalty

    @cached_property
    def rows(self) -> Rows:
        """The perturbed rows x + a."""
        return self._joined(self._x.like(self._stored), None, (None, torch.zeros_like(self.t)))

    def entries(self) -> Tensor:
        """Return a, for the stored entries and without the sides."""
        return self._travel * self.path.direction

    def tangents(self, rows: Tensor | None, *blends: Blend) -> list[Rows]:
        """Return α (x + a) + β da/dt for each blend, on the indexed rows or on all."""
        velocity, by_row = self._free().values.mul_(self.path.direction), self._x.by_row
        parts: list[Tensor] = []
        for alpha, beta in blends:
            # The last blend may use up the velocity, which saves a tensor of entries.
            part = (
                velocity * by_row(beta)
                if len(parts) + 1 < len(blends)
                else velocity.mul_(by_row(beta))
            )
            parts.append(
                part.add_(self._stored)
                if alpha is None
                else part.addcmul_(self._stored, by_row(alpha))
            )
        del velocity, part
        first = self._x.like(parts.pop(0))
        if rows is not None:
            first, *parts = first.select(rows, *parts)
        stored = [first, *map(first.like, parts)]
        return [self._joined(x, rows, blend) for x, blend in zip(stored, blends, strict=True)]

    def stiffness(self, u: Tensor) -> Tensor:
        """Return the diagonal of the derivative of −Σ u y a in w, at fixed t."""
        own = self._free().rmatvec(u * self.t) * self.path.ease
        return add_up([own, *(side.stiffness(u) for side in self.sides)]).clamp(min=0)

    def couplings(self, u: Tensor) -> list[tuple[Rows, Tensor]]:
        """Return the rest of that derivative, as pairs A, f of terms Aᵀ diag(f) A."""
        return [pair for side in self.sides for pair in side.couplings(u)]

    def secant(self, u: Tensor) -> Tensor:
        """Return −Σ u y a, divided by w."""
        own = self._x.like(self._travel).rmatvec(u) * self.path.ease
        return add_up([own, *(side.secant(u) for side in self.sides)])

    def wall(self, u: Tensor) -> Tensor:
        """Return about the stiffness that each weight would meet beyond 0."""
        return (u @ self.t) * (0 if self.path.walls is None else self.path.walls)

    @cached_property
    def _stored(self) -> Tensor:
        return torch.addcmul(self._x.values, self._travel, self.path.direction)

    def _free(self) -> Matrix:
        """1 for the entries that no bound has stopped. It is cheaper to redo than to keep."""
        free = torch.lt(self._t, self.path.stop, out=torch.empty_like(self._travel))
        if self.path.shadow is not None:
            free -= torch.lt(self._t, self.path.shadow, out=torch.empty_like(free))
        return self._x.like(free)

    def _joined(self, stored: Matrix, rows: Tensor | None, blend: Blend) -> Rows:
        if not self.sides:
            return stored
        alpha = torch.ones_like(self.t) if blend[0] is None else blend[0]
        panels = (side.blend(alpha, blend[1]) for side in self.sides)
        return Sum([stored, *(panel if rows is None else panel.take(rows) for panel in panels)])
