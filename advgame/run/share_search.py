"""Chooses the members' shares by their scores of the validation rows. It needs no further fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from advgame.filter.calibration import aligned, highest
from advgame.filter.members.member import Member, WorstCase
from advgame.methods.problem import Fold
from advgame.run.objective import Objective
from advgame.run.search import Tuned
from advgame.run.shares import Shares

CLEAN_WEIGHT = 0.75  # most days are ordinary ones. The proven recalls share the rest
LEAST_GAIN = 2e-3


@dataclass(frozen=True)
class _HeldOut:
    """One member's scores. `proven` is attacks × positive rows, with −∞ where it proves nothing."""

    legitimate: np.ndarray
    positives: np.ndarray
    proven: np.ndarray


def tune_shares(
    shares: Shares, folds: Sequence[Fold], members: Sequence[list[Member]], objective: Objective
) -> Tuned:
    """Try each combination of the open shares, on the `members` of each fold."""
    by_kind = {
        member.kind: _held_out(folds, [each[place] for each in members], objective)
        for place, member in enumerate(members[-1])
    }

    def score(tried: Shares) -> float:
        kept = tried.given_to(members[-1])
        scores = [by_kind[member.kind] for member in kept]
        legitimate = np.array([each.legitimate for each in scores])
        kept = aligned(kept, legitimate)
        threshold_rows = highest(kept, legitimate)
        clean = highest(kept, np.array([each.positives for each in scores]))
        proven = highest(kept, np.array([each.proven for each in scores]))
        clean_recall, proven_recall = (objective.recall(threshold_rows, s) for s in (clean, proven))
        weight = 1.0 if objective.name == "auc" else CLEAN_WEIGHT
        return weight * clean_recall + (1 - weight) * proven_recall

    trials = []
    for values in product(*shares.grids.values()):
        settings = dict(zip(shares.grids, values, strict=True))
        trials.append(settings | {"score": score(shares.with_settings(settings))})
    best = max(trials, key=lambda trial: trial["score"])
    default_score = score(shares)
    if best["score"] < default_score + LEAST_GAIN:
        return Tuned(shares.settings(), default_score, trials)
    return Tuned(shares.with_settings(best).settings(), best["score"], trials)


def _held_out(folds: Sequence[Fold], members: list[Member], objective: Objective) -> _HeldOut:
    pairs = list(zip(folds, members, strict=True))
    return _HeldOut(
        np.concatenate([member.scores(fold.negatives) for fold, member in pairs]),
        np.concatenate([member.scores(fold.positives) for fold, member in pairs]),
        np.hstack([_proven(fold, member, objective) for fold, member in pairs]),
    )


def _proven(fold: Fold, member: Member, objective: Objective) -> np.ndarray:
    """Return the member's bounds at each budget of the assumed attack, and under any pasting."""
    attacks = fold.problem.attacks
    bounds: list[WorstCase | None] = [
        member.attack_bound(fold.positives, attacks.assumed, budget)
        for budget in attacks.budgets(attacks.assumed, objective.budgets)[1:]
    ]
    bounds.append(member.pasting_bound(fold.positives, member.encoder.is_word, count=None))
    nothing = np.full(len(fold.positives), -np.inf)
    return np.array([nothing if bound is None else bound.scores for bound in bounds])
