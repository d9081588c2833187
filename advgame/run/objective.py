"""The figure that tuning raises."""

from dataclasses import dataclass

import numpy as np

from advgame.errors import InputError
from advgame.filter.members.scorer import Scorer
from advgame.filter.threshold import TIE_MARGIN
from advgame.methods.problem import Fold
from advgame.training.metrics import auc

# A smaller gain is noise, and no reason to leave the default. AUCs differ far less than recalls.
LEAST_GAINS = {"robust": 1e-3, "auc": 1e-5}
FPR_RANGE = 2  # thresholds run from no false alarm to this multiple of the target
MIN_THRESHOLDS = 2


@dataclass(frozen=True)
class Objective:
    """For the `name` "robust", the mean recall at `target_fpr` over the assumed attack's `budgets`.

    0 is always among the budgets. For "auc" it is the AUC on clean rows. A `threshold`
    is the user's own, and takes the place of the one that aims at `target_fpr`.

    If legitimate rows adapt too, they are scored under attack as well. With a `threshold` the
    figure is then the mean accuracy there.
    """

    name: str
    target_fpr: float
    budgets: list[int] | None
    threshold: float | None = None
    both_classes: bool = False

    def __post_init__(self) -> None:
        if self.name not in LEAST_GAINS:
            raise InputError(f"tuning.objective must be robust or auc, not {self.name!r}")
        if not 0 < self.target_fpr < 1:
            raise InputError(f"target_fpr must lie between 0 and 1, not {self.target_fpr}")

    @property
    def least_gain(self) -> float:
        return LEAST_GAINS[self.name]

    def score(self, fold: Fold, model: Scorer) -> float | None:
        """Return the figure on one fold, unless that lacks a class."""
        if not fold.has_both_classes:
            return None
        if self.name == "auc":
            return self.auc(model.scores(fold.negatives), model.scores(fold.positives))
        return self._mean_over_budgets(fold, model)

    @staticmethod
    def auc(legitimate: np.ndarray, positives: np.ndarray) -> float:
        scores = np.concatenate([legitimate, positives])
        return auc(scores, np.arange(len(scores)) >= len(legitimate))

    def recall(self, legitimate: np.ndarray, positives: np.ndarray) -> float:
        """Return the mean recall at the thresholds around the target. One would rest on one row."""
        n_thresholds = max(MIN_THRESHOLDS, int(FPR_RANGE * self.target_fpr * len(legitimate)) + 1)
        thresholds = np.sort(legitimate)[-n_thresholds:] + TIE_MARGIN
        return float(thresholds.searchsorted(positives).mean() / len(thresholds))

    def _mean_over_budgets(self, fold: Fold, model: Scorer) -> float:
        legitimate = model.scores(fold.negatives)
        attacks = fold.problem.attacks
        positives = model.highest_views(fold.positives)
        figures = []
        for budget in attacks.budgets(attacks.assumed, self.budgets):
            scores = model.scores_under(positives, attacks.assumed, budget)
            if self.both_classes:
                legitimate = -model.negated().scores_under(
                    fold.negatives.x, attacks.assumed, budget
                )
            if self.both_classes and self.threshold is not None:
                figures.append(
                    np.append(scores > self.threshold, legitimate <= self.threshold).mean()
                )
            else:
                figures.append(self.recall(legitimate, scores))
        return float(np.mean(figures))
