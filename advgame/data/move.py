"""How an attacker may change one column."""

from dataclasses import dataclass

UNLIMITED = 1e101  # beyond any value that scoring accepts


@dataclass(frozen=True, kw_only=True)
class Move:
    """In the user's units. A category may take any level, and has only a price.

    Attributes:
        down, up: The largest change each way.
        low, high: A value beyond these scores as they do.
        may_blank: The value may be left out, and a gap may be filled with any value.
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
