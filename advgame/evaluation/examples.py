"""What a report shows of the filter itself: its strongest features, and a few attacked rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.filter.model import Filter

N_STRONGEST = 15
N_EXAMPLES = 5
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


def strongest_features(model: Filter) -> Strongest:
    """Return the features that weigh the most on each side."""
    slopes = model.scorer.slopes

    def towards(sign: int) -> list[list[Any]]:
        largest = np.argsort(-sign * slopes, kind="stable")[:N_STRONGEST]
        return [[model.feature_names[j], float(slopes[j])] for j in largest if sign * slopes[j] > 0]

    lowest = float(slopes.min())
    return Strongest(towards(1), towards(-1), at_floor=[int((slopes == lowest).sum()), lowest])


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


def _changes(before: np.ndarray, after: np.ndarray, encoder: Encoder) -> list[str]:
    first_number = len(encoder.vocabulary)
    numbers = range(first_number, first_number + len(encoder.numbers))
    changes = []
    for j in np.flatnonzero(before != after):
        name = encoder.feature_names[j]
        is_switched = {before[j], after[j]} == {0, 1}
        if j in numbers or not is_switched:
            changes.append(f"{name}: {before[j]:g} → {after[j]:g}")
        else:
            changes.append(f"+{name}" if after[j] else f"−{name}")
    return changes
