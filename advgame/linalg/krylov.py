"""Iterative solvers for A x = b. Each stops at ‖b − A x‖ ≤ `rtol` ‖b‖ or after `limit` products."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Product = Callable[[Tensor], Tensor]
RESTART = 30
STAGNANT = 0.7  # a cycle that leaves this share of the residual is the last


def conjugate_gradients(product: Product, b: Tensor, rtol: float, limit: int) -> Tensor:
    """Solve a symmetric positive definite system."""
    x, residual, direction = torch.zeros_like(b), b.clone(), b.clone()
    size = float(b @ b)
    target = rtol**2 * size
    for _ in range(limit):
        if size <= target:
            break
        image = product(direction)
        curvature = float(direction @ image)
        if not curvature > 0:  # only rounding can cause it
            break
        x.add_(direction, alpha=size / curvature)
        residual.sub_(image, alpha=size / curvature)
        size, previous = float(residual @ residual), size
        direction = torch.add(residual, direction, alpha=size / previous)
    return x


def gmres(product: Product, b: Tensor, rtol: float, limit: int) -> Tensor:
    """Solve any regular system, by GMRES with restarts."""
    x, before = torch.zeros_like(b), float(b.norm())
    target = rtol * before
    # Where the whole space costs little memory, a restart would only lose ground.
    length = min(len(b), limit) if len(b) <= 1000 else RESTART
    for cycle in range(math.ceil(limit / length)):
        correction, left = _gmres_cycle(product, b - product(x) if cycle else b, target, length)
        x += correction
        if left <= target or left > STAGNANT * before:  # restarts do not cure an indefinite system
            break
        before = left
    return x


def _gmres_cycle(product: Product, b: Tensor, target: float, length: int) -> tuple[Tensor, float]:
    """Minimise ‖b − A x‖ over at most `length` Krylov vectors; return x and that norm."""
    size = float(b.norm())
    basis = b.new_empty(length + 1, len(b))
    torch.div(b, size, out=basis[0])
    # Givens rotations keep the Hessenberg matrix triangular, column by column.
    triangle: list[list[float]] = []
    rotations: list[tuple[float, float]] = []
    rhs = [size]
    while len(triangle) < length and abs(rhs[-1]) > target:
        known = basis[: len(triangle) + 1]
        image = product(known[-1])
        overlaps = known @ image
        image = torch.addmv(image, known.T, overlaps, alpha=-1)
        column, rest = overlaps.tolist(), float(image.norm())
        for i, (c, s) in enumerate(rotations):
            column[i : i + 2] = c * column[i] + s * column[i + 1], c * column[i + 1] - s * column[i]
        pivot = math.hypot(column[-1], rest)
        if not pivot > 0:
            break
        c, s = column[-1] / pivot, rest / pivot
        rotations.append((c, s))
        triangle.append([*column[:-1], pivot])
        rhs[-1:] = c * rhs[-1], -s * rhs[-1]
        torch.div(image, rest, out=basis[len(triangle)])
    left = abs(rhs.pop())
    for j in reversed(range(len(rhs))):
        rhs[j] /= triangle[j][j]
        for i in range(j):
            rhs[i] -= triangle[j][i] * rhs[j]
    return b.new_tensor(rhs) @ basis[: len(rhs)], left
