"""Local minimisation with nothing but gradients and a projection."""

from collections import deque
from collections.abc import Callable

from torch import Tensor

from advgame.game.linalg.search import halvings

MAX_STEPS = 200
MAX_HALVINGS = 30  # by then a step is a billionth of the first
MEMORY = 10  # spectral steps are not monotone, so progress is judged over this many
ARMIJO_SLOPE = 1e-4  # the share of the predicted decrease that a step must achieve
RATE_GROWTH = 4  # where the curvature is not positive, and so suggests no rate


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
    u = start
    value, gradient = evaluate(start)
    best_point = start
    best_value = value
    recent_values = deque([value], maxlen=MEMORY)
    recent_best_values = deque([value], maxlen=MEMORY + 1)
    rate = 1 / max(float(gradient.norm()), 1.0)
    for _ in range(MAX_STEPS):
        direction = project(u - rate * gradient) - u
        slope = float(direction @ gradient)
        if not slope < 0:
            break

        # Non-monotone Armijo: f(u + s d) ≤ max(recent f) + c s ∇f(u)·d
        for step_size in halvings(1.0, MAX_HALVINGS):
            value, new_gradient = evaluate(u + step_size * direction)
            if value <= max(recent_values) + ARMIJO_SLOPE * step_size * slope:
                break
        else:
            return best_point, best_value

        # Barzilai and Borwein: the next rate is the inverse curvature along the step.
        step = step_size * direction
        curvature = float(step @ (new_gradient - gradient))
        rate = float(step @ step) / curvature if curvature > 0 else RATE_GROWTH * step_size * rate
        u = u + step
        gradient = new_gradient

        if value < best_value:
            best_point = u
            best_value = value
        recent_values.append(value)
        recent_best_values.append(best_value)
        recent_gain = recent_best_values[0] - best_value
        if len(recent_best_values) > MEMORY and recent_gain <= tol * max(1.0, abs(best_value)):
            break
    return best_point, best_value
