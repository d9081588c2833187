"""The threshold of a model that has been fitted to all of its rows. See docs/training.md."""

from dataclasses import dataclass

import numpy as np

from advgame.evaluation.problem import Method, TrainingSet
from advgame.evaluation.threshold import TIE_MARGIN, rows_needed, threshold_for
from advgame.filter.scorers import Scorer
from advgame.rounding import digit_exponent, round_up

THRESHOLD_DIGITS = 4  # the threshold's precision. In full it would be a training row's own score
TIE_SHORTFALL = 0.5  # ties are worth a warning if they keep the rate below this share of the target


@dataclass(frozen=True)
class Calibration:
    """A threshold, and what a user should know about it.

    `scores` and `labels` are those of the validation rows, each under a model that has not seen it.
    """

    threshold: float
    warnings: list[str]
    scores: np.ndarray
    labels: np.ndarray


def calibrate(
    model: Scorer, method: Method, training: TrainingSet, target_fpr: float
) -> Calibration:
    """Return the threshold for `model`, which `method` has fitted to `training.problem`.

    It is the higher of two. The first comes from unseen rows, under the folds' models: it allows
    for overfitting. The second comes from the model's own training rows: it knows the model's
    exact scores, which matters where many rows share one.
    """
    problem = training.problem
    fold_scores = []
    fold_labels = []
    for fold in training.folds:
        fold_model = method.train(fold.problem.weighted_like(problem))
        for rows, label in ((fold.negatives, False), (fold.positives, True)):
            if len(rows):
                fold_scores.append(fold_model.score_views(rows))
                fold_labels.append(np.full(len(rows), label))
    scores = np.concatenate(fold_scores)
    labels = np.concatenate(fold_labels)

    seen_scores = model.score_views(training.views)
    unseen_legitimate = scores[~labels]
    seen_legitimate = seen_scores[~problem.y]
    threshold = max(
        threshold_for(unseen_legitimate, target_fpr), threshold_for(seen_legitimate, target_fpr)
    )
    spread = float(seen_scores.std())
    if spread > 0:
        threshold = round_up(threshold, digit_exponent(spread, THRESHOLD_DIGITS))
    warnings = [
        _too_few_rows(len(unseen_legitimate), target_fpr),
        _ties(seen_legitimate, threshold, target_fpr),
    ]
    return Calibration(threshold, [line for line in warnings if line], scores, labels)


def _too_few_rows(count: int, target_fpr: float) -> str | None:
    if count >= rows_needed(target_fpr):
        return None
    return (
        f"Warning: too few legitimate rows to support target_fpr={target_fpr:g}. It needs "
        f"{rows_needed(target_fpr):,} out-of-sample scores, and there are {count:,}: "
        f"expect about {1 / (count + 1):.1%} false positives"
    )


def _ties(legitimate: np.ndarray, threshold: float, target_fpr: float) -> str | None:
    """Say if the score at which the target would be met is shared by too many rows."""
    cut = threshold_for(legitimate, target_fpr)
    is_tied = np.isclose(legitimate, cut, rtol=2 * TIE_MARGIN, atol=2 * TIE_MARGIN)
    rate_without_ties = (legitimate > cut).mean()
    rate_with_ties = rate_without_ties + is_tied.mean()
    falls_short = rate_without_ties < TIE_SHORTFALL * target_fpr
    if not (is_tied.sum() > 1 and falls_short and rate_with_ties > target_fpr):
        return None
    return (
        f"Warning: ties put target_fpr={target_fpr:g} out of reach. {is_tied.sum():,} legitimate "
        f"rows share one score, and flagging them would make {rate_with_ties:.1%} false "
        f"positives. The threshold stays above them, at {(legitimate > threshold).mean():.1%}"
    )
