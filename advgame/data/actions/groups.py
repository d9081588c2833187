"""Groups of actions that do not affect each other, and all that each group can make of a row."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advgame.data.actions.action import Action, Columns
from advgame.errors import InputError

MAX_OPTIONS = 5000  # of one group. Training scores each of them for every attacked row
OPTIONS_AT_ONCE = 30_000
NOT_TAKEN = -1


@dataclass(frozen=True)
class Options:
    """What some rows can become, with one entry for each option of each row.

    Attributes:
        ways: options × the group's actions: the way in which each is taken, or `NOT_TAKEN`.
        columns: The values of those that the group can change.
    """

    rows: np.ndarray
    prices: np.ndarray
    ways: np.ndarray
    columns: Columns

    def __getitem__(self, index: np.ndarray) -> "Options":
        columns = {name: values[index] for name, values in self.columns.items()}
        return Options(self.rows[index], self.prices[index], self.ways[index], columns)

    @classmethod
    def joined(cls, parts: Sequence["Options"]) -> "Options":
        return cls(
            rows=np.concatenate([part.rows for part in parts]),
            prices=np.concatenate([part.prices for part in parts]),
            ways=np.concatenate([part.ways for part in parts]),
            columns={
                name: np.concatenate([part.columns[name] for part in parts])
                for name in parts[0].columns
            },
        )


@dataclass(frozen=True)
class Group:
    """Actions that change a common column, or of which one reads what another changes."""

    actions: list[Action]

    @cached_property
    def changes(self) -> list[str]:
        """The columns that the group can change."""
        return sorted({column for action in self.actions for column in action.changes})

    @cached_property
    def uses(self) -> list[str]:
        """The columns that it reads or changes."""
        return sorted({*self.changes, *(name for each in self.actions for name in each.reads)})

    @property
    def n_options(self) -> int:
        return math.prod(action.n_ways + 1 for action in self.actions)

    def options(self, table: Columns) -> Iterator[Options]:
        """Yield the options of a few rows at a time, row by row. A row's first is to do nothing."""
        n_rows = len(table[self.changes[0]])
        rows_at_once = OPTIONS_AT_ONCE // self.n_options
        for start in range(0, max(1, n_rows), rows_at_once):
            rows = np.arange(start, min(start + rows_at_once, n_rows))
            ways = np.full((len(rows), len(self.actions)), NOT_TAKEN, np.int16)
            columns = {name: table[name][rows] for name in self.changes}
            options = Options(rows, np.zeros(len(rows)), ways, columns)
            for place in range(len(self.actions)):
                options = Options.joined([options, self._followed_by(place, options, table)])
            yield options[np.argsort(options.rows, kind="stable")]

    def _followed_by(self, place: int, earlier: Options, table: Columns) -> Options:
        """Take the action at `place` after each of the `earlier` options, in every possible way."""
        action = self.actions[place]
        origins, ways = np.divmod(np.arange(len(earlier.rows) * action.n_ways), action.n_ways)
        before = earlier[origins]
        before.ways[:, place] = ways
        frozen = {name: table[name][before.rows] for name in action.reads - set(self.changes)}
        chosen = {name: values[ways] for name, values in action.ways.items()}
        values = frozen | before.columns | chosen

        columns = dict(before.columns)
        for name, expression in action.sets.items():
            columns[name] = np.broadcast_to(expression.evaluate(values), ways.shape)
        for name, expression in action.derived.items():
            columns[name] = np.broadcast_to(expression.evaluate(frozen | columns), ways.shape)
        prices = before.prices + np.maximum(action.price.evaluate(values), 0)
        is_possible = action.when.evaluate(values) & ~np.isnan(prices)
        return Options(before.rows, prices, before.ways, columns)[is_possible]

    def taken_between(
        self, before: Columns, after: Columns, as_read: Callable[[np.ndarray], np.ndarray]
    ) -> dict[int, np.ndarray]:
        """Return by row the `ways` of the cheapest option that leads from `before` to `after`."""
        ways: dict[int, np.ndarray] = {}
        for options in self.options(before):
            for name in self.changes:
                found, wanted = as_read(options.columns[name]), after[name][options.rows]
                are_missing = (found != found) & (wanted != wanted)  # which suits levels too
                options = options[(found == wanted) | are_missing]
            dearest_first = options[np.argsort(options.prices, kind="stable")[::-1]]
            ways.update(zip(dearest_first.rows.tolist(), dearest_first.ways, strict=True))
        return ways


def groups_of(actions: list[Action]) -> list[Group]:
    """Split the actions into as many groups as they allow, and refuse one that is too large."""
    labels = list(range(len(actions)))
    for place, action in enumerate(actions):
        linked = {
            labels[earlier]
            for earlier, other in enumerate(actions[:place])
            if action.changes & (other.changes | other.reads) or action.reads & other.changes
        }
        labels = [place if label in linked else label for label in labels]
    groups: dict[int, Group] = {}
    for label, action in zip(labels, actions, strict=True):
        groups.setdefault(label, Group([])).actions.append(action)
    for group in groups.values():
        if group.n_options > MAX_OPTIONS:
            names = ", ".join(repr(action.name) for action in group.actions)
            raise InputError(
                f"the group of {names} has more than {MAX_OPTIONS:,} options, which are all "
                "combinations of its actions' choices: list fewer values under choose, or leave "
                "out an action"
            )
    return list(groups.values())
