"""What a report shows of the filter itself: its strongest features, and a few attacked rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.filter.model import Filter
from advgame.filter.tree_scorer import TreeScorer

N_STRONGEST = 15
N_EXAMPLES = 5
N_EXPLAINED = 1000  # rows of each class
SHOWN_DECIMALS = 9  # which hides the rounding error of scaling a number and back


@dataclass(frozen=True)
class Strongest:
    """Features with their weights. `at_floor` counts those that share the lowest, and gives it."""

    positive: list[list[Any]]
    negative: list[list[Any]]
    at_floor: list[float]


@dataclass(frozen=True)
class Example:
    """A positive row's score before and after an attack, and the changes in the user's units."""

    id: str
    score: float
    attacked: float
    changes: list[str]


def strongest_features(model: Filter, data: Dataset) -> Strongest:
    """Return the features that weigh the most on each side.

    Trees have no weights. There it is the mean part of the score in the rows of that side.
    """
    slopes = model.scorer.slopes
    by_sign = {1: slopes, -1: slopes}
    if isinstance(model.scorer, TreeScorer):
        for sign, in_class in ((1, data.labels), (-1, ~data.labels)):
            x = model.encoder.transform(data.records.rows(np.flatnonzero(in_class)[:N_EXPLAINED]))
            by_sign[sign] = model.scorer.contributions(x).mean(axis=0)

    def towards(sign: int) -> list[list[Any]]:
        parts = by_sign[sign]
        largest = np.argsort(-sign * parts, kind="stable")[:N_STRONGEST]
        return [[model.feature_names[j], float(parts[j])] for j in largest if sign * parts[j] > 0]

    lowest = float(by_sign[-1].min())
    at_floor = [int((by_sign[-1] == lowest).sum()), lowest]
    return Strongest(towards(1), towards(-1), at_floor)


def attacked_examples(model: Filter, data: Dataset, attack: Attack, budget: int) -> list[Example]:
    """Show an attack on positive rows that are spread evenly over `data`."""
    rows = data.spread_positives(N_EXAMPLES)
    x = model.scorer.highest_views(model.encoder.transform_views(data.records.rows(rows)))
    moved = model.scorer.attacked(x, attack, budget)
    scores = model.scorer(x)
    attacked_scores = model.scorer(moved)
    before = _in_users_units(x, model.encoder)
    after = _in_users_units(moved, model.encoder)
    return [
        Example(
            id=str(data.ids[row]),
            score=float(scores[k]),
            attacked=float(attacked_scores[k]),
            changes=_changes(before[k], after[k], model.encoder),
        )
        for k, row in enumerate(rows)
    ]


def _in_users_units(x: Any, encoder: Encoder) -> np.ndarray:
    linear = encoder.uncompressed(sparse.csr_array(x).toarray())
    return (encoder.centres + encoder.scales * linear).round(SHOWN_DECIMALS)


def shown_value(value: float) -> str:
    return "a gap" if np.isnan(value) else f"{value:g}"


def _changes(before: np.ndarray, after: np.ndarray, encoder: Encoder) -> list[str]:
    first_number = len(encoder.vocabulary)
    numbers = range(first_number, first_number + len(encoder.numbers))
    changes = []
    for j in np.flatnonzero(~np.isclose(before, after, rtol=0, atol=0, equal_nan=True)):
        name = encoder.feature_names[j]
        is_switched = {before[j], after[j]} == {0, 1}
        if j in numbers or not is_switched:
            changes.append(f"{name}: {shown_value(before[j])} → {shown_value(after[j])}")
        else:
            changes.append(f"+{name}" if after[j] else f"−{name}")
    return changes
