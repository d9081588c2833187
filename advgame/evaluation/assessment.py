"""The figures of one filter on labelled rows, clean and under attack."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from advgame.data.dataset import Dataset
from advgame.data.views import FeatureViews
from advgame.evaluation.metrics import Metrics, auc, measure
from advgame.evaluation.sweep import RATIONAL, Sweep
from advgame.evaluation.threshold import matched_threshold
from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer
from advgame.rigour import BOUND, EXACT, weakest

RESAMPLES = 200
INTERVAL = (0.025, 0.975)
MAX_PERIODS = 8
MIN_PERIODS = 2
ROWS_PER_PERIOD = 100
ROC_FPRS = np.geomspace(1e-4, 1, 121)


@dataclass(frozen=True)
class Recalls:
    """The recall at each budget of an attack. `interval` has the lower ends, and then the upper.

    `fpr` changes with the budget if legitimate rows adapt too. `error` is the share of all rows
    that get the wrong verdict.
    """

    recall: list[float]
    interval: list[list[float]]
    fpr: list[float]
    error: list[float]


@dataclass(frozen=True)
class UnderAttack:
    """At the filter's own threshold, and at the one that meets the target on the tested rows.

    `rigours` says how sure the figures are at each budget, and `rigour` is the weakest of those.
    """

    saved: Recalls
    matched: Recalls
    rigour: str
    rigours: list[str]


@dataclass(frozen=True)
class AttackedScores:
    """The scores of the positive rows and of the legitimate ones, as budgets × rows."""

    positives: np.ndarray
    legitimate: np.ndarray
    rigours: list[str]


@dataclass(frozen=True)
class RocCurve:
    fpr: list[float]
    recall: list[float]


@dataclass(frozen=True, kw_only=True)
class Period:
    """The figures on the rows of some days. One that lacks the class that it needs is None."""

    first_day: str
    last_day: str
    positives: int
    negatives: int
    auc: float | None
    recall: float | None
    fpr: float | None

    def export(self) -> dict[str, Any]:
        figures = asdict(self)
        return {"from": figures.pop("first_day"), "to": figures.pop("last_day")} | figures


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """One filter's part of a report. Intervals are central 95% ones, from resampling each class."""

    title: str
    settings: dict[str, Any]
    clean: Metrics
    auc_interval: list[float]
    fpr_interval: list[float]
    threshold: float
    attacks: dict[str, UnderAttack]
    roc: RocCurve
    over_time: list[Period]

    def export(self) -> dict[str, Any]:
        """Return the figures as `report.json` has them."""
        figures = asdict(self)
        clean = figures.pop("clean")
        return figures | clean | {"over_time": [period.export() for period in self.over_time]}


@dataclass(frozen=True)
class _Sample:
    """The indices of some legitimate rows, and of some positive ones."""

    legitimate: np.ndarray
    positives: np.ndarray


def assess(
    model: Filter, title: str, data: Dataset, views: FeatureViews, sweeps: dict[str, Sweep]
) -> Assessment:
    """Measure `model` on `data`, which it sees as `views`, with every attack aimed afresh at it."""
    scores = model.scorer.score_views(views)
    has_other_views = views.rows(data.labels).x.shape[0] > data.labels.sum()  # which may score more
    is_clipped = model.encoder.clips_within_reach(data.records.rows(data.labels))
    best_rigour = BOUND if has_other_views or is_clipped else EXACT
    attacks = {
        name: _attacked_scores(model, views, data.labels, scores, sweep, best_rigour)
        for name, sweep in sweeps.items()
        if name != RATIONAL or isinstance(model.scorer, LinearScorer)
    }
    assessment = assess_scores(
        title, data, scores, attacks, model.threshold, model.record.target_fpr
    )
    return replace(assessment, settings=model.record.settings)


def assess_scores(
    title: str,
    data: Dataset,
    scores: np.ndarray,
    attacks: dict[str, AttackedScores],
    threshold: float,
    target_fpr: float,
) -> Assessment:
    """Do the same for any model, from its scores."""
    y = data.labels
    whole = _Sample(np.arange((~y).sum()), np.arange(y.sum()))
    resamples = _resampled(whole)
    at_target = partial(matched_threshold, fpr=target_fpr)
    is_false_positive = scores[~y] > threshold
    return Assessment(
        title=title,
        settings={},
        clean=measure(scores, y, threshold),
        auc_interval=_interval([_auc(sample, scores, y) for sample in resamples]),
        fpr_interval=_interval([is_false_positive[each.legitimate].mean() for each in resamples]),
        threshold=threshold,
        attacks={
            name: UnderAttack(
                saved=_recalls(attacked, whole, resamples, lambda _: threshold),
                matched=_recalls(attacked, whole, resamples, at_target),
                rigour=weakest(attacked.rigours),
                rigours=attacked.rigours,
            )
            for name, attacked in attacks.items()
        },
        roc=_roc(scores, y),
        over_time=_over_time(data, scores, threshold),
    )


def _attacked_scores(
    model: Filter,
    views: FeatureViews,
    y: np.ndarray,
    scores: np.ndarray,
    sweep: Sweep,
    best_rigour: str,
) -> AttackedScores:
    positives = views.rows(y)
    lowered = [
        sweep.scores(model, positives, size) if size else scores[y] for size in sweep.budgets
    ]
    raised = [scores[~y]]
    if sweep.raised_scores is not None:
        legitimate = views.rows(~y)
        raised += [sweep.raised_scores(model, legitimate, size) for size in sweep.budgets[1:]]
    rigours = [
        weakest([sweep.rigour(model, positives, size), best_rigour]) if size else EXACT
        for size in sweep.budgets
    ]
    return AttackedScores(np.stack(lowered), np.stack(raised), rigours)


def _recalls(
    scores: AttackedScores,
    whole: _Sample,
    resamples: list[_Sample],
    threshold_of: Callable[[np.ndarray], float],
) -> Recalls:
    """`threshold_of` takes a sample's legitimate scores."""

    def thresholds(sample: _Sample) -> np.ndarray:
        return np.array([[threshold_of(row[sample.legitimate])] for row in scores.legitimate])

    recall, *resampled = (
        (scores.positives[:, sample.positives] > thresholds(sample)).mean(1)
        for sample in (whole, *resamples)
    )
    fpr = np.broadcast_to((scores.legitimate > thresholds(whole)).mean(1), recall.shape)
    class_sizes = (len(whole.positives), len(whole.legitimate))
    error = np.average([1 - recall, fpr], axis=0, weights=class_sizes)
    return Recalls(recall.tolist(), _interval(resampled), fpr.tolist(), error.tolist())


def _resampled(whole: _Sample) -> list[_Sample]:
    rng = np.random.default_rng(0)
    n_legitimate = len(whole.legitimate)
    n_positives = len(whole.positives)
    return [
        _Sample(
            legitimate=rng.integers(n_legitimate, size=n_legitimate, dtype=np.int32),
            positives=rng.integers(n_positives, size=n_positives, dtype=np.int32),
        )
        for _ in range(RESAMPLES)
    ]


def _interval(draws: list[Any]) -> list[Any]:
    return np.quantile(draws, INTERVAL, axis=0).tolist()


def _auc(sample: _Sample, scores: np.ndarray, y: np.ndarray) -> float:
    """Count the pairs in the right order, and ties as halves. `auc` is too slow to resample."""
    legitimate = np.sort(scores[~y][sample.legitimate])
    positives = np.sort(scores[y][sample.positives])
    n_below = legitimate.searchsorted(positives, "left")
    n_not_above = legitimate.searchsorted(positives, "right")
    return float((n_below + n_not_above).mean() / 2 / len(legitimate))


def _roc(scores: np.ndarray, y: np.ndarray) -> RocCurve:
    fprs, recalls, _ = roc_curve(y, scores, drop_intermediate=False)
    last_within = fprs.searchsorted(ROC_FPRS, "right") - 1
    return RocCurve(ROC_FPRS.tolist(), recalls[last_within].tolist())


def _over_time(data: Dataset, scores: np.ndarray, threshold: float) -> list[Period]:
    """Cut the dated rows into periods with about the same number of rows."""
    days = data.days
    if len(np.unique(days)) < MIN_PERIODS:
        return []
    is_dated = ~np.isnat(data.dates)
    scores = scores[is_dated]
    labels = data.labels[is_dated]
    n_periods = min(MAX_PERIODS, MIN_PERIODS + len(days) // ROWS_PER_PERIOD)
    periods = pd.qcut(days.astype(int), n_periods, labels=False, duplicates="drop")
    masks = (periods == period for period in np.unique(periods))
    return [_period(days[mask], scores[mask], labels[mask], threshold) for mask in masks]


def _period(days: np.ndarray, scores: np.ndarray, y: np.ndarray, threshold: float) -> Period:
    flagged = scores > threshold
    has_positives = y.any()
    has_negatives = not y.all()
    return Period(
        first_day=str(days.min()),
        last_day=str(days.max()),
        positives=int(y.sum()),
        negatives=int((~y).sum()),
        auc=auc(scores, y) if has_positives and has_negatives else None,
        recall=float(flagged[y].mean()) if has_positives else None,
        fpr=float(flagged[~y].mean()) if has_negatives else None,
    )
