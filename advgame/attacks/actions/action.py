"""A user's description of actions and derived columns, checked against a table's columns."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

from advgame.attacks.actions.expression import Expression, Kind, kind_of
from advgame.errors import InputError

Choice = dict[str, bool | float | str]


@dataclass(frozen=True)
class Action:
    """Each combination of `choices` is one way to take it. `sets` read the row as it was before."""

    name: str
    choices: dict[str, list[bool | float | str]]
    when: Expression
    price: Expression
    sets: dict[str, Expression]

    @property
    def reads(self) -> set[str]:
        """The columns that its expressions use."""
        expressions = (self.when, self.price, *self.sets.values())
        return {name for each in expressions for name in each.reads} - self.choices.keys()

    @property
    def n_ways(self) -> int:
        return math.prod(map(len, self.choices.values()))

    def ways(self) -> Iterator[Choice]:
        for values in product(*self.choices.values()):
            yield dict(zip(self.choices, values, strict=True))


@dataclass(frozen=True)
class Actions:
    """Each action is taken at most once, in this order. The `derived` columns follow each."""

    actions: list[Action]
    derived: dict[str, Expression]

    @classmethod
    def parse(cls, description: Any, columns: Mapping[str, Kind]) -> "Actions":
        with _within("adversary.actions"):
            parts = _mapping(description, ("actions", "derived"))
            if not parts.get("actions"):
                raise InputError("it has no actions")
            described = _mapping(parts["actions"])
            actions = [_action(name, each, columns) for name, each in described.items()]
            with _within("derived"):
                derived = _assignments(parts.get("derived") or {}, columns, columns)
                _check_derived(derived, actions)
        return cls(actions, derived)


def _action(name: str, description: Any, columns: Mapping[str, Kind]) -> Action:
    with _within(f"the action {name!r}"):
        parts = _mapping(description, ("choose", "when", "price", "set"))
        with _within("choose"):
            choices = _choices(parts.get("choose") or {}, columns)
        kinds = {**columns, **{key: kind_of(values[0]) for key, values in choices.items()}}
        with _within("when"):
            when = Expression.parse(str(parts.get("when", True)), kinds, Kind.TRUTH)
        with _within("price"):
            price = Expression.parse(str(parts.get("price", 1)), kinds, Kind.NUMBER)
        if not parts.get("set"):
            raise InputError("it sets no column")
        return Action(name, choices, when, price, _assignments(parts["set"], columns, kinds))


def _choices(description: Any, columns: Mapping[str, Kind]) -> dict[str, list]:
    choices = _mapping(description)
    for name, values in choices.items():
        if name in columns:
            raise InputError(f"{name!r} is a column too: give the choice another name")
        is_list = isinstance(values, list) and all(isinstance(v, int | float | str) for v in values)
        if not is_list or len(set(map(kind_of, values))) != 1:
            raise InputError(f"{name!r} needs a list of numbers, or one of levels")
    return choices


def _assignments(
    description: Any, columns: Mapping[str, Kind], kinds: Mapping[str, Kind]
) -> dict[str, Expression]:
    assignments = {}
    for column, text in _mapping(description).items():
        if column not in columns:
            raise InputError(f"{column!r} is no column")
        with _within(f"the column {column!r}"):
            assignments[column] = Expression.parse(str(text), kinds, columns[column])
    return assignments


def _check_derived(derived: dict[str, Expression], actions: list[Action]) -> None:
    pending = set(derived)
    for column, expression in derived.items():
        if too_early := sorted(expression.reads & pending):
            raise InputError(f"{column!r} uses {too_early[0]!r}, which must be derived before it")
        pending.remove(column)
        for action in actions:
            if column in action.sets:
                raise InputError(f"{column!r} is also set by the action {action.name!r}")


def _mapping(description: Any, keys: tuple[str, ...] | None = None) -> dict[str, Any]:
    if not isinstance(description, Mapping):
        raise InputError("it needs names, each with a colon and a value")
    for key in description:
        if keys is not None and key not in keys:
            raise InputError(f"{key!r} is none of {', '.join(keys)}")
    return {str(key): value for key, value in description.items()}


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
