"""Attacks with values between those that the actions list, which no proof covers."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from advgame.attacks.attack import budget_of
from advgame.data.actions.expression import Kind, Scalar, kind_of
from advgame.data.encoder import EncodedRows
from advgame.filter.model import Filter
from advgame.methods.threats.threat import ThreatModel

N_DRAWS = 3  # each takes as long as the attack with the listed values
MOVED_SHARE = 2 / 3  # of a list's values, in one draw


def recalls_between(
    model: Filter, threat: ThreatModel, positives: EncodedRows, sizes: list[Any]
) -> list[float] | None:
    """Return the first member's recall at each size, if any list has room between."""
    encoder, scorer = model.encoder, model.scorer
    if not encoder.has_actions:
        return None
    lists = [values for action in encoder.actions.listed for values in action.choices.values()]
    if not any(map(_has_room, lists)):
        return None
    rng = np.random.default_rng(0)
    listed = encoder.described_actions
    drawn = [_with_other_values(listed, rng) for _ in range(N_DRAWS)]
    x = scorer.highest_views(positives.views(encoder), literal=True)
    lowest = np.full((len(sizes), x.shape[0]), np.inf)
    for description in [listed, *drawn]:
        attack = threat.attacks(replace(encoder, described_actions=description)).assumed
        for scores, size in zip(lowest, sizes, strict=True):
            np.minimum(scores, scorer.scores_under(x, attack, budget_of(size)), out=scores)
    recalls = (scorer.aligned(lowest) > model.threshold).mean(axis=1)
    return recalls.tolist()


def _with_other_values(description: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    description = copy.deepcopy(description)
    for action in description["actions"].values():
        for values in filter(_has_room, (action.get("choose") or {}).values()):
            values[:] = _moved(np.unique(values), rng)
    return description


def _has_room(values: list[Scalar]) -> bool:
    """Between whole numbers only whole ones are tried, since they may be counts."""
    if kind_of(values[0]) is not Kind.NUMBER:
        return False
    numbers = np.unique(values)
    return len(numbers) > 1 and bool((numbers % 1).any() or np.diff(numbers).max() > 1)


def _moved(values: np.ndarray, rng: np.random.Generator) -> list[float]:
    """Move some of the sorted values towards a neighbour, by a factor if they are all positive."""
    places = np.arange(len(values))
    shifts = rng.uniform(np.where(places > 0, -1, 0), np.where(places < places[-1], 1, 0))
    shifted = places + shifts * (rng.random(len(values)) < MOVED_SHARE)
    if values[0] > 0:
        moved = np.exp(np.interp(shifted, places, np.log(values)))
    else:
        moved = np.interp(shifted, places, values)
    return (moved if (values % 1).any() else moved.round()).tolist()
