"""Local minimisation with nothing but gradients and a proximal step."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from advgame.game.linalg.search import halvings

MAX_STEPS = 200
MAX_HALVINGS = 30  # by then a step is a billionth of the first
MEMORY = 10  # spectral steps are not monotone, so progress is judged over this many
ARMIJO_SLOPE = 1e-4  # the share of the predicted decrease that a step must achieve
RATE_GROWTH = 4  # where the curvature is not positive, and so suggests no rate


class Iterate(NamedTuple):
    """A point, the value of f + h there, and the gradient of f."""

    position: Tensor
    value: float
    gradient: Tensor


def descend(
    evaluate: Callable[[Tensor], Iterate],
    proximal: Callable[[Tensor, float], Tensor],
    nonsmooth: Callable[[Tensor], float],
    start: Iterate,
    tol: float,
) -> Iterate:
    """Minimise f + h by the spectral proximal gradient method, and return the best point.

    f is smooth, and h is `nonsmooth`. `proximal(v, t)` is the allowed u with the least
    ½ ‖u − v‖² + t h(u). The search ends when `MEMORY` steps together have gained less than
    `tol` × max(1, |value|).
    """
    current = start
    best = start
    recent_values = deque([start.value], maxlen=MEMORY)
    recent_best_values = deque([start.value], maxlen=MEMORY + 1)
    rate = 1 / max(float(start.gradient.norm()), 1.0)
    for _ in range(MAX_STEPS):
        u, _, gradient = current
        goal = proximal(u - rate * gradient, rate)
        direction = goal - u
        slope = float(direction @ gradient) + nonsmooth(goal) - nonsmooth(u)
        if not slope < 0:
            break

        # Non-monotone Armijo: value(u + s d) ≤ max(recent values) + c s slope
        for step_size in halvings(1.0, MAX_HALVINGS):
            current = evaluate(u + step_size * direction)
            if current.value <= max(recent_values) + ARMIJO_SLOPE * step_size * slope:
                break
        else:
            return best

        # Barzilai and Borwein: the next rate is the inverse curvature along the step.
        step = step_size * direction
        curvature = float(step @ (current.gradient - gradient))
        rate = float(step @ step) / curvature if curvature > 0 else RATE_GROWTH * step_size * rate

        if current.value < best.value:
            best = current
        recent_values.append(current.value)
        recent_best_values.append(best.value)
        recent_gain = recent_best_values[0] - best.value
        if len(recent_best_values) > MEMORY and recent_gain <= tol * max(1.0, abs(best.value)):
            break
    return best
