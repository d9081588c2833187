"""Newton's linear system: a diagonal, plus sums over rows."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from advgame.linalg.box import Box
from advgame.linalg.implicit import add_up
from advgame.linalg.krylov import conjugate_gradients, gmres
from advgame.linalg.operator import Operator, Reduce

MAX_PRODUCTS = 500
# The rows' share of the diagonal in the preconditioner. On text, where most columns are rare,
# the whole diagonal scatters the eigenvalues that the regulariser keeps together.
ROW_SHARE = 0.003
FAINT = 0.15
FEW_COLUMNS = 200  # up to here a nearly exact step is cheap, and copes with collinear columns


class Term(Protocol):
    """An m × m matrix that is a sum over rows."""

    @property
    def symmetric(self) -> bool: ...

    def product(self, v: Tensor) -> Tensor: ...

    def diagonal(self) -> Tensor: ...


@dataclass
class Gram:
    """The term Lᵀ diag(weights) R. Without a `left`, L is R."""

    right: Operator
    weights: Tensor
    left: Operator | None = None

    @property
    def symmetric(self) -> bool:
        return self.left is None

    def product(self, v: Tensor) -> Tensor:
        left = self.right if self.left is None else self.left
        return left.rmatvec(self.weights * self.right.matvec(v))

    def diagonal(self) -> Tensor:
        return self.right.gram_diagonal(self.weights)


def significant_rows(traces: Tensor, reg: float) -> Tensor | None:
    """Index the rows that are worth a product, given the traces of their terms; None means all.

    Near a solution most rows lie far from the boundary. A row is left out if its term is faint
    beside the regulariser, and if all such rows together are faint beside the others.
    """
    rows = (traces > (FAINT * traces.mean()).clamp(max=FAINT * reg)).nonzero()[:, 0]
    return rows if len(rows) < 0.75 * len(traces) else None  # or the copy would cost more


@dataclass
class NewtonSystem:
    """The matrix J = diag(`diagonal`) + Σ terms, the Jacobian of some field F."""

    diagonal: Tensor
    terms: list[Term]
    reduce: Reduce

    def product(self, v: Tensor) -> Tensor:
        """Return J v."""
        return torch.addcmul(self._total([t.product(v) for t in self.terms]), self.diagonal, v)

    def newton_step(self, u: Tensor, field: Tensor, box: Box, rtol: float) -> Tensor:
        """Solve J d = −F for the coordinates of `u` that no bound is about to stop."""
        rows = self._total([term.diagonal() for term in self.terms])
        few = len(u) <= FEW_COLUMNS
        scale = torch.add(self.diagonal, rows, alpha=1 if few else ROW_SHARE).rsqrt()
        rtol = min(rtol, 1e-4) if few else rtol
        stopped = torch.zeros_like(u)
        if not box.is_open:
            plain = -field / (self.diagonal + rows)
            allowed = box.step(u, plain)
            free = allowed == plain
            scale, stopped = scale * free, allowed * ~free
        symmetric = all(term.symmetric for term in self.terms)
        solver = conjugate_gradients if symmetric and not few else gmres
        scaled = solver(
            lambda v: scale * self.product(scale * v), -scale * field, rtol, MAX_PRODUCTS
        )
        return torch.addcmul(stopped, scale, scaled)

    def _total(self, parts: list[Tensor]) -> Tensor:
        return self.reduce(add_up(parts))
