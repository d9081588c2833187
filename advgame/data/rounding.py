"""Rounding to a power of ten, so that a stored number is no row's own value."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal


def digit_exponent(size: float, digits: int) -> int:
    """Return the power of ten at which `size`, which is above 0, has its `digits`-th digit."""
    return math.floor(math.log10(size)) - digits + 1


def round_down(value: float, exponent: int, extra_steps: int = 0) -> float:
    """Return the multiple of 10^`exponent` at or below `value`, or one some steps lower."""
    return _rounded(value, exponent, ROUND_FLOOR, -extra_steps)


def round_up(value: float, exponent: int, extra_steps: int = 0) -> float:
    """Return the multiple of 10^`exponent` at or above `value`, or one some steps higher."""
    return _rounded(value, exponent, ROUND_CEILING, extra_steps)


def _rounded(value: float, exponent: int, mode: str, shift: int) -> float:
    # In decimal, 0.3 is a multiple of 0.1.
    steps = Decimal(repr(float(value))).scaleb(-exponent).to_integral_value(mode)
    return float((steps + shift).scaleb(exponent))
