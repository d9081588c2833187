"""`adversary.actions`: its file, and whether it fits the rules and the training rows."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from advgame.data.actions.action import Action, Columns
from advgame.data.actions.description import Actions
from advgame.data.actions.groups import NOT_TAKEN
from advgame.data.classes import plain
from advgame.data.dataset import Dataset, evenly_spaced
from advgame.data.encoder import Encoder
from advgame.data.options import shortened
from advgame.errors import InputError

MAX_FILE_BYTES = 1_000_000
DERIVED_TOLERANCE = 1e-4  # relative, since files round their numbers
MAX_CHECKED_ROWS = 2000  # for the actions' prices


def read_actions(given: Any) -> dict[str, Any]:
    """Return the description in a YAML file or in a mapping, as plain values."""
    try:
        if isinstance(given, str | PathLike):
            path = Path(given).expanduser()
            if not path.is_file():
                raise InputError(f"adversary.actions: there is no file {given}")
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"adversary.actions: {given} has over {MAX_FILE_BYTES:,} bytes")
            with path.open("rb") as file:
                loaded = OmegaConf.load(file)  # PyYAML alone would read 1e-6 as text
        elif isinstance(given, Mapping):
            loaded = OmegaConf.create(dict(given))
        else:
            raise InputError(f"adversary.actions takes a file or a dictionary, not {given!r}")
    except (yaml.YAMLError, OmegaConfBaseException, OSError, RecursionError) as error:
        raise InputError(f"adversary.actions cannot be read: {error}") from error
    description: Any = OmegaConf.to_container(loaded, resolve=False)
    if not description:
        raise InputError("adversary.actions is empty")
    return description


def check_leaves_alone(actions: Actions, ruled: set[str], protected: set[str]) -> None:
    """Refuse a column whose changes would depend on both its rule and an action."""
    inputs = {name for each in actions.derived.values() for name in each.reads}
    for action in actions.listed:
        for name in sorted(protected & action.changes):
            raise InputError(f"{name!r} is protected, and the action {action.name!r} changes it")
        for name in sorted(ruled & (action.changes | action.reads)):
            raise _ruled_error(name, f"the action {action.name!r} uses it")
    for name in sorted(ruled & (inputs | actions.derived.keys())):
        raise _ruled_error(name, "adversary.actions uses it under derived")


def _ruled_error(name: str, use: str) -> InputError:
    return InputError(
        f"{name!r} has a rule in adversary.columns, and {use}: take the rule out, and write its "
        "changes as an action"
    )


def action_warnings(encoder: Encoder, rows: Dataset, budget: int) -> list[str]:
    """Point out what the rows contradict, and actions that the `budget` never buys."""
    actions = encoder.actions
    spread = evenly_spaced(np.arange(len(rows)), MAX_CHECKED_ROWS)
    sample = rows.records.rows(spread)
    table = {**sample.numbers, **sample.categories}
    for action in actions.listed:
        _check_prices(action, table)
    return [
        *_contradictions(actions, rows),
        *_unseen_levels(actions, rows),
        *_unused_actions(actions, table, budget),
    ]


def _check_prices(action: Action, table: Columns) -> None:
    rows_by_ways = {name: table[name][:, None] for name in action.reads} | action.ways
    if (action.when.evaluate(rows_by_ways) & (action.price.evaluate(rows_by_ways) < 0)).any():
        raise InputError(f"adversary.actions: the action {action.name!r} has a negative price")


def _contradictions(actions: Actions, rows: Dataset) -> list[str]:
    table = {**rows.records.numbers, **rows.records.categories}
    warnings = []
    for name, expression in actions.derived.items():
        actual = table[name]
        expected = np.broadcast_to(expression.evaluate(table), actual.shape)
        if actual.dtype == object:
            differs = actual != expected
        else:
            differs = ~np.isclose(actual, expected, DERIVED_TOLERANCE, equal_nan=True)
        if differs.any():
            row = differs.argmax()
            warnings.append(
                f"Warning: {differs.sum():,} of {len(rows):,} rows contradict the derived column "
                f"{name!r}. In {rows.ids[row]} it is {actual.item(row)!r}, and its expression "
                f"gives {expected.item(row)!r}"
            )
    return warnings


def _unseen_levels(actions: Actions, rows: Dataset) -> list[str]:
    warnings = []
    for name, levels in actions.named_levels.items():
        seen = set(rows.records.categories[name])
        unseen = sorted(repr(level) for level in levels if plain(level) not in seen)
        if unseen:
            warnings.append(f"Warning: actions name {shortened(unseen)}, which {name!r} never has")
    return warnings


def _unused_actions(actions: Actions, table: Columns, budget: int) -> list[str]:
    least_prices: dict[str, float] = {}
    for group in actions.groups:
        prices = np.full(len(group.actions), np.inf)
        for options in group.options(table):
            where_taken = np.where(options.ways != NOT_TAKEN, options.prices[:, None], np.inf)
            prices = np.minimum(prices, where_taken.min(axis=0))
            if (prices <= budget).all():
                break
        least_prices |= {
            each.name: price for each, price in zip(group.actions, prices, strict=True)
        }
    cheapest = min(least_prices.values())
    if 0 < budget < cheapest < np.inf:
        raise InputError(
            f"the cheapest action costs {cheapest:g}, and the largest budget is {budget}: give "
            "adversary.change in the actions' prices"
        )
    return [
        f"Warning: no row seems able to take the action {name!r}, within the largest budget"
        for name, price in least_prices.items()
        if 0 < budget < price
    ]
