"""The threshold of a model that has been fitted to all of its rows. See docs/training.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from advgame.data.views import FeatureViews
from advgame.evaluation.problem import Encoded, Problem, TrainingSet
from advgame.evaluation.threshold import TIE_MARGIN, rows_needed, threshold_for
from advgame.filter.operating_points import RATE_SLACK, OperatingPoints
from advgame.filter.scorers import Scorer
from advgame.filter.text_scorer import TextScorer
from advgame.rounding import digit_exponent, round_up
from advgame.team import Team

THRESHOLD_DIGITS = 4  # the threshold's precision. In full it would be a training row's own score
PASSAGE_SHARE = 0.25  # of the allowed false positives, by forward validation
RATE_FACTOR = 1.05  # from one stored false-positive rate to the next
TIE_SHORTFALL = 0.5  # ties are worth a warning if they keep the rate below this share of the target


@dataclass(frozen=True)
class Calibration:
    """A threshold, and what a user should know about it.

    `scores` and `labels` are those of the validation rows, each under a model that has not seen it.
    `scorer` is the model, with its passages' handicap if it has any. `positive_scores` are its
    own, on its positive training rows.
    """

    scorer: Scorer
    threshold: float
    operating_points: OperatingPoints
    warnings: list[str]
    scores: np.ndarray
    labels: np.ndarray
    positive_scores: np.ndarray


@dataclass(frozen=True)
class _Scores:
    """Each row's score as a whole, and that of its best passage, or −∞."""

    whole: np.ndarray
    passage: np.ndarray

    @classmethod
    def of(cls, model: Scorer, views: FeatureViews, team: Team) -> "_Scores":
        """Return the scores of every rank's rows."""
        passage = np.full(len(views), -np.inf)
        whole = model.score_views(views) if len(views) else passage
        if isinstance(model, TextScorer) and len(views):
            passage = views.best(model.passage_scores(views))
        return cls(team.joined(whole), team.joined(passage))

    @classmethod
    def joined(cls, parts: list["_Scores"]) -> "_Scores":
        whole = np.concatenate([part.whole for part in parts])
        return cls(whole, np.concatenate([part.passage for part in parts]))

    def rows(self, mask: np.ndarray) -> "_Scores":
        return _Scores(self.whole[mask], self.passage[mask])

    def passage_cut(self, fpr: float) -> float:
        lowest = self.passage[np.isfinite(self.passage)].min()
        return threshold_for(self.passage.clip(min=lowest), fpr)

    def cut_beside(self, passage_cut: float, target_fpr: float) -> float:
        """Return the cut for whole rows that takes what passages leave of the target.

        Each of the two cuts lets one new row in n + 1 through beyond those that it flags here.
        """
        is_flagged = self.passage > passage_cut
        left = target_fpr - (is_flagged.sum() + 1) / (len(is_flagged) + 1)
        return threshold_for(self.whole[~is_flagged], left)


def fold_problems(rows: Encoded | TrainingSet) -> list[Problem]:
    """Return the problems whose models stand in for that of `rows` on unseen rows."""
    problems = [fold.problem for fold in rows.folds if fold.problem is not rows.problem]
    return [problem.weighted_like(rows.problem) for problem in problems]


def calibrate(
    model: Scorer, fold_models: Sequence[Scorer], rows: Encoded, target_fpr: float
) -> Calibration:
    """Return the threshold for `model`, given the models of the `fold_problems`.

    It is the higher of two. The first comes from unseen rows, under the folds' models: it allows
    for overfitting. The second comes from the model's own training rows: it knows the model's
    exact scores, which matters where many rows share one.
    """
    team = rows.problem.share.team
    unseen_parts = []
    fold_labels = []
    # Rows that were held out from the model itself need no other.
    for fold, fold_model in zip(rows.folds, fold_models or [model], strict=True):
        for views, label in ((fold.negatives, False), (fold.positives, True)):
            unseen_parts.append(_Scores.of(fold_model, views, team))
            fold_labels.append(np.full(len(unseen_parts[-1].whole), label))
    unseen = _Scores.joined(unseen_parts)
    labels = np.concatenate(fold_labels)
    seen = _Scores.of(model, rows.views, team)
    seen_labels = team.joined(rows.problem.y)
    unseen_legitimate = unseen.rows(~labels)
    seen_legitimate = seen.rows(~seen_labels)
    both = (unseen_legitimate, seen_legitimate)

    def rounded(value: float) -> float:
        spread = float(seen.whole.std())
        return round_up(value, digit_exponent(spread, THRESHOLD_DIGITS)) if spread > 0 else value

    scores = unseen.whole
    seen_scores = seen.whole
    if isinstance(model, TextScorer) and all(np.isfinite(each.passage).any() for each in both):
        passage_cut = rounded(max(each.passage_cut(PASSAGE_SHARE * target_fpr) for each in both))
        threshold = rounded(max(each.cut_beside(passage_cut, target_fpr) for each in both))
        model = model.with_handicap(passage_cut - threshold)
        scores = np.maximum(scores, unseen.passage - passage_cut + threshold)
        seen_scores = np.maximum(seen_scores, seen.passage - passage_cut + threshold)
    else:
        threshold = rounded(max(threshold_for(each.whole, target_fpr) for each in both))
    possible_warnings = [
        _too_few_rows(len(unseen_legitimate.whole), target_fpr),
        _ties(seen_legitimate.whole, threshold, target_fpr),
    ]
    points = _operating_points(
        scores[~labels], seen_scores[~seen_labels], target_fpr, threshold, rounded
    )
    warnings = [warning for warning in possible_warnings if warning]
    return Calibration(model, threshold, points, warnings, scores, labels, seen_scores[seen_labels])


def _operating_points(
    unseen: np.ndarray,
    seen: np.ndarray,
    target_fpr: float,
    threshold: float,
    rounded: Callable[[float], float],
) -> OperatingPoints:
    """Cut the legitimate scores as for the target, at every rate that they support."""
    n_rates = int(np.log(len(unseen)) / np.log(RATE_FACTOR)) + 1
    counts = np.unique((RATE_FACTOR ** np.arange(n_rates)).astype(int))
    thresholds = {}
    for rate in (counts / (len(unseen) + 1)).tolist():
        cut = rounded(max(threshold_for(scores, rate * RATE_SLACK) for scores in (unseen, seen)))
        thresholds[rate] = max(cut, threshold) if rate < target_fpr else min(cut, threshold)
    if len(unseen) >= rows_needed(target_fpr):
        thresholds[target_fpr] = threshold
    rates = sorted(thresholds)
    return OperatingPoints(rates, [thresholds[rate] for rate in rates])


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
