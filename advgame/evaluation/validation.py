"""Judges a model within the training data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from advgame.data.attacker import Attacker
from advgame.data.costs import Costs, Factors
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.data.split import folds
from advgame.errors import InputError
from advgame.evaluation.attacks import Attacks
from advgame.evaluation.metrics import auc
from advgame.evaluation.threshold import threshold_for
from advgame.filter.scorers import Scorer

Settings = dict[str, Any]


@dataclass
class Problem:
    """Training rows as features, in a vocabulary that comes from them alone."""

    encoder: Encoder
    x: Any
    y: np.ndarray
    factors: Factors
    attacks: Attacks

    @classmethod
    def of(
        cls, data: Dataset, costs: Costs, attacker: Attacker, encoder: Encoder | None = None
    ) -> "Problem":
        encoder = encoder or Encoder.fit(data.records)
        x = encoder.transform(data.records)
        return cls(encoder, x, data.labels, costs.factors(data), Attacks(encoder, attacker))


Fit = Callable[[Problem, Settings, Scorer | None], Scorer]
"""Trains with the given settings, starting from an earlier model if there is one."""


@dataclass
class Fold:
    """A problem, and the rows that validate it."""

    problem: Problem
    positives: Any
    negatives: Any


@dataclass
class Validation:
    """The folds of `data`, and the figure that tuning raises.

    For the `objective` "robust" that is the mean recall at `target_fpr` over the budgets of the
    attack, 0 among them. For "auc" it is the AUC on clean rows.
    """

    data: Dataset
    costs: Costs
    attacker: Attacker
    target_fpr: float
    budgets: list[int] | None = None
    objective: str = "robust"
    seed: int = 0

    def __post_init__(self) -> None:
        self._thresholds: dict[str, float] = {}
        if self.objective not in ("robust", "auc"):
            raise InputError(f"tuning.objective must be robust or auc, not {self.objective!r}")

    def problem(self, data: Dataset, encoder: Encoder | None = None) -> Problem:
        """Return any rows as a problem with these costs and this attacker."""
        return Problem.of(data, self.costs, self.attacker, encoder)

    @cached_property
    def folds(self) -> list[Fold]:
        found = []
        for train, test in folds(self.data, self.seed):
            rows = self.data.rows(train)
            try:
                problem = self.problem(rows)
            except InputError:  # so few rows that no word occurs twice
                problem = self.problem(rows, Encoder.fit(self.data.records))
            x, y = problem.encoder.transform(self.data.records.rows(test)), self.data.labels[test]
            found.append(Fold(problem, x[y], x[~y]))
        if not any(fold.negatives.shape[0] for fold in found):
            raise InputError("there are too few distinct training rows to choose a threshold")
        return found

    def fit(
        self, fit: Fit, settings: Settings, starts: Sequence[Scorer | None] = ()
    ) -> list[Scorer]:
        """Train one model for each fold."""
        pairs = zip(self.folds, starts or [None] * len(self.folds), strict=True)
        return [fit(fold.problem, settings, start) for fold, start in pairs]

    def score(self, models: Sequence[Scorer]) -> float:
        """Return the objective, as a mean over the folds that hold both classes."""
        pairs = zip(self.folds, models, strict=True)
        scores = [
            self._score(f, m) for f, m in pairs if f.positives.shape[0] * f.negatives.shape[0]
        ]
        return float(np.mean(scores or [0.0]))

    def threshold(self, name: str, fit: Fit, settings: Settings) -> float:
        """Return a model's threshold, from the out-of-sample scores of the negative rows."""
        if name not in self._thresholds:
            pairs = zip(self.folds, self.fit(fit, settings), strict=True)
            scores = [model(fold.negatives) for fold, model in pairs if fold.negatives.shape[0]]
            self._thresholds[name] = threshold_for(np.concatenate(scores), self.target_fpr)
        return self._thresholds[name]

    def _score(self, fold: Fold, model: Scorer) -> float:
        legitimate = model(fold.negatives)
        if self.objective == "auc":
            scores = np.concatenate([legitimate, model(fold.positives)])
            return auc(scores, np.arange(len(scores)) >= len(legitimate))
        # One threshold would rest on a single row, so take all from no false alarm to twice the
        # target.
        count = max(2, int(2 * self.target_fpr * len(legitimate)) + 1)
        thresholds, attacks = np.sort(legitimate)[-count:] + 1e-9, fold.problem.attacks
        attacked = (
            model(attacks.apply(attacks.names[0], fold.positives, model.slopes, k))
            for k in attacks.budgets(attacks.names[0], self.budgets)
        )
        return float(
            np.mean([thresholds.searchsorted(s).mean() for s in attacked]) / len(thresholds)
        )
