"""How one column of a table may change. docs/attackers.md explains the keys."""

import math
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from advgame.attacks.columns import FeatureRules
from advgame.data.encoder import Encoder
from advgame.data.number import NumberColumn
from advgame.errors import InputError, choose

DIRECTIONS = {"both": "either way", "down": "down", "up": "up", "none": "nowhere"}
SPREAD = "spread"  # the reach of one standard deviation, or of a robust one under a heavy tail


@dataclass(frozen=True)
class Limits:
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

    @classmethod
    def parse(cls, pattern: str, given: Any) -> "ColumnRule":
        """Check what a user has written for the columns that `pattern` names."""
        keys = {"direction": given} if isinstance(given, str) else given or {}
        if not isinstance(keys, dict):
            raise InputError(f"the rule for {pattern!r} must look like {{direction: down}}")
        known = {field.name: field for field in fields(cls)}
        for key in keys:
            choose(known, key, f"a key of the rule for {pattern!r}")
        rule = cls(**keys)
        choose(DIRECTIONS, rule.direction, f"{pattern}'s direction")
        check_positive(rule.price, f"the price of {pattern!r}")
        if rule.reach not in (None, SPREAD):
            check_positive(rule.reach, f"the reach of {pattern!r}")
        if rule.range is not None and not _is_range(rule.range):
            raise InputError(f"the range of {pattern!r} must look like [0, 100] or [0, null]")
        return rule

    def export(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def moves(self) -> bool:
        return self.direction != "none" and self.price < math.inf

    def limits(self, number: NumberColumn) -> Limits:
        """Fill in what the rule leaves open from what training has seen of the column."""
        if self.reach == SPREAD:
            reach = max(1, round(number.scale)) if number.whole else number.scale
        else:
            reach = math.inf if self.reach is None else float(self.reach)

        if self.range is not None:
            low = -math.inf if self.range[0] is None else self.range[0]
            high = math.inf if self.range[1] is None else self.range[1]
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
        return Limits(reach, low, high)

    def describe(self, number: NumberColumn | None) -> str:
        """Say how a number may move, or without one how a category may."""
        terms = "to any level"
        if number is not None:
            limits = self.limits(number)
            terms = f"{DIRECTIONS[self.direction]} within [{limits.low:g}, {limits.high:g}]"
            if limits.reach < math.inf:
                terms += f", by up to {limits.reach:g}"
        return f"{terms}, at the price {self.price:g}"


DEFAULT_RULE = ColumnRule(reach=SPREAD)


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
        elif rule.direction in ("up", "down") or rule.range or rule.reach not in (None, SPREAD):
            raise InputError(f"{name!r} is a category, which has no direction, reach or range")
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
