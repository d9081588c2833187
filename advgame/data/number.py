"""What a model knows of a column of numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from advgame.data.privacy import MANY_ROWS
from advgame.data.rounding import digit_exponent, round_down, round_up

SPREAD_DIGITS = 2  # stored values have the precision of this many digits of the column's spread
# If the other rows' spread is below this share of the whole, a few rows decide the mean.
MIN_SPREAD_OF_OTHERS = 0.1
NORMAL_SPREAD_PER_DEVIATION = 1.4826  # a normal variable's, to its median absolute deviation
HEAVY_TAIL = 3.0  # a standard deviation of so many robust spreads is that of a few rows


@dataclass(frozen=True, kw_only=True)
class NumberColumn:
    """A column of numbers, whose feature is (value − centre) / scale, or 0 if missing.

    Attributes:
        low, high: The training range, rounded outwards.
        whole: All training values were whole numbers.
        has_missing: Some were missing.
        compressed: The column has outliers or a heavy tail. `centre` and `scale` then describe
            its bulk, and the feature is asinh of the above, which grows as a logarithm does.
        missing_feature: The feature of a missing value. See `Encoder.with_suspicious_missing`.
    """

    name: str
    centre: float
    scale: float
    low: float
    high: float
    whole: bool
    has_missing: bool
    compressed: bool = False
    missing_feature: float = 0.0

    @property
    def is_flag(self) -> bool:
        """Whether the column holds 0 and 1. Its feature is then the value itself."""
        return self.whole and (self.low, self.high) == (0, 1)

    def feature(self, values: Any) -> np.ndarray:
        """Return the feature for values in the user's units."""
        standardised = (np.asarray(values) - self.centre) / self.scale
        return np.arcsinh(standardised) if self.compressed else standardised

    @classmethod
    def fit(
        cls, name: str, values: np.ndarray, distinct_values: np.ndarray, may_compress: bool = True
    ) -> "NumberColumn":
        """Describe the training `values`. `distinct_values` leave out the copies of rows."""
        seen = values[~np.isnan(values)]
        has_missing = len(seen) < len(values)
        if np.isin(seen, (0, 1)).all():
            return cls(
                name=name,
                centre=0.0,
                scale=1.0,
                low=0.0,
                high=1.0,
                whole=True,
                has_missing=has_missing,
            )
        whole = bool((seen % 1 == 0).all())
        levels, counts = np.unique(distinct_values[~np.isnan(distinct_values)], return_counts=True)
        if len(levels) == 1 and counts[0] >= MANY_ROWS:
            value = float(levels[0])
            return cls(
                name=name,
                centre=value,
                scale=1.0,
                low=value,
                high=value,
                whole=whole,
                has_missing=has_missing,
            )

        centre = float(seen.mean())
        scale = float(seen.std())
        if len(levels) == 1 or not 0 < scale < math.inf:
            scale = float(np.abs(seen).max())
        median, robust_spread = _median_and_spread(seen)
        compressed = may_compress and len(levels) > 2 and scale > HEAVY_TAIL * robust_spread
        if compressed:
            centre = median
            scale = robust_spread
        exponent = digit_exponent(scale, SPREAD_DIGITS)

        def outwards(place: int, round_: Callable[..., float]) -> float:
            """Round the lowest or the highest value. A far one keeps no more digits than a near."""
            end = levels[place]
            distance = max(scale, abs(end - centre)) if compressed else scale
            end_exponent = digit_exponent(distance, SPREAD_DIGITS)
            if whole:
                end_exponent = max(end_exponent, 0)
            rounded = round_(end, end_exponent)
            is_one_rows_value = rounded == end and end != 0 and counts[place] < MANY_ROWS
            return round_(end, end_exponent, extra_steps=1) if is_one_rows_value else rounded

        low = outwards(0, round_down)
        high = outwards(-1, round_up)
        if compressed or _few_rows_decide(np.repeat(levels, counts)):
            centre = low if len(levels) == 1 else round_down(centre, exponent)
            scale = round_up(scale, exponent, extra_steps=1)
        return cls(
            name=name,
            centre=centre,
            scale=scale,
            low=low,
            high=high,
            whole=whole,
            has_missing=has_missing,
            compressed=compressed,
        )


def _median_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The spread leaves out the rows at the median, since many columns are mostly 0."""
    median = float(np.median(values))
    deviations = np.abs(values[values != median] - median)
    if not len(deviations):
        return median, math.inf
    return median, NORMAL_SPREAD_PER_DEVIATION * float(np.median(deviations))


def _few_rows_decide(values: np.ndarray) -> bool:
    """Whether the exact mean and standard deviation would give away a few outlying values."""
    if len(values) <= MANY_ROWS:
        return True
    nearest_first = np.argsort(np.abs(values - np.median(values)))
    others = values[nearest_first[:-MANY_ROWS]]
    return bool(others.std() <= MIN_SPREAD_OF_OTHERS * values.std())
