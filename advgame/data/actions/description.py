"""A user's description of actions and derived columns, checked against a table's columns."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from advgame.data.actions.action import Action
from advgame.data.actions.expression import Expression, Kind, Parser, Scalar, as_column, kind_of
from advgame.data.actions.groups import Group, groups_of
from advgame.data.tables.columns import ColumnNames
from advgame.errors import InputError

MAX_ACTIONS = 100
MAX_CHOICES = 20  # of one action


@dataclass(frozen=True)
class Actions:
    """Each action is taken at most once, in the order of the `listed` ones.

    Attributes:
        named_levels: The levels that each category is compared with or set to, as they are spelt.
    """

    listed: list[Action]
    groups: list[Group]
    derived: dict[str, Expression]
    named_levels: dict[str, set[str]]

    @classmethod
    def parse(cls, description: Any, columns: Mapping[str, Kind]) -> "Actions":
        parser = Parser(columns)
        with _within("adversary.actions"):
            parts = _mapping(description, ("actions", "derived"))
            described = _mapping(parts.get("actions") or {})
            if not 0 < len(described) <= MAX_ACTIONS:
                raise InputError(f"it needs 1 to {MAX_ACTIONS} actions, and has {len(described)}")
            with _within("derived"):
                derived = _assignments(parts.get("derived") or {}, parser)
                _check_order(derived)
            actions = [_action(name, each, derived, parser) for name, each in described.items()]
            return cls(actions, groups_of(actions), derived, parser.named_levels)

    @property
    def changes(self) -> set[str]:
        """The columns that some action can change."""
        return {column for action in self.listed for column in action.changes}


def _action(name: str, description: Any, derived: dict[str, Expression], parser: Parser) -> Action:
    with _within(f"the action {name!r}"):
        parts = _mapping(description, ("choose", "when", "price", "set"))
        with _within("choose"):
            choices = _choices(parts.get("choose") or {}, parser.columns)
        parser = replace(parser, choices=choices)
        with _within("when"):
            when = parser.parse(str(parts.get("when", True)), Kind.TRUTH)
        with _within("price"):
            price = parser.parse(str(parts.get("price", 1)), Kind.NUMBER)
        if not parts.get("set"):
            raise InputError("it sets no column")
        sets = _assignments(parts["set"], parser)
        for column in sorted(sets.keys() & derived.keys()):
            raise InputError(f"it sets {column!r}, which is derived")
        return Action(name, choices, when, price, sets, _following_from(set(sets), derived))


def _choices(description: Any, columns: Mapping[str, Kind]) -> dict[str, list[Scalar]]:
    choices = _mapping(description)
    if len(choices) > MAX_CHOICES:
        raise InputError(f"it has more than {MAX_CHOICES} lists")
    for name, values in choices.items():
        if name in columns:
            raise InputError(f"{name!r} is a column too: give the choice another name")
        is_list = isinstance(values, list) and all(isinstance(v, int | float | str) for v in values)
        if not is_list or len(set(map(kind_of, values))) != 1:
            raise InputError(f"{name!r} needs a list of numbers, or one of levels")
        as_column(values)  # which refuses numbers that are not finite
    return choices


def _assignments(description: Any, parser: Parser) -> dict[str, Expression]:
    assignments = {}
    names = ColumnNames(parser.columns)
    for name, text in _mapping(description).items():
        column = names.get(name)
        if column is None:
            raise InputError(f"{name!r} is no column among the features")
        if column in assignments:
            raise InputError(f"the column {column!r} is given twice")
        with _within(f"the column {column!r}"):
            assignments[column] = parser.parse_value_of(column, str(text))
    return assignments


def _check_order(derived: dict[str, Expression]) -> None:
    pending = set(derived)
    for column, expression in derived.items():
        for too_early in sorted(expression.reads & pending):
            raise InputError(f"{column!r} uses {too_early!r}, which must be derived before it")
        pending.remove(column)


def _following_from(changed: set[str], derived: dict[str, Expression]) -> dict[str, Expression]:
    following: dict[str, Expression] = {}
    for column, expression in derived.items():
        if expression.reads & (changed | following.keys()):
            following[column] = expression
    return following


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
