"""How one column of a table may change. docs/reference/attackers.md explains the keys."""

import math
from dataclasses import asdict, dataclass, field, fields
from numbers import Real
from typing import Any

import numpy as np

from advgame.data.encoder import MAX_DENSE_LEVELS, Encoder
from advgame.data.move import UNLIMITED, Move
from advgame.data.number import NumberColumn
from advgame.errors import InputError, choose

DIRECTIONS = {"both": "either way", "down": "down", "up": "up", "none": "nowhere"}
SPREAD = "spread"  # the reach of one standard deviation, or of a robust one under a heavy tail


@dataclass
class FeatureRules:
    """How each feature may change, in the features' units. `RuleAdversary` explains the fields."""

    down: np.ndarray
    up: np.ndarray
    low: np.ndarray
    high: np.ndarray
    price: np.ndarray
    categories: list[range] = field(default_factory=list)


@dataclass(frozen=True)
class NumberLimits:
    """A number's largest change and its valid range, in the user's units."""

    reach: float
    low: float
    high: float


@dataclass(frozen=True)
class ColumnRule:
    """`reach` is a number, "spread" or None. Each end of `range` is a number or None."""

    direction: str = "both"
    reach: float | str | None = None
    range: list[float | None] | None = None
    price: float = 1.0
    blank: bool = True

    @classmethod
    def parse(cls, pattern: str, given: Any) -> "ColumnRule":
        """Check what a user has written for the columns that `pattern` names."""
        keys = {"direction": given} if isinstance(given, str) else given or {}
        if not isinstance(keys, dict):
            raise InputError(f"the rule for {pattern!r} must look like {{direction: down}}")
        known = {each.name: each for each in fields(cls)}
        for key in keys:
            choose(known, key, f"a key of the rule for {pattern!r}")
        rule = cls(**keys)
        choose(DIRECTIONS, rule.direction, f"{pattern}'s direction")
        check_positive(rule.price, f"the price of {pattern!r}")
        if rule.reach not in (None, SPREAD):
            check_positive(rule.reach, f"the reach of {pattern!r}")
        if rule.range is not None and not _is_range(rule.range):
            raise InputError(f"the range of {pattern!r} must look like [0, 100] or [0, null]")
        if not isinstance(rule.blank, bool):
            raise InputError(f"blank must be true or false, in the rule for {pattern!r}")
        return rule

    def export(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def moves(self) -> bool:
        return self.direction != "none" and self.price < math.inf

    def limits(self, number: NumberColumn) -> NumberLimits:
        """Fill in what the rule leaves open from what training has seen of the column."""
        if self.reach == SPREAD:
            reach = max(1, round(number.scale)) if number.whole else number.scale
        else:
            reach = math.inf if self.reach is None else float(self.reach)

        if self.range is not None:
            # Without a reach, an open end is no further than what scoring makes of a value there.
            is_unlimited = reach == math.inf
            open_low = number.low if is_unlimited else -math.inf
            open_high = number.high if is_unlimited else math.inf
            low, high = self._ends(open_low, open_high)
        elif self.reach in (None, SPREAD):
            low = number.low
            high = number.high
        else:
            low = 0 if number.low >= 0 else -math.inf  # amounts and counts stay what they are
            high = math.inf
        if number.is_flag:
            low = max(low, 0)
            high = min(high, 1)
        if low > high:
            raise InputError(f"the range of {number.name!r} is empty")
        return NumberLimits(reach, low, high)

    def move(self, name: str, number: NumberColumn | None, is_clipped: bool) -> Move:
        """Return the rule for a number, or without one for a category.

        `is_clipped` says that scoring takes a value beyond the range for the range's end.
        """
        if number is None:
            self.check_fits_category(name)
            return Move(price=self.price)
        reach = min(self.limits(number).reach, UNLIMITED)
        open_ends = (number.low, number.high) if is_clipped else (-UNLIMITED, UNLIMITED)
        low, high = self._ends(*open_ends)
        return Move(
            down=reach if self.direction in ("down", "both") else 0,
            up=reach if self.direction in ("up", "both") else 0,
            low=max(low, -UNLIMITED),
            high=min(high, UNLIMITED),
            may_blank=self.blank,
            price=self.price,
        )

    def check_fits_category(self, name: str) -> None:
        if self.direction in ("up", "down") or self.range or self.reach not in (None, SPREAD):
            raise InputError(
                f"{name!r} is a category, which has no direction, reach or range: give it the "
                "rule both, or an action. If it holds numbers, list it in data.numeric, or "
                "convert it in your frame"
            )

    def _ends(self, open_low: float, open_high: float) -> tuple[float, float]:
        """Return the range, with these values for the ends that it leaves open."""
        low, high = self.range or (None, None)
        if low is None:
            low = open_low if high is None else min(open_low, high)
        return low, max(open_high, low) if high is None else high

    def describe(self, number: NumberColumn | None) -> str:
        """Say how a number may move, or without one how a category may."""
        terms = "to any level"
        if number is not None:
            limits = self.limits(number)
            terms = DIRECTIONS[self.direction]
            low, high = self._ends(-math.inf, math.inf)
            if (low, high) != (-math.inf, math.inf):
                terms += f" within [{low:g}, {high:g}]"
            if limits.reach < math.inf:
                terms += f", by up to {limits.reach:g}"
            if self.blank:
                terms += ", or to a missing value"
        return terms if self.price == 1 else f"{terms}, at the price {self.price:g}"


DEFAULT_RULE = ColumnRule(reach=SPREAD)


def column_moves(
    encoder: Encoder, rules: dict[str, ColumnRule], is_clipped: bool
) -> dict[str, Move]:
    """Return the moves of the columns that `rules` let move."""
    numbers = {number.name: number for number in encoder.numbers}
    return {
        name: rule.move(name, numbers.get(name), is_clipped)
        for name, rule in rules.items()
        if rule.moves
    }


def feature_rules(encoder: Encoder, rules: dict[str, ColumnRule]) -> FeatureRules:
    """Turn rules for the named columns into the features' units. All else stays frozen.

    A compressed feature changes less than its reach says, so training errs on the safe side.
    """
    n_features = encoder.n_features
    result = FeatureRules(
        down=np.zeros(n_features),
        up=np.zeros(n_features),
        low=np.zeros(n_features),
        high=np.ones(n_features),
        price=np.ones(n_features),
    )
    numbers = {number.name: number for number in encoder.numbers}
    for name, rule in rules.items():
        features = encoder.column_features[name]
        result.price[features] = rule.price
        if name in numbers:
            number = numbers[name]
            limits = rule.limits(number)
            if rule.direction in ("down", "both"):
                result.down[features] = limits.reach / number.scale
            if rule.direction in ("up", "both"):
                result.up[features] = limits.reach / number.scale
            result.low[features] = number.feature(limits.low)
            result.high[features] = number.feature(limits.high)
        else:
            rule.check_fits_category(name)
            if rule.moves and len(features) > MAX_DENSE_LEVELS:
                # Keeping their sum takes rows × levels. Like words, they need only one sort.
                result.down[features] = result.up[features] = 1
            elif rule.moves:
                result.categories.append(features)
    return result


def check_positive(value: Any, what: str) -> None:
    """Refuse anything but a number above 0."""
    if not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"{what} must be a number above 0, not {value!r}")


def _is_range(ends: Any) -> bool:
    is_pair = isinstance(ends, list) and len(ends) == 2
    return is_pair and all(isinstance(end, Real | None) for end in ends)
