"""How an attacker may change one column."""

from dataclasses import dataclass

import numpy as np

UNLIMITED = 1e101  # beyond any value that scoring accepts
ROUNDING_STEPS = 2  # of a float: more than reading two decimals and adding them can lose


@dataclass(frozen=True, kw_only=True)
class Move:
    """In the user's units. A category may take any level, and has only a price.

    Attributes:
        down, up: The largest change each way.
        low, high: A value beyond these scores as they do.
        may_blank: The value may be left out, and a missing value may be filled with any value.
        price: The part of a budget that changing the column uses.
    """

    down: float = UNLIMITED
    up: float = UNLIMITED
    low: float = -UNLIMITED
    high: float = UNLIMITED
    may_blank: bool = True
    price: float = 1.0

    @property
    def direction(self) -> int:
        """1 if the value can only rise, −1 if it can only fall, and otherwise 0."""
        return int(self.up > 0) - int(self.down > 0)

    def ends(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and the highest number that each value reaches, rounded outwards.

        In floats, 174.3 − 50 is a little more than 124.3, which an attacker may well send.
        """
        return values - _outwards(self.down, values), values + _outwards(self.up, values)


def _outwards(reach: float, values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values) + reach
    is_exact = (reach == 0) | ((values % 1 == 0) & (reach % 1 == 0) & (np.spacing(sizes) <= 1))
    return np.where(is_exact, reach, reach + ROUNDING_STEPS * np.spacing(sizes))
