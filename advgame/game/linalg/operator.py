"""Matrices known only by their products."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import torch
from torch import Tensor

Reduce = Callable[[Tensor], Tensor]
"""Adds up a partial sum over the processes that share the rows."""


def single_process(partial: Tensor) -> Tensor:
    """The `Reduce` of a process that holds every row."""
    return partial


class Operator(Protocol):
    """An n × m matrix A."""

    def matvec(self, v: Tensor) -> Tensor:
        """Return A v."""

    def rmatvec(self, u: Tensor) -> Tensor:
        """Return Aᵀ u."""

    def gram_diagonal(self, u: Tensor) -> Tensor:
        """Return the diagonal of Aᵀ diag(u) A. A preconditioner may get by on an estimate."""


class Rows(ABC):
    """An operator that a player can be handed as data. Its entries need not be stored."""

    @property
    @abstractmethod
    def shape(self) -> torch.Size:
        """The numbers of rows and columns."""

    @property
    def operand(self) -> Any:
        """What a player's `forward` gets: a plain tensor, unless the data is sparse."""
        return self

    @abstractmethod
    def matvec(self, v: Tensor) -> Tensor:
        """Return A v."""

    @abstractmethod
    def rmatvec(self, u: Tensor) -> Tensor:
        """Return Aᵀ u."""

    @abstractmethod
    def gram_diagonal(self, u: Tensor) -> Tensor:
        """Return the diagonal of Aᵀ diag(u) A, or an estimate."""

    @property
    @abstractmethod
    def row_squares(self) -> Tensor:
        """The squared norm of each row, or an estimate."""

    @abstractmethod
    def take(self, rows: Tensor) -> Self:
        """Return the indexed rows, which may repeat."""

    @abstractmethod
    def to(self, device: torch.device | str) -> Self:
        """Return the matrix on `device`."""

    @abstractmethod
    def export(self) -> Any:
        """Return the matrix as a NumPy array or a SciPy CSR array."""


@dataclass
class Bordered:
    """The operator [`body` | `column`], as for features with an intercept."""

    body: Operator
    column: Tensor

    def matvec(self, v: Tensor) -> Tensor:
        return torch.addcmul(self.body.matvec(v[:-1]), self.column, v[-1])

    def rmatvec(self, u: Tensor) -> Tensor:
        return torch.cat([self.body.rmatvec(u), (self.column @ u)[None]])

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return torch.cat([self.body.gram_diagonal(u), (self.column.square() @ u)[None]])
