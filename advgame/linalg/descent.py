"""Local minimisation with nothing but gradients and a projection."""

from collections import deque
from collections.abc import Callable

from torch import Tensor

from advgame.linalg.search import halvings

MAX_STEPS = 200
MEMORY = 10


def descend(
    evaluate: Callable[[Tensor], tuple[float, Tensor]],
    project: Callable[[Tensor], Tensor],
    start: Tensor,
    tol: float,
) -> tuple[Tensor, float]:
    """Run the spectral projected gradient method; return the best point and its value.

    `evaluate` gives a value and its gradient. The search ends when `MEMORY` steps together have
    gained less than `tol` × max(1, |value|).
    """
    u, (value, gradient) = start, evaluate(start)
    best, lowest = u, value
    values, records = deque([value], MEMORY), deque([value], MEMORY + 1)
    rate = 1 / max(float(gradient.norm()), 1.0)
    for _ in range(MAX_STEPS):
        direction = project(u - rate * gradient) - u
        slope = float(direction @ gradient)
        if not slope < 0:
            break
        for size in halvings(1.0, 30):
            value, new_gradient = evaluate(u + size * direction)
            if value <= max(values) + 1e-4 * size * slope:
                break
        else:
            break
        step = size * direction
        curvature = float(step @ (new_gradient - gradient))
        rate = float(step @ step) / curvature if curvature > 0 else 4 * size * rate
        u, gradient = u + step, new_gradient
        if value < lowest:
            best, lowest = u, value
        values.append(value)
        records.append(lowest)
        if len(records) > MEMORY and records[0] - lowest <= tol * max(1.0, abs(lowest)):
            break
    return best, lowest
