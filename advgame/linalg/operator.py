"""Matrices known only by their products."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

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


@dataclass
class Bordered:
    """An operator with one more column on its right."""

    body: Operator
    column: Tensor

    def matvec(self, v: Tensor) -> Tensor:
        return torch.addcmul(self.body.matvec(v[:-1]), self.column, v[-1])

    def rmatvec(self, u: Tensor) -> Tensor:
        return torch.cat([self.body.rmatvec(u), (self.column @ u)[None]])

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return torch.cat([self.body.gram_diagonal(u), (self.column.square() @ u)[None]])
