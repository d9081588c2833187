"""What a report shows of the filter itself: its strongest features, and a few attacked rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advgame.attacks.attack import Attack
from advgame.filter.model import Filter
from advgame.report.assessment import RowsByClass

N_STRONGEST = 15
N_EXAMPLES = 5
N_EXPLAINED = 1000  # rows of each class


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


def strongest_features(model: Filter, rows: RowsByClass) -> Strongest:
    """Return the features that weigh the most on each side.

    Trees have no weights. There it is the mean part of the score in the rows of that side.
    """
    slopes = model.scorer.slopes
    by_sign = {1: slopes, -1: slopes}
    if not model.scorer.has_weights:
        for sign, in_class in ((1, rows.positives), (-1, rows.legitimate)):
            views = in_class.views(model.encoder)
            first_rows = views.rows(np.arange(min(len(views), N_EXPLAINED)))
            by_sign[sign] = model.scorer.contributions(first_rows).mean(axis=0)

    def towards(sign: int) -> list[list[Any]]:
        parts = by_sign[sign]
        largest = np.argsort(-sign * parts, kind="stable")[:N_STRONGEST]
        return [[model.feature_names[j], float(parts[j])] for j in largest if sign * parts[j] > 0]

    lowest = float(by_sign[-1].min())
    at_floor = [int((by_sign[-1] == lowest).sum()), lowest]
    return Strongest(towards(1), towards(-1), at_floor)


def attacked_examples(
    model: Filter, rows: RowsByClass, attack: Attack, budget: int
) -> list[Example]:
    """Show an attack on the first member, in positive rows that are spread evenly."""
    ids = rows.data.ids[rows.data.labels]
    places = np.unique(np.linspace(0, len(ids) - 1, N_EXAMPLES).astype(int))
    x = model.scorer.highest_views(rows.positives.views(model.encoder).rows(places))
    moved = model.scorer.attacked(x, attack, budget)
    scores = model.scorer(x)
    attacked_scores = model.scorer(moved)
    changes = model.encoder.describe_changes(x, moved)
    return [
        Example(
            id=str(ids[place]),
            score=float(scores[k]),
            attacked=float(attacked_scores[k]),
            changes=changes[k],
        )
        for k, place in enumerate(places)
    ]
