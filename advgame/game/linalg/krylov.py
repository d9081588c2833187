"""Iterative solvers for A x = b. Each stops at ‖b − A x‖ ≤ `rtol` ‖b‖ or after `limit` products."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Product = Callable[[Tensor], Tensor]
"""Returns A v."""

RESTART = 30  # Krylov vectors in a cycle of GMRES, each as large as x
MAX_SIZE_WITHOUT_RESTART = 1000  # up to here a whole basis is cheap, and a restart loses ground
STAGNATION = 0.7  # a cycle that leaves this share of the residual is the last


def conjugate_gradients(
    product: Product, b: Tensor, rtol: float, limit: int, precondition: Product = torch.clone
) -> Tensor:
    """Solve a symmetric positive definite system. Norms are those of the preconditioner."""
    x = torch.zeros_like(b)
    residual = b.clone()
    direction = precondition(b)
    squared_norm = float(b @ direction)  # of the residual
    target = rtol**2 * squared_norm
    for _ in range(limit):
        if squared_norm <= target:
            break
        image = product(direction)
        curvature = float(direction @ image)
        if not curvature > 0:  # only rounding can cause it
            break
        step_size = squared_norm / curvature
        x.add_(direction, alpha=step_size)
        residual.sub_(image, alpha=step_size)
        previous_squared_norm = squared_norm
        preconditioned = precondition(residual)
        squared_norm = float(residual @ preconditioned)
        direction = preconditioned.add_(direction, alpha=squared_norm / previous_squared_norm)
    return x


def gmres(product: Product, b: Tensor, rtol: float, limit: int) -> Tensor:
    """Solve any nonsingular system, by GMRES with restarts."""
    x = torch.zeros_like(b)
    previous_norm = float(b.norm())
    target = rtol * previous_norm
    cycle_length = min(len(b), limit) if len(b) <= MAX_SIZE_WITHOUT_RESTART else RESTART
    for cycle in range(math.ceil(limit / cycle_length)):
        residual = b if cycle == 0 else b - product(x)
        correction, residual_norm = _gmres_cycle(product, residual, target, cycle_length)
        x += correction
        # More restarts would not cure an indefinite system.
        stagnated = residual_norm > STAGNATION * previous_norm
        if residual_norm <= target or stagnated:
            break
        previous_norm = residual_norm
    return x


def _gmres_cycle(product: Product, b: Tensor, target: float, length: int) -> tuple[Tensor, float]:
    """Minimise ‖b − A x‖ over at most `length` Krylov vectors; return x and that norm."""
    b_norm = float(b.norm())
    basis = b.new_empty(length + 1, len(b))
    torch.div(b, b_norm, out=basis[0])
    least_squares = _HessenbergLeastSquares(b_norm)
    while least_squares.n_columns < length and least_squares.residual_norm > target:
        # Arnoldi: the next vector is the part of A v that is orthogonal to the basis so far.
        spanned = basis[: least_squares.n_columns + 1]
        image = product(spanned[-1])
        projections = spanned @ image
        image = torch.addmv(image, spanned.T, projections, alpha=-1)
        orthogonal_norm = float(image.norm())
        if not least_squares.add_column(projections.tolist(), orthogonal_norm):
            break
        torch.div(image, orthogonal_norm, out=basis[least_squares.n_columns])
    coefficients = b.new_tensor(least_squares.solve())
    return coefficients @ basis[: len(coefficients)], least_squares.residual_norm


class _HessenbergLeastSquares:
    """min ‖β e₁ − H y‖, for a Hessenberg matrix H that grows column by column.

    Givens rotations keep H triangular. It is so small that floats are faster than tensors.
    """

    def __init__(self, beta: float) -> None:
        self.columns: list[list[float]] = []  # of the triangle
        self.rotations: list[tuple[float, float]] = []  # cosines and sines
        self.rhs = [beta]  # β e₁, rotated alike

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    @property
    def residual_norm(self) -> float:
        return abs(self.rhs[-1])

    def add_column(self, column: list[float], subdiagonal: float) -> bool:
        """Append a column of H. Refuse it, and return False, if the triangle would be singular."""
        for i, (cos, sin) in enumerate(self.rotations):
            upper, lower = column[i], column[i + 1]
            column[i] = cos * upper + sin * lower
            column[i + 1] = cos * lower - sin * upper
        pivot = math.hypot(column[-1], subdiagonal)
        if not pivot > 0:
            return False
        cos = column[-1] / pivot
        sin = subdiagonal / pivot
        self.rotations.append((cos, sin))
        self.columns.append([*column[:-1], pivot])
        last = self.rhs.pop()
        self.rhs += [cos * last, -sin * last]
        return True

    def solve(self) -> list[float]:
        """Return y, by back substitution."""
        y = self.rhs[:-1]
        for j in reversed(range(len(y))):
            column = self.columns[j]
            y[j] /= column[j]
            for i in range(j):
                y[i] -= column[i] * y[j]
        return y
