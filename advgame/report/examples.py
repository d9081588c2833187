"""What a report shows of the filter itself: its strongest features, and a few attacked rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advgame.attacks.attack import Attack
from advgame.data.dataset import evenly_spaced
from advgame.filter.members.scorer import Scorer
from advgame.filter.model import Filter
from advgame.report.assessment import RowsByClass

N_STRONGEST = 15
N_EXAMPLES = 5
N_ATTACKED = 300  # rows among which examples are sought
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


def rows_that_got_through(
    model: Filter, rows: RowsByClass, attack: Attack, budgets: list[int]
) -> list[Example]:
    """Return positive rows that an attack gets past the filter, with as few changes as will do.

    Rows that pass as they are fill the list up. The attack is on features, so it leaves out the
    members that read a text's order.
    """
    ids = rows.data.ids[rows.data.labels]
    places = evenly_spaced(np.arange(len(ids)), N_ATTACKED)
    x = model.scorer.highest_views(rows.positives.views(model.encoder).rows(places))
    scorers = [member for member in model.members if isinstance(member, Scorer)]
    scores = model.score(rows.positives)[places]
    was_flagged = scores > model.threshold

    examples: dict[int, Example] = {}
    for budget in [*filter(None, budgets), 0]:
        moved = model.scorer.attacked(x, attack, budget) if budget else x
        attacked = np.max([member.aligned(member(moved)) for member in scorers], axis=0)
        passes = (attacked <= model.threshold) & was_flagged if budget else ~was_flagged
        passes[list(examples)] = False
        shown = np.flatnonzero(passes)[: N_EXAMPLES - len(examples)]
        changes = model.encoder.describe_changes(x[shown], moved[shown]) if len(shown) else []
        for row, changed in zip(shown.tolist(), changes, strict=True):
            if changed or not budget:
                after = attacked[row] if budget else scores[row]
                examples[row] = Example(
                    str(ids[places[row]]), float(scores[row]), float(after), changed
                )
        if len(examples) == N_EXAMPLES:
            break
    return list(examples.values())
