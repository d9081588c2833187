"""Parts of a path that are not a box on stored entries. `Move` explains their quantities."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from advgame.linalg.implicit import Block, Staircase, prefix_sums, suffix_sums
from advgame.linalg.operator import Rows

FAR = 1e100  # an effort at which everything has stopped


class Zeros:
    """The path of a row of zeros, which all rows share: column j goes v_j × min(t, stop_j).

    With the columns in the order in which they stop, any row's move is two running sums.
    """

    def __init__(self, velocity: Tensor, stop: Tensor, ease: Tensor) -> None:
        moving = (stop > 0).nonzero()[:, 0]
        self.stop, order = stop[moving].sort()
        self.columns, self.width = moving[order], len(stop)
        self.velocity, self.ease = velocity[self.columns], ease[self.columns]
        self.ends = self.velocity * self.stop
        self.rates = suffix_sums(self.velocity.square() / self.ease)
        self.drops = prefix_sums(self.ends * self.velocity / self.ease)
        self.squares = prefix_sums(self.ends.square() / self.ease)

    def select(self, rows: Tensor) -> "Zeros":
        return self

    def at(self, t: Tensor) -> "ZerosMove":
        return ZerosMove(
            self, t.clamp(max=FAR), torch.searchsorted(self.stop, t.contiguous(), right=True)
        )


@dataclass
class ZerosMove:
    """At the efforts `t`, the first `steps` columns have stopped."""

    path: Zeros
    t: Tensor
    steps: Tensor

    def drop(self) -> Tensor:
        return self.path.drops[self.steps] + self.t * self.rate()

    def rate(self) -> Tensor:
        return self.path.rates[self.steps]

    def penalty(self) -> Tensor:
        return (self.path.squares[self.steps] + self.t.square() * self.rate()) / 2

    def blend(self, alpha: Tensor, beta: Tensor) -> Rows:
        return self._stairs(self.path.ends, self.path.velocity, alpha, alpha * self.t + beta)

    def stiffness(self, u: Tensor) -> Tensor:
        ease = self.path.ease
        return self._stairs(ease, ease, torch.zeros_like(u), self.t).rmatvec(u)

    def secant(self, u: Tensor) -> Tensor:
        ease = self.path.ease
        return self._stairs(ease * self.path.stop, ease, torch.ones_like(u), self.t).rmatvec(u)

    def couplings(self, u: Tensor) -> list[tuple[Rows, Tensor]]:
        return []

    def _stairs(self, early: Tensor, late: Tensor, before: Tensor, after: Tensor) -> Staircase:
        return Staircase(self.path.columns, self.path.width, early, late, self.steps, before, after)


@dataclass
class Category:
    """The path of a category's indicators `x`, which stay at 0 or above and keep their sum."""

    x: Block
    velocity: Tensor  # one a row and level
    ease: Tensor

    def select(self, rows: Tensor) -> "Category":
        return Category(self.x.take(rows), self.velocity[rows], self.ease)

    def at(self, t: Tensor) -> "CategoryMove":
        return CategoryMove(self, t.clamp(max=FAR))


class CategoryMove:
    """x + a is the projection of x + t v. It slides on the face of the levels that are in use."""

    def __init__(self, path: Category, t: Tensor) -> None:
        self.path, self.t, x = path, t, path.x.values
        lag = path.velocity - path.velocity.amax(1, keepdim=True)  # which projects alike
        self.moved = project_simplex(x + (t[:, None] * lag).clamp(min=-2), x.sum(1))
        self.change = self.moved - x

    def drop(self) -> Tensor:
        return (self.change * self.path.velocity).sum(1) / self.path.ease

    def rate(self) -> Tensor:
        return self._slide.square().sum(1) / self.path.ease

    def penalty(self) -> Tensor:
        return self.change.square().sum(1) / (2 * self.path.ease)

    def blend(self, alpha: Tensor, beta: Tensor) -> Rows:
        return self._block(alpha[:, None] * self.change + beta[:, None] * self._slide)

    def stiffness(self, u: Tensor) -> Tensor:
        return self._block(self._face).rmatvec(u * self.t * self.path.ease)

    secant = stiffness

    def couplings(self, u: Tensor) -> list[tuple[Rows, Tensor]]:
        sizes = self._face.sum(1).clamp(min=1)
        return [(self._block(self._face), -u * self.t * self.path.ease / sizes)]

    @cached_property
    def _face(self) -> Tensor:
        used = self.moved > 0
        return (used & (used.sum(1, keepdim=True) > 1)).to(self.moved)

    @cached_property
    def _slide(self) -> Tensor:
        face, velocity = self._face, self.path.velocity
        mean = (face * velocity).sum(1, keepdim=True) / face.sum(1, keepdim=True).clamp(min=1)
        return face * (velocity - mean)

    def _block(self, values: Tensor) -> Block:
        return replace(self.path.x, values=values)


Side = Zeros | Category


def project_simplex(points: Tensor, sums: Tensor) -> Tensor:
    """Return for each row the nearest point that is nowhere negative and has the given sum."""
    ordered = points.sort(1, descending=True).values
    counts = torch.arange(1, points.shape[1] + 1, device=points.device)
    level = ((ordered.cumsum(1) - sums[:, None]) / counts).amax(1, keepdim=True)
    return (points - level).clamp(min=0)
