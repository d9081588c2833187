"""The moves that can be a best response to a linear learner.

Against weights w, each stationary point of a row's cost is a(t) = clip(−t y w / price) for some
t ≥ 0. Along that path the row's margin falls, piecewise linearly and ever more slowly.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.linalg.implicit import Sum, add_up
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.operator import Rows
from advgame.game.players.exact.part import PartPath

NEGLIGIBLE = 1e-100  # stands in for a velocity of 0, so that every entry has a direction


@dataclass(frozen=True)
class Blend:
    """The rows α (x + a) + β da/dt, with one α and one β a row. Without `alpha`, α is 1."""

    beta: Tensor
    alpha: Tensor | None = None


@dataclass
class Path:
    """The path a(t) of every row of `x`: entry by entry, `velocity` × min(t, `stop`).

    Attributes:
        weights: The learner's weights w.
        inverse_price: 1 / price, one a column.
        parts: The moves that are not a box on stored entries.
        zero_stop: Given if one of the parts moves the zeros. That part moves every entry of a
            row, stored or not, by `velocity` × min(t, `zero_stop`). So a stored entry adds only
            the difference, `velocity` × (min(t, `stop`) − min(t, `zero_stop`)).
        blocked_inverse_price: `inverse_price` in the columns that can move only once their weight
            has changed its sign, and 0 in the others.
    """

    x: Matrix
    velocity: Tensor
    stop: Tensor
    weights: Tensor
    inverse_price: Tensor | float = 1.0
    parts: tuple[PartPath, ...] = ()
    zero_stop: Tensor | None = None
    blocked_inverse_price: Tensor | float = 0.0

    @classmethod
    def through(
        cls,
        x: Matrix,
        y: Tensor,
        lower: Tensor,
        upper: Tensor,
        weights: Tensor,
        inverse_price: Tensor | float = 1.0,
    ) -> "Path":
        """Return the path against `weights`, within bounds on the changes to the entries of `x`."""
        velocity = x.by_column(weights * inverse_price) * x.by_row(-y)
        velocity.masked_fill_(velocity == 0, NEGLIGIBLE)
        stop = torch.where(velocity > 0, upper, lower).div_(velocity)
        return cls(x, velocity, stop, weights, inverse_price)

    @cached_property
    def priced_squares(self) -> Tensor:
        """w² / price, one a column: how fast a moving entry lowers the margin."""
        return self.weights.square() * self.inverse_price

    def select(self, rows: Tensor) -> "Path":
        """Return the paths of the indexed rows."""
        tables = {"velocity": self.velocity, "stop": self.stop}
        if self.zero_stop is not None:
            tables["zero_stop"] = self.zero_stop
        x, *selected = self.x.select(rows, *tables.values())
        parts = tuple(part.select(rows) for part in self.parts)
        return replace(self, x=x, parts=parts, **dict(zip(tables, selected, strict=True)))

    def at(self, t: Tensor) -> "PathMove":
        """Return the move a(t)."""
        return PathMove(self, t)


class PathMove:
    """One point a(t) on the path of every row. Each quantity is computed when first asked for.

    The methods that take `u` describe the vector −Σ u_i y_i a_i as a function of w. With
    u = −c+ ℓ+′ that is the perturbation's part of the learner's gradient.
    """

    def __init__(self, path: Path, t: Tensor) -> None:
        self.path = path
        self.t = t
        self.parts = [part.at(t) for part in path.parts]
        self._x = path.x
        self._entry_t = path.x.by_row(t)
        # How long each stored entry has moved: a = velocity × duration.
        self._durations = torch.minimum(path.stop, self._entry_t)
        if path.zero_stop is not None:
            self._durations -= torch.minimum(path.zero_stop, self._entry_t)

    @cached_property
    def drop(self) -> Tensor:
        """How far each row's margin has fallen."""
        stored = self._x.like(self._durations).matvec(self.path.priced_squares)
        return add_up([stored, *(part.drop() for part in self.parts)])

    @cached_property
    def drop_rate(self) -> Tensor:
        """The derivative of `drop` in t."""
        stored = self._moving().matvec(self.path.priced_squares)
        return add_up([stored, *(part.drop_rate() for part in self.parts)]).clamp(min=0)

    @cached_property
    def penalty(self) -> Tensor:
        """½ Σ price a² for each row."""
        if self.path.zero_stop is None:
            squares = self._durations.square()
        else:  # (z + d)² − z², where the part for the zeros has already counted z
            as_zero = torch.minimum(self.path.zero_stop, self._entry_t)
            squares = as_zero.mul_(2).add_(self._durations).mul_(self._durations)
        stored = self._x.like(squares).matvec(self.path.priced_squares) / 2
        return add_up([stored, *(part.penalty() for part in self.parts)]).clamp(min=0)

    @cached_property
    def squared_norms(self) -> Tensor:
        """About ‖x + a‖² for each row."""
        return self._x.row_squares + 2 * self.penalty

    @cached_property
    def rows(self) -> Rows:
        """The perturbed rows x + a."""
        stored = self._x.like(self._moved_entries)
        return self._with_parts(stored, Blend(beta=torch.zeros_like(self.t)), rows=None)

    def entries(self) -> Tensor:
        """Return a, for the stored entries and without the parts."""
        return self._durations * self.path.velocity

    def blended(self, blends: list[Blend], rows: Tensor | None) -> list[Rows]:
        """Return each blend of the indexed rows, or of all rows."""
        tables = self._blended_entries(blends)
        first = self._x.like(tables.pop(0))
        if rows is not None:
            first, *tables = first.select(rows, *tables)  # the selections share one layout
        matrices = [first, *map(first.like, tables)]
        return [
            self._with_parts(matrix, blend, rows)
            for matrix, blend in zip(matrices, blends, strict=True)
        ]

    def stiffness(self, u: Tensor) -> Tensor:
        """Return the diagonal of the derivative of −Σ u y a in w, at fixed t."""
        stored = self._moving().rmatvec(u * self.t) * self.path.inverse_price
        return add_up([stored, *(part.stiffness(u) for part in self.parts)]).clamp(min=0)

    def couplings(self, u: Tensor) -> list[tuple[Rows, Tensor]]:
        """Return the rest of that derivative, as pairs A, f of terms Aᵀ diag(f) A."""
        return [coupling for part in self.parts for coupling in part.couplings(u)]

    def secant_stiffness(self, u: Tensor) -> Tensor:
        """Return −Σ u y a, divided by w. Unlike `stiffness` it counts the stopped entries too."""
        stored = self._x.like(self._durations).rmatvec(u) * self.path.inverse_price
        return add_up([stored, *(part.secant_stiffness(u) for part in self.parts)])

    def stiffness_beyond_zero(self, u: Tensor) -> Tensor:
        """Return about the stiffness that each weight would meet if it changed its sign."""
        return (u @ self.t) * self.path.blocked_inverse_price

    @cached_property
    def _moved_entries(self) -> Tensor:
        return torch.addcmul(self._x.values, self._durations, self.path.velocity)

    def _moving(self) -> Matrix:
        """1 for the entries that no bound has stopped. It is cheaper to redo than to keep."""
        moving = torch.lt(self._entry_t, self.path.stop, out=torch.empty_like(self._durations))
        if self.path.zero_stop is not None:
            moving -= torch.lt(self._entry_t, self.path.zero_stop, out=torch.empty_like(moving))
        return self._x.like(moving)

    def _blended_entries(self, blends: list[Blend]) -> list[Tensor]:
        derivative = self._moving().values.mul_(self.path.velocity)
        tables = []
        for blend in blends:
            # The last blend may overwrite da/dt, which saves a tensor of entries.
            is_last = blend is blends[-1]
            beta = self._x.by_row(blend.beta)
            table = derivative.mul_(beta) if is_last else derivative * beta
            if blend.alpha is None:
                table.add_(self._moved_entries)
            else:
                table.addcmul_(self._moved_entries, self._x.by_row(blend.alpha))
            tables.append(table)
        return tables

    def _with_parts(self, stored: Matrix, blend: Blend, rows: Tensor | None) -> Rows:
        if not self.parts:
            return stored
        alpha = torch.ones_like(self.t) if blend.alpha is None else blend.alpha
        parts = [part.blend(alpha, blend.beta) for part in self.parts]
        if rows is not None:
            parts = [part.take(rows) for part in parts]
        return Sum([stored, *parts])
