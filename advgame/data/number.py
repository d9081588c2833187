"""What a model knows of a column of numbers."""

import math
from dataclasses import dataclass

import numpy as np

from advgame.data.privacy import MANY_ROWS
from advgame.rounding import digit_exponent, round_down, round_up

SPREAD_DIGITS = 2  # stored values have the precision of this many digits of the column's spread
# If the other rows' spread is below this share of the whole, a few rows decide the mean.
MIN_SPREAD_OF_OTHERS = 0.1


@dataclass(frozen=True, kw_only=True)
class NumberColumn:
    """A column of numbers, whose feature is (value − centre) / scale, or 0 in a gap.

    Attributes:
        low, high: The training range, rounded outwards.
        whole: All training values were whole numbers.
        gaps: Some were missing.
    """

    name: str
    centre: float
    scale: float
    low: float
    high: float
    whole: bool
    gaps: bool

    @property
    def is_flag(self) -> bool:
        """Whether the column holds 0 and 1. Its feature is then the value itself."""
        return self.whole and (self.low, self.high) == (0, 1)

    @classmethod
    def fit(cls, name: str, values: np.ndarray, distinct_values: np.ndarray) -> "NumberColumn":
        """Describe the training `values`. `distinct_values` leave out the copies of rows."""
        seen = values[~np.isnan(values)]
        gaps = len(seen) < len(values)
        if np.isin(seen, (0, 1)).all():
            return cls(name=name, centre=0.0, scale=1.0, low=0.0, high=1.0, whole=True, gaps=gaps)
        whole = bool((seen % 1 == 0).all())
        levels, counts = np.unique(distinct_values[~np.isnan(distinct_values)], return_counts=True)
        if len(levels) == 1 and counts[0] >= MANY_ROWS:
            value = float(levels[0])
            return cls(
                name=name, centre=value, scale=1.0, low=value, high=value, whole=whole, gaps=gaps
            )

        centre = float(seen.mean())
        scale = float(seen.std())
        if len(levels) == 1 or not 0 < scale < math.inf:
            scale = float(np.abs(seen).max())
        exponent = digit_exponent(scale, SPREAD_DIGITS)
        range_exponent = max(exponent, 0) if whole else exponent
        low = round_down(levels[0], range_exponent)
        high = round_up(levels[-1], range_exponent)
        # An end that rounding has left on a single row's value goes one step further.
        if _is_one_rows_value(low, levels[0], counts[0]):
            low = round_down(low, range_exponent, extra_steps=1)
        if _is_one_rows_value(high, levels[-1], counts[-1]):
            high = round_up(high, range_exponent, extra_steps=1)

        if _few_rows_decide(np.repeat(levels, counts)):
            centre = low if len(levels) == 1 else round_down(centre, exponent)
            scale = round_up(scale, exponent, extra_steps=1)
        return cls(
            name=name, centre=centre, scale=scale, low=low, high=high, whole=whole, gaps=gaps
        )


def _is_one_rows_value(rounded: float, level: float, count: int) -> bool:
    return rounded == level and level != 0 and count < MANY_ROWS


def _few_rows_decide(values: np.ndarray) -> bool:
    """Whether the exact mean and standard deviation would give away a few outlying values."""
    if len(values) <= MANY_ROWS:
        return True
    nearest_first = np.argsort(np.abs(values - np.median(values)))
    others = values[nearest_first[:-MANY_ROWS]]
    return bool(others.std() <= MIN_SPREAD_OF_OTHERS * values.std())
