"""Line searches."""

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
    def field(self) -> Tensor: ...


P = TypeVar("P", bound=Point)


def halvings(first: float, count: int) -> Iterator[float]:
    """Yield the step sizes `first`, `first`/2, `first`/4, ..."""
    return (first / 2**k for k in range(count))


def slope_search(
    evaluate: Callable[[Tensor], P], start: P, direction: Tensor, box: Box
) -> tuple[P, float] | None:
    """Follow `direction` until the field's slope along it has about vanished.

    With d the step taken, the full step passes if d·F(u + d) ≤ ½ |d·F(u)|, and a shorter one if
    |d·F(u + d)| is that small. This needs no cost function, which a game's field does not have,
    and it still tells steps apart when their costs differ by less than rounding.

    Return the new point and the step size, or None if the direction does not descend.
    """
    size, best = 1.0, None
    short, long = (0.0, -1.0), (1.0, 1.0)  # step sizes with their slopes, relative to the start
    for _ in range(MAX_TRIALS):
        step = box.step(start.position, size * direction)
        descent = -float(step @ start.field)
        if not descent > 0:  # a bound can turn a long step uphill
            if box.is_open:
                return None
            long = (size, 1.0)
        else:
            point = evaluate(box.project(start.position + step))
            slope = float(step @ point.field) / descent
            if slope <= 0.5 and (size == 1 or slope >= -0.5):
                return point, size
            if slope < 0:
                short, best = (size, slope), (point, size)
            else:
                long = (size, slope)
        share = short[1] / (short[1] - long[1])
        size = short[0] + (long[0] - short[0]) * (min(share, 0.8) if share > 0.2 else 0.2)
    return best
