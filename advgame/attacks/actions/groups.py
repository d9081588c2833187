"""Groups of actions that do not affect each other, and all that each group can make of a row."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from advgame.attacks.actions.action import Action, Actions, Choice
from advgame.attacks.actions.expression import Expression, as_array
from advgame.errors import InputError

MAX_OPTIONS = 5000  # of one group. Training scores each of them for every attacked row

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Option:
    """Some actions, each `taken` in one way. A row that cannot take them has an infinite price."""

    taken: dict[str, Choice]
    columns: Columns
    prices: np.ndarray


@dataclass(frozen=True)
class Group:
    """Actions that set a common column, read what another sets, or feed one derived column."""

    actions: list[Action]
    derived: dict[str, Expression]

    @property
    def columns(self) -> set[str]:
        """The columns that the group can change."""
        return {*self.derived, *(column for action in self.actions for column in action.sets)}

    @property
    def n_options(self) -> int:
        return math.prod(action.n_ways + 1 for action in self.actions)

    def options(self, rows: Columns) -> Iterator[Option]:
        """Yield every option that any row can take, of which the first is to do nothing."""
        n_rows = len(next(iter(rows.values())))
        return self._continuations(Option({}, rows, np.zeros(n_rows)), self.actions)

    def _continuations(self, option: Option, actions: list[Action]) -> Iterator[Option]:
        yield option
        for place, action in enumerate(actions):
            for choice in action.ways():
                after = self._after(option, action, choice)
                if np.isfinite(after.prices).any():
                    yield from self._continuations(after, actions[place + 1 :])

    def _after(self, option: Option, action: Action, choice: Choice) -> Option:
        shape = option.prices.shape
        values = option.columns | {name: as_array(value) for name, value in choice.items()}
        price = action.price.evaluate(values)
        is_possible = np.isfinite(option.prices) & action.when.evaluate(values) & ~np.isnan(price)
        if (is_possible & (price < 0)).any():
            raise InputError(f"the action {action.name!r} has a negative price")
        columns = dict(option.columns)
        for column, expression in action.sets.items():
            columns[column] = np.broadcast_to(expression.evaluate(values), shape)
        for column, expression in self.derived.items():
            columns[column] = np.broadcast_to(expression.evaluate(columns), shape)
        prices = np.where(is_possible, option.prices + price, np.inf)
        return Option(option.taken | {action.name: choice}, columns, prices)


def groups_of(described: Actions) -> list[Group]:
    """Split the actions into as many groups as they allow, and refuse one that is too large."""
    moving = {column for action in described.actions for column in action.sets}
    linked = DisjointSet(moving)
    derived = {}
    for column, expression in described.derived.items():
        if expression.reads & moving:
            derived[column] = expression
            linked.add(column)
            _link(linked, {column} | expression.reads & moving)
            moving.add(column)
    for action in described.actions:
        _link(linked, action.sets.keys() | action.reads & moving)

    by_root: dict[str, Group] = {}
    for action in described.actions:
        root = linked[next(iter(action.sets))]
        by_root.setdefault(root, Group([], {})).actions.append(action)
    for column, expression in derived.items():
        by_root[linked[column]].derived[column] = expression
    for group in by_root.values():
        _check_size(group)
    return list(by_root.values())


def _link(linked: DisjointSet, columns: set[str]) -> None:
    first, *others = columns
    for other in others:
        linked.merge(first, other)


def _check_size(group: Group) -> None:
    if group.n_options > MAX_OPTIONS:
        names = ", ".join(action.name for action in group.actions)
        raise InputError(
            f"the actions {names} depend on each other, and have more than {MAX_OPTIONS:,} "
            "combinations: list fewer values under choose, or leave out an action"
        )
