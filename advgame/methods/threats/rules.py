"""`adversary=insert`, `edit` and `columns`: an attacker who edits words and changes columns."""

import fnmatch
import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import yaml
from omegaconf import OmegaConf

from advgame.attacks.attack import Attack, Combined
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.words import word_attacks
from advgame.data.classes import plain
from advgame.data.encoder import Encoder
from advgame.data.move import Move
from advgame.data.options import listed, shortened
from advgame.data.text.folding import fold
from advgame.errors import InputError, choose
from advgame.game.players.adversary import Adversary
from advgame.game.players.rules import EditAdversary, InsertAdversary, RuleAdversary
from advgame.methods.threats.column_rule import (
    DEFAULT_RULE,
    ColumnRule,
    check_positive,
    column_moves,
    feature_rules,
)
from advgame.methods.threats.threat import ThreatModel

WORD_ADVERSARIES = {"insert": InsertAdversary, "edit": EditAdversary}
EVERY_COLUMN = {"*": DEFAULT_RULE}
MAX_LISTED = 30  # columns in a message


@dataclass(frozen=True, kw_only=True)
class RulesThreat(ThreatModel):
    """docs/reference/attackers.md explains the fields. What they do not name stays frozen.

    `words` is "insert", "edit" or None. The keys of `prices` and `columns`, and the items of
    `protected`, are names or patterns, of which the last that matches counts. `protected` and
    `prices` apply to words and to columns alike.
    """

    kind = "rules"
    player: ClassVar[type[Adversary]] = RuleAdversary
    has_exact_response = True

    words: str | None = None
    protected: list[str] = field(default_factory=list)
    prices: dict[str, float] = field(default_factory=dict)
    columns: dict[str, ColumnRule] = field(default_factory=dict)
    explicit: bool | None = None

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if config.get("words") is not None:
            choose(WORD_ADVERSARIES, config["words"], "adversary.words")
        prices = _mapping(config, "prices")
        for pattern, price in prices.items():
            check_positive(price, f"the price of {pattern!r}")
        parsed = {
            "protected": listed(config.get("protected")),
            "prices": prices,
            "columns": _parse_rules(_mapping(config, "columns")),
        }
        return super().from_config(config | parsed)

    def export(self) -> dict[str, Any]:
        columns = {pattern: rule.export() for pattern, rule in self.columns.items()}
        return super().export() | {"columns": columns}

    @classmethod
    def restore(cls, exported: dict[str, Any]) -> Self:
        return super().restore(exported | {"columns": _parse_rules(exported["columns"])})

    def fitted_to(self, encoder: Encoder) -> Self:
        if not encoder.vocabulary:  # a word may be missing from the training rows, but no column
            for pattern in (*self.protected, *self.prices):
                _columns_named(pattern, encoder, "adversary.protected and adversary.prices")
        if self.words is not None and not encoder.has_word_presence:
            return self._on_flags(encoder)
        if self.words is None and not self.columns:
            return replace(self, columns=EVERY_COLUMN)
        return self

    def _on_flags(self, encoder: Encoder) -> Self:
        """Return the attacker who sets, and perhaps clears, a table's flags in place of words."""
        flags = [number.name for number in encoder.numbers if number.is_flag]
        if not flags:
            raise InputError(
                f"the {self.words} adversary needs words or flags, and the data has none"
            )
        flag_rule = ColumnRule(direction="both" if self.removes_words else "up")
        return replace(self, words=None, columns=dict.fromkeys(flags, flag_rule) | self.columns)

    def warnings(self, encoder: Encoder) -> list[str]:
        names = {*encoder.word_features, *map(plain, encoder.column_features)}
        return [
            f"Warning: {pattern!r} in adversary.protected or adversary.prices matches no word "
            "and no column"
            for pattern in self._all_prices()
            if not _matches(pattern, names)
        ]

    @property
    def adds_words(self) -> bool:
        return self.words is not None

    @property
    def removes_words(self) -> bool:
        return self.words == "edit"

    def adversary(self, encoder: Encoder) -> Adversary:
        common: dict[str, Any] = {
            "reg": self.reg,
            "loss": self.new_loss(),
            "share": self.share,
            "explicit": self.explicit,
        }
        if self.words is not None and not (self.columns or encoder.column_features):
            return WORD_ADVERSARIES[self.words](price=self.word_prices(encoder), **common)
        rules = feature_rules(encoder, self._column_rules(encoder, self.columns))
        words = slice(len(encoder.vocabulary))
        rules.up[words] = float(self.adds_words)
        rules.down[words] = float(self.removes_words)
        rules.price[words] = self.word_prices(encoder)
        return RuleAdversary(**vars(rules), **common)

    def declared_attack(self, encoder: Encoder) -> Attack:
        if self.words is None or not encoder.vocabulary:  # a small fold may have no words
            return self.column_attack(encoder)
        on_words = word_attacks(self.editable_words(encoder))[
            "both" if self.removes_words else "add"
        ]
        if not self.columns:
            return on_words
        edits = "words added and removed" if self.removes_words else on_words.title
        return Combined(
            name=f"{on_words.name}_and_columns",
            title=f"{edits}, and as many columns changed",
            parts=(on_words, self.column_attack(encoder)),
        )

    def editable_words(self, encoder: Encoder) -> np.ndarray:
        editable = super().editable_words(encoder)
        editable[: len(encoder.vocabulary)] = np.isfinite(self.word_prices(encoder))
        return editable

    def column_attack(self, encoder: Encoder) -> Attack:
        moves = self.moves(encoder, self.columns or EVERY_COLUMN, is_clipped=bool(encoder.moves))
        return ChangeColumns(encoder, _at_one_price(moves))

    def with_column_rules(self, encoder: Encoder) -> Encoder:
        moves = self.moves(encoder, self.columns, is_clipped=True)
        return replace(encoder, moves=_at_one_price(moves))

    def moves(
        self, encoder: Encoder, patterns: dict[str, ColumnRule], is_clipped: bool
    ) -> dict[str, Move]:
        return column_moves(encoder, self._column_rules(encoder, patterns), is_clipped)

    def abilities(self, encoder: Encoder) -> list[str]:
        lines = []
        if self.words is not None:
            lines.append("may add or delete any word" if self.removes_words else "may add any word")
        lines += self._column_abilities(encoder)
        for pattern, price in self._all_prices().items():
            terms = "may not change" if price == math.inf else f"pays {price:g} times as much for"
            matches = _matching_columns(pattern, encoder)
            n_words = len(_matches(pattern, encoder.word_features))
            if n_words or not matches:
                matches.insert(0, f"{n_words} of the words")
            lines.append(f"{terms} {pattern} ({shortened(matches)})")
        return lines

    def _column_abilities(self, encoder: Encoder) -> list[str]:
        if self.columns == EVERY_COLUMN:
            return [
                "may change every column: a number by one spread or to a missing value, and a "
                "flag or a category to any value"
            ]
        numbers = {number.name: number for number in encoder.numbers}
        names_by_terms: dict[str, list[str]] = {}
        for name, rule in self._column_rules(encoder, self.columns).items():
            if rule.moves:
                names_by_terms.setdefault(rule.describe(numbers.get(name)), []).append(name)
        lines = [
            f"may move {shortened(names, MAX_LISTED)} {terms}"
            for terms, names in list(names_by_terms.items())[:MAX_LISTED]
        ]
        n_others = sum(map(len, list(names_by_terms.values())[MAX_LISTED:]))
        return [*lines, f"may move {n_others:,} more columns"] if n_others else lines

    def _all_prices(self) -> dict[str, float]:
        """Return `prices`, followed by an infinite one for each protected pattern."""
        priced = {name: price for name, price in self.prices.items() if name not in self.protected}
        return priced | dict.fromkeys(self.protected, math.inf)

    def protected_columns(self, encoder: Encoder) -> set[str]:
        return {name for each in self.protected for name in _matching_columns(each, encoder)}

    def word_prices(self, encoder: Encoder) -> np.ndarray:
        prices = np.ones(len(encoder.vocabulary))
        for pattern, price in self._all_prices().items():
            words = _matches(pattern, encoder.word_features)
            prices[[encoder.word_features[word] for word in words]] = price
        return prices

    def _column_rules(
        self, encoder: Encoder, patterns: dict[str, ColumnRule]
    ) -> dict[str, ColumnRule]:
        """Return the rule of each column that `patterns` name, at its full price."""
        rules: dict[str, ColumnRule] = {}
        for pattern, rule in patterns.items():
            rules |= dict.fromkeys(_columns_named(pattern, encoder, "adversary.columns"), rule)
        factors: dict[str, float] = {}
        for pattern, price in self._all_prices().items():
            factors |= dict.fromkeys(_matching_columns(pattern, encoder), price)
        return {
            name: replace(rule, price=rule.price * factors.get(name, 1))
            for name, rule in rules.items()
        }


def _at_one_price(moves: dict[str, Move]) -> dict[str, Move]:
    """A priced attacker pays for its changes, and they use no more of a budget for that."""
    return {name: replace(move, price=1.0) for name, move in moves.items()}


def _matches(pattern: str, plain_names: Collection[str]) -> list[str]:
    """Return the names that `pattern` stands for. A name that exists is no pattern."""
    pattern = plain(pattern)
    if pattern in plain_names:
        return [pattern]
    return fnmatch.filter(plain_names, pattern) or fnmatch.filter(plain_names, fold(pattern).text)


def _matching_columns(pattern: str, encoder: Encoder) -> list[str]:
    """Letter case counts only in a name that is a column's exactly."""
    if pattern in encoder.column_features:
        return [pattern]
    plain_names = {name: plain(name) for name in encoder.column_features}
    matches = set(_matches(pattern, set(plain_names.values())))
    return [name for name, plain_name in plain_names.items() if plain_name in matches]


def _columns_named(pattern: str, encoder: Encoder, key: str) -> list[str]:
    matches = _matching_columns(pattern, encoder)
    if not matches:
        known = shortened(list(encoder.column_features), MAX_LISTED) or "none"
        raise InputError(
            f"{key}: no column is called {pattern!r} among the features, which are {known}. "
            "A column of costs is one only if data.numeric lists it"
        )
    return matches


def _parse_rules(given: dict[str, Any]) -> dict[str, ColumnRule]:
    return {pattern: ColumnRule.parse(pattern, rule) for pattern, rule in given.items()}


def _mapping(config: dict[str, Any], key: str) -> dict[str, Any]:
    """Return a mapping from a config file, or from YAML typed on the command line."""
    mapping = config.get(key) or {}
    if isinstance(mapping, str):
        try:  # Hydra's habit is no space after a colon
            mapping = OmegaConf.to_container(OmegaConf.create(mapping.replace(":", ": ")))
        except yaml.YAMLError:
            mapping = None
    if not isinstance(mapping, dict):
        raise InputError(
            f"adversary.{key} must look like {{name: value, 'pattern*': value}}, "
            f"not {config[key]!r}"
        )
    return {str(name): value for name, value in mapping.items()}
