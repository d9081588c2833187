"""Newton's linear system: a diagonal, plus sums over rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from advgame.game.linalg.box import Box
from advgame.game.linalg.implicit import add_up
from advgame.game.linalg.krylov import Product, conjugate_gradients, gmres
from advgame.game.linalg.operator import Operator, Reduce

MAX_PRODUCTS = 500
# The rows' share of the diagonal in the preconditioner. On text, where most columns are rare,
# the whole diagonal scatters the eigenvalues that the regulariser keeps together.
PRECONDITIONER_ROW_WEIGHT = 0.003
# A row's trace is negligible below this share of the regulariser, and of the mean trace.
NEGLIGIBLE_SHARE = 0.15
MAX_KEPT_SHARE = 0.75  # with more rows kept, copying them costs more than it saves
FEW_COLUMNS = 200  # up to here a nearly exact step is cheap, and copes with collinear columns
NEARLY_EXACT_RTOL = 1e-4


class Term(Protocol):
    """An m × m matrix that is a sum over rows."""

    @property
    def symmetric(self) -> bool:
        """Whether conjugate gradients may be used."""

    def product(self, v: Tensor) -> Tensor:
        """Return the product with `v`, summed over this process's rows."""

    def diagonal(self) -> Tensor:
        """Return the diagonal, or an estimate for the preconditioner."""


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

    A row's trace is its weight in the Jacobian times its squared norm.

    Near a solution most rows lie far from the decision boundary, and add almost no curvature. A
    row is left out if its term is negligible beside the regulariser, and if all such rows
    together are negligible beside the others.
    """
    threshold = (NEGLIGIBLE_SHARE * traces.mean()).clamp(max=NEGLIGIBLE_SHARE * reg)
    rows = (traces > threshold).nonzero()[:, 0]
    return rows if len(rows) < MAX_KEPT_SHARE * len(traces) else None


@dataclass
class NewtonSystem:
    """The matrix J = diag(`diagonal`) + Σ terms, the Jacobian of some field F."""

    diagonal: Tensor
    terms: list[Term]
    reduce: Reduce

    def product(self, v: Tensor) -> Tensor:
        """Return J v."""
        row_product = self._sum_over_rows([term.product(v) for term in self.terms])
        return torch.addcmul(row_product, self.diagonal, v)

    @cached_property
    def row_diagonal(self) -> Tensor:
        """The diagonal of the terms."""
        return self._sum_over_rows([term.diagonal() for term in self.terms])

    def newton_step(
        self, u: Tensor, field: Tensor, box: Box, rtol: float, groups: Sequence[Tensor] = ()
    ) -> Tensor:
        """Solve J d = −F for the coordinates of `u` that no bound is about to stop.

        The others step onto their bounds. With a diagonal preconditioner S, which is zero for
        those, the Krylov method solves S J S z = −S F, and d = S z.

        `groups` are masks of coordinates that move together far more easily than each alone. The
        diagonal would hide such a move, so the preconditioner gets a term for each.
        """
        few_columns = len(u) <= FEW_COLUMNS
        if few_columns:
            rtol = min(rtol, NEARLY_EXACT_RTOL)
        row_share = 1 if few_columns else PRECONDITIONER_ROW_WEIGHT
        row_diagonal = self.row_diagonal
        scale = torch.add(self.diagonal, row_diagonal, alpha=row_share).rsqrt()

        step_to_bounds = torch.zeros_like(u)
        if not box.is_open:
            # A coordinate is free if the step by J's diagonal alone stays in the box.
            jacobi_step = -field / (self.diagonal + row_diagonal)
            clipped_step = box.step(u, jacobi_step)
            free = clipped_step == jacobi_step
            scale = scale.where(free, 0)
            step_to_bounds = clipped_step.masked_fill(free, 0)

        def scaled_product(v: Tensor) -> Tensor:
            return scale * self.product(scale * v)

        if few_columns or not all(term.symmetric for term in self.terms):
            z = gmres(scaled_product, -scale * field, rtol, MAX_PRODUCTS)
        else:
            moves = [(group / scale).where(scale > 0, 0) for group in groups]
            precondition = _with_moves(moves, scaled_product)
            z = conjugate_gradients(
                scaled_product, -scale * field, rtol, MAX_PRODUCTS, precondition
            )
        return torch.addcmul(step_to_bounds, scale, z)

    def _sum_over_rows(self, partial_sums: list[Tensor]) -> Tensor:
        """Add up the terms' vectors, in this process and then over all processes."""
        return self.reduce(add_up(partial_sums))


def _with_moves(moves: list[Tensor], product: Product) -> Product:
    """Return the identity, plus for each move the exact inverse along it."""
    curvatures = [float(move @ product(move)) for move in moves]

    def precondition(residual: Tensor) -> Tensor:
        preconditioned = residual.clone()
        for move, curvature in zip(moves, curvatures, strict=True):
            if curvature > 0:
                preconditioned.add_(move, alpha=float(move @ residual) / curvature)
        return preconditioned

    return precondition
