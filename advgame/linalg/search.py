"""Line searches."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from torch import Tensor

from advgame.linalg.box import Box

MAX_TRIALS = 30


class Point(Protocol):
    """A position with the value there of a field, such as a gradient."""

    @property
    def position(self) -> Tensor: ...

    @property
    def gradient(self) -> Tensor: ...


class Height(Point, Protocol):
    """A point of a function whose gradient is the field."""

    @property
    def value(self) -> float: ...


P = TypeVar("P", bound=Point)
H = TypeVar("H", bound=Height)


def halvings(first: float, count: int) -> Iterator[float]:
    """Yield the step sizes `first`, `first`/2, `first`/4, ..."""
    return (first / 2**k for k in range(count))


def slope_search(
    evaluate: Callable[[Tensor], P], start: P, direction: Tensor, box: Box, grow: bool = False
) -> tuple[P, float] | None:
    """Follow `direction` until the field's slope along it has about vanished.

    With d the step taken, the full step passes if d·F(u + d) ≤ ½ |d·F(u)|, and a shorter one if
    |d·F(u + d)| is that small. This needs no cost function, which a game's field does not have,
    and it still tells steps apart when their costs differ by less than rounding.

    With `grow` the full step must pass the second test too, and may be lengthened.

    Return the new point and the step size, or None if the direction does not descend.
    """
    size, best = 1.0, None
    short, long = (
        (0.0, -1.0),
        (math.inf, 1.0),
    )  # step sizes with their slopes, relative to the start
    for _ in range(MAX_TRIALS):
        step = box.step(start.position, size * direction)
        descent = -float(step @ start.gradient)
        if not descent > 0:  # a bound can turn a long step uphill
            if box.is_open:
                return None
            long = (size, 1.0)
        else:
            point = evaluate(box.project(start.position + step))
            slope = float(step @ point.gradient) / descent
            if slope <= 0.5 and (slope >= -0.5 or (size == 1 and not grow)):
                return point, size
            if slope < 0:
                short, best = (size, slope), (point, size)
            else:
                long = (size, slope)
            del point  # it may be large
        if long[0] == math.inf:
            size *= 2
            continue
        share = short[1] / (short[1] - long[1])
        size = short[0] + (long[0] - short[0]) * (min(share, 0.8) if share > 0.2 else 0.2)
    return best


def value_search(
    evaluate: Callable[[Tensor], H], start: Height, direction: Tensor, box: Box, noise: float
) -> tuple[H, float] | None:
    """Shorten `direction`, by cubic interpolation, until the value falls enough.

    A rise of up to `noise` passes too, if the slope has not turned far uphill. Return the new
    point and the step size, or None if no size passes.
    """
    size = 1.0
    for _ in range(MAX_TRIALS):
        step = box.step(start.position, size * direction)
        before, share = float(step @ start.gradient), 0.3
        if before < 0:
            point = evaluate(box.project(start.position + step))
            after, rise = float(step @ point.gradient), point.value - start.value
            if rise <= 0.01 * before or (rise <= noise and after <= -0.5 * before):
                return point, size
            del point  # it may be large
            z = before + after - 3 * rise
            root = max(z * z - before * after, 0.0) ** 0.5
            if after - before + 2 * root > 0:
                share = 1 - (after + root - z) / (after - before + 2 * root)
        size *= min(share, 0.7) if share > 0.1 else 0.1
    return None
