"""A part of a path that is not a box on stored entries: a category, or the rows' zeros."""

from typing import Protocol

from torch import Tensor

from advgame.game.linalg.operator import Rows

MAX_T = 1e100  # everything has stopped by then, and unlike infinity it can be multiplied by 0


class PartMove(Protocol):
    """A part's term in each quantity of `PathMove`, which explains them."""

    def drop(self) -> Tensor: ...

    def drop_rate(self) -> Tensor: ...

    def penalty(self) -> Tensor: ...

    def stiffness(self, u: Tensor) -> Tensor: ...

    def secant_stiffness(self, u: Tensor) -> Tensor: ...

    def couplings(self, u: Tensor) -> list[tuple[Rows, Tensor]]: ...

    def blend(self, alpha: Tensor, beta: Tensor) -> Rows:
        """Return α a + β da/dt, with one α and one β a row."""


class PartPath(Protocol):
    """The changes a(t) to some entries of every row."""

    def select(self, rows: Tensor) -> "PartPath":
        """Return the paths of the indexed rows."""

    def at(self, t: Tensor) -> PartMove:
        """Return the move a(t)."""
