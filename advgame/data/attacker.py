"""An attacker in the user's terms, and the same as rules for the features."""

import math
from dataclasses import dataclass, field
from fnmatch import filter as matching
from numbers import Real
from typing import Any

import numpy as np

from advgame.data.classes import plain
from advgame.data.encoder import Encoder, Number
from advgame.errors import InputError, choose

DIRECTIONS = {"both": (1, 1), "down": (1, 0), "up": (0, 1), "none": (0, 0)}
RULE_KEYS = dict.fromkeys(("direction", "reach", "range", "price"))
DEFAULT_COLUMNS = {"*": {"reach": "spread"}}


@dataclass
class Rules:
    """The arguments of `RuleAdversary`, in the units of the features."""

    down: np.ndarray
    up: np.ndarray
    low: np.ndarray
    high: np.ndarray
    price: np.ndarray
    categories: list[range]


@dataclass(frozen=True)
class Attacker:
    """What an attacker may change. docs/attackers.md explains the fields.

    `words` is "insert", "edit" or None. The keys of `prices` and `columns`, and the items of
    `protected`, are names or patterns, of which the last that matches counts.
    """

    words: str | None = None
    protected: list[str] = field(default_factory=list)
    prices: dict[str, float] = field(default_factory=dict)
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)

    def rules(self, encoder: Encoder) -> Rules:
        """Return the rules for the features of `encoder`. What is not named stays frozen."""
        m, words = len(encoder.feature_names), slice(len(encoder.vocabulary))
        rules = Rules(np.zeros(m), np.zeros(m), np.zeros(m), np.ones(m), np.ones(m), [])
        rules.down[words], rules.up[words] = self.words == "edit", self.words is not None
        prices = {**self.prices, **dict.fromkeys(self.protected, math.inf)}
        for pattern, price in prices.items():
            named = [encoder.index[word] for word in _named(pattern, encoder.vocabulary)]
            rules.price[named] = _positive(price, f"the price of {pattern!r}")
        numbers = {number.name: number for number in encoder.numbers}
        for name, rule in self._column_rules(encoder).items():
            place = encoder.places[name]
            down, up = choose(DIRECTIONS, rule.get("direction", "both"), f"{name}'s direction")
            rules.price[place] = price = _positive(rule.get("price", 1), f"the price of {name!r}")
            if name in numbers:
                reach, low, high = _limits(numbers[name], rule)
                centre, scale = numbers[name].centre, numbers[name].scale
                rules.down[place], rules.up[place] = (
                    reach / scale if way else 0 for way in (down, up)
                )
                rules.low[place], rules.high[place] = (
                    (low - centre) / scale,
                    (high - centre) / scale,
                )
            elif down != up or "range" in rule or rule.get("reach", "spread") != "spread":
                raise InputError(f"{name!r} is a category, which has no direction, reach or range")
            elif up and price < math.inf:
                rules.categories.append(place)
        return rules

    def describe(self, encoder: Encoder) -> list[str]:
        """Say in plain words what the attacker may do."""
        deed = "add or delete" if self.words == "edit" else "add"
        lines = [f"may {deed} any word"] if self.words else []
        for pattern, price in {**self.prices, **dict.fromkeys(self.protected)}.items():
            terms = "may not change" if price is None else f"pays {price:g} times as much for"
            lines.append(
                f"{terms} {pattern} ({len(_named(pattern, encoder.vocabulary))} of the words)"
            )
        if self.columns == DEFAULT_COLUMNS:
            return [
                *lines,
                "may change every column: a number by one standard deviation within its "
                "training range, and a flag or a category to any value",
            ]
        numbers = {number.name: number for number in encoder.numbers}
        alike: dict[str, list[str]] = {}
        for name, rule in self._column_rules(encoder).items():
            way, terms = rule.get("direction", "both"), "to any level"
            if name in numbers:
                reach, low, high = _limits(numbers[name], rule)
                terms = f"{way.replace('both', 'either way')} within [{low:g}, {high:g}]"
                terms += f", by up to {reach:g}" if reach < math.inf else ""
            if way != "none":
                alike.setdefault(f"{terms}, at the price {rule.get('price', 1):g}", []).append(name)
        return lines + [f"may move {', '.join(names)} {terms}" for terms, names in alike.items()]

    def _column_rules(self, encoder: Encoder) -> dict[str, dict[str, Any]]:
        names = {plain(name): name for name in encoder.places}
        found: dict[str, dict[str, Any]] = {}
        for pattern, given in self.columns.items():
            rule = {"direction": given} if isinstance(given, str) else given or {}
            if not isinstance(rule, dict):
                raise InputError(f"the rule for {pattern!r} must look like {{direction: down}}")
            for key in rule:
                choose(RULE_KEYS, key, f"a key of the rule for {pattern!r}")
            if not (matches := _named(pattern, list(names))):
                known = ", ".join(list(names.values())[:30]) or "none"
                raise InputError(
                    f"adversary.columns: no column is called {pattern!r}; there are {known}"
                )
            found |= {names[match]: rule for match in matches}
        return found


def _named(pattern: str, names: list[str]) -> list[str]:
    return [plain(pattern)] if plain(pattern) in names else matching(names, plain(pattern))


def _limits(number: Number, rule: dict[str, Any]) -> tuple[float, float, float]:
    """Return the reach and the valid range, in the user's units."""
    reach = rule.get("reach", math.inf)
    if reach == "spread":
        reach = max(1, round(number.scale)) if number.whole else number.scale
    ends = rule.get(
        "range",
        [number.low, number.high]
        if "reach" not in rule or rule["reach"] == "spread"
        else [None, None],
    )
    if not (
        isinstance(ends, list) and len(ends) == 2 and all(isinstance(e, Real | None) for e in ends)
    ):
        raise InputError(f"the range of {number.name!r} must look like [0, 100] or [0, null]")
    low, high = -math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1]
    if "range" not in rule and number.low >= 0:  # amounts and counts stay what they are
        low = max(low, 0)
    if number.is_flag:
        low, high = max(low, 0), min(high, 1)
    if low > high:
        raise InputError(f"the range of {number.name!r} is empty")
    return _positive(reach, f"the reach of {number.name!r}"), low, high


def _positive(value: Any, what: str) -> float:
    if not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"{what} must be a number above 0, not {value!r}")
    return float(value)
