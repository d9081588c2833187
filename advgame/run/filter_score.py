"""The figure that tuning raises for a filter with a plain member: that of all members together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from advgame.filter.calibration import aligned, highest
from advgame.filter.members.member import Member, WorstCase
from advgame.methods.method import Fit
from advgame.methods.problem import Fold
from advgame.run.objective import Objective
from advgame.run.shares import Shares
from advgame.system.workers import Workers

STRICTER = 5  # clean recall also counts at so many times fewer false positives, as servers run
LEAST_GAIN = 0.005  # a few legitimate rows set the thresholds, so a smaller gain is noise


@dataclass(frozen=True)
class _HeldOut:
    """One member's scores. `proven` is attacks × positive rows, with −∞ where it proves nothing."""

    legitimate: np.ndarray
    positives: np.ndarray
    proven: np.ndarray


@dataclass(frozen=True)
class FilterScore:
    """Scores the game's fits to the `folds`, beside each fold's `plain` members."""

    shares: Shares
    folds: Sequence[Fold]
    plain: Sequence[list[Member]]
    objective: Objective
    workers: Workers
    _scores: dict[tuple[Member, ...], _HeldOut] = field(default_factory=dict)

    def __call__(self, settings: dict[str, Any], fits: Sequence[Fit]) -> float:
        by_fold = [[*fit.members, *plain] for fit, plain in zip(fits, self.plain, strict=True)]
        by_kind = {each[0].kind: each for each in zip(*by_fold, strict=True)}
        members = self.shares.with_settings(settings).given_to(by_fold[0])
        scores = [self._held_out(by_kind[member.kind]) for member in members]

        own_legitimate = np.array([each.legitimate for each in scores])
        members = aligned(members, own_legitimate)
        legitimate = highest(members, own_legitimate)
        positives = highest(members, np.array([each.positives for each in scores]))
        proven = highest(members, np.array([each.proven for each in scores]))
        return self._figure(legitimate, positives, proven)

    @property
    def least_gain(self) -> float:
        return self.objective.least_gain if self.objective.name == "auc" else LEAST_GAIN

    def _figure(self, legitimate: np.ndarray, positives: np.ndarray, proven: np.ndarray) -> float:
        objective = self.objective
        if objective.name == "auc":
            return objective.auc(legitimate, positives)
        stricter = replace(objective, target_fpr=objective.target_fpr / STRICTER)
        clean = np.mean([each.recall(legitimate, positives) for each in (objective, stricter)])
        under_attack = objective.recall(legitimate, proven)
        weight = self.shares.clean_weight
        return float(weight * clean + (1 - weight) * under_attack)

    def _held_out(self, members: tuple[Member, ...]) -> _HeldOut:
        """Pool the scores of each fold's member of one kind. Trials of shares use them again."""
        if members not in self._scores:
            pairs = zip(members, self.folds, strict=True)
            by_fold = list(self.workers.map_here(self._of_fold, pairs))
            self._scores[members] = _HeldOut(
                np.concatenate([each.legitimate for each in by_fold]),
                np.concatenate([each.positives for each in by_fold]),
                np.hstack([each.proven for each in by_fold]),
            )
        return self._scores[members]

    def _of_fold(self, member: Member, fold: Fold) -> _HeldOut:
        scores = fold.scores(member)
        return _HeldOut(scores.legitimate, scores.positives, self._proven(member, fold))

    def _proven(self, member: Member, fold: Fold) -> np.ndarray:
        """Return the bounds at each budget of the assumed attack, and under any pasting."""
        attacks = fold.problem.attacks
        budgets = attacks.budgets(attacks.assumed, self.objective.budgets)[1:]
        has_words = bool(member.encoder.vocabulary)
        bounds: list[WorstCase | None] = [None] * (len(budgets) + has_words)
        if member.has_proofs:
            bounds = [member.attack_bound(fold.positives, attacks.assumed, k) for k in budgets]
            if has_words:
                bounds.append(member.pasting_bound(fold.positives, member.encoder.is_word, None))
        nothing = np.full(len(fold.positives), -np.inf)
        return np.array([nothing if bound is None else bound.scores for bound in bounds or [None]])
