"""Line searches."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar

from torch import Tensor

from advgame.game.linalg.box import Box

MAX_TRIALS = 30
SLOPE_TOLERANCE = 0.5  # the share of the first slope that may remain, as in Wolfe's conditions
ARMIJO_SLOPE = 0.01  # the share of the predicted decrease that a step must achieve

# Interpolation is safeguarded, so that every trial narrows the search.
MIN_SECANT_SHARE = 0.2  # of the bracket
MAX_SECANT_SHARE = 0.8
MIN_CUBIC_SHARE = 0.1  # of the step that failed
MAX_CUBIC_SHARE = 0.7
FALLBACK_SHARE = 0.3  # where there is no cubic with a minimum


class GradientSample(Protocol):
    """A position, and there a gradient or another vector field, such as that of a game."""

    @property
    def position(self) -> Tensor: ...

    @property
    def gradient(self) -> Tensor: ...


class FunctionSample(GradientSample, Protocol):
    """A position, and there a function's value and gradient."""

    @property
    def value(self) -> float: ...


GradientSampleT = TypeVar("GradientSampleT", bound=GradientSample)
FunctionSampleT = TypeVar("FunctionSampleT", bound=FunctionSample)


@dataclass
class _BracketEnd:
    """A step size, and the slope there on a scale where the slope at the start is −1."""

    step_size: float
    slope: float


def halvings(first: float, count: int) -> Iterator[float]:
    """Yield the step sizes `first`, `first`/2, `first`/4, ..."""
    return (first / 2**k for k in range(count))


def slope_search(
    evaluate: Callable[[Tensor], GradientSampleT],
    start: GradientSampleT,
    direction: Tensor,
    box: Box,
    grow: bool = False,
) -> tuple[GradientSampleT, float] | None:
    """Follow `direction` until the field's slope along it has about vanished.

    With d the step taken, the full step passes if d·F(u + d) ≤ ½ |d·F(u)|, and a shorter one if
    |d·F(u + d)| is that small. This needs no cost function, which a game's field does not have,
    and it still tells steps apart when their costs differ by less than rounding.

    With `grow` the full step must pass the second test too, and may be lengthened.

    Return the new point and the step size, or None if the direction does not descend. If no trial
    passes, return the longest one that still went downhill.
    """
    step_size = 1.0
    longest_downhill = None
    too_short = _BracketEnd(step_size=0.0, slope=-1.0)
    too_long = _BracketEnd(step_size=math.inf, slope=1.0)
    for _ in range(MAX_TRIALS):
        step = box.step(start.position, step_size * direction)
        descent = -float(step @ start.gradient)
        if descent > 0:
            point = evaluate(box.project(start.position + step))
            slope = float(step @ point.gradient) / descent
            long_enough = slope >= -SLOPE_TOLERANCE or (step_size == 1 and not grow)
            if long_enough and slope <= SLOPE_TOLERANCE:
                return point, step_size
            if slope < 0:
                too_short = _BracketEnd(step_size=step_size, slope=slope)
                longest_downhill = (point, step_size)
            else:
                too_long = _BracketEnd(step_size=step_size, slope=slope)
            del point  # it may be large
        elif box.is_open:
            return None
        else:  # a bound can turn a long step uphill
            too_long = _BracketEnd(step_size=step_size, slope=1.0)

        if too_long.step_size == math.inf:
            step_size *= 2
        else:
            step_size = _secant_step_size(too_short, too_long)
    return longest_downhill


def value_search(
    evaluate: Callable[[Tensor], FunctionSampleT],
    start: FunctionSample,
    direction: Tensor,
    box: Box,
    noise: float,
    bend: Callable[[Tensor], Tensor] = lambda step: step,
) -> tuple[FunctionSampleT, float] | None:
    """Shorten `direction`, by cubic interpolation, until the value falls enough.

    A rise of up to `noise` passes too, if the slope has not turned far uphill. `bend` may
    change each step before it is tried. Return the new point and the step size, or None if no size
    passes.
    """
    step_size = 1.0
    for _ in range(MAX_TRIALS):
        step = box.step(start.position, bend(step_size * direction))
        start_slope = float(step @ start.gradient)
        if not start_slope < 0:  # a bound can turn a long step uphill
            step_size *= FALLBACK_SHARE
            continue
        point = evaluate(box.project(start.position + step))
        end_slope = float(step @ point.gradient)
        change = point.value - start.value
        # Armijo: f(u + d) ≤ f(u) + c ∇f(u)·d
        decreased_enough = change <= ARMIJO_SLOPE * start_slope
        level_within_noise = change <= noise and end_slope <= -SLOPE_TOLERANCE * start_slope
        if decreased_enough or level_within_noise:
            return point, step_size
        del point  # it may be large
        step_size *= _cubic_share(start_slope, end_slope, change)
    return None


def _secant_step_size(too_short: _BracketEnd, too_long: _BracketEnd) -> float:
    """Return the step size at which the slope would vanish if it were linear."""
    share = too_short.slope / (too_short.slope - too_long.slope)
    share = _clip(share, MIN_SECANT_SHARE, MAX_SECANT_SHARE)
    return too_short.step_size + (too_long.step_size - too_short.step_size) * share


def _cubic_share(start_slope: float, end_slope: float, change: float) -> float:
    """Minimise the cubic p on [0, 1] with the given p′(0), p′(1) and p(1) − p(0)."""
    z = start_slope + end_slope - 3 * change
    root = max(z * z - start_slope * end_slope, 0.0) ** 0.5
    denominator = end_slope - start_slope + 2 * root
    if not denominator > 0:
        return FALLBACK_SHARE
    return _clip(1 - (end_slope + root - z) / denominator, MIN_CUBIC_SHARE, MAX_CUBIC_SHARE)


def _clip(value: float, low: float, high: float) -> float:
    """Clip to [low, high]. NaN, as from a trial that overflowed, becomes `low`."""
    return min(value, high) if value > low else low
