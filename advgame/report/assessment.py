"""The figures of one filter on labelled rows, clean and under attack."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from advgame.attacks.bound_kind import EXACT, weakest
from advgame.data.dataset import Dataset
from advgame.data.encoder import EncodedRows
from advgame.errors import InputError
from advgame.filter.members.member import WorstCase
from advgame.filter.model import Filter
from advgame.filter.threshold import matched_threshold
from advgame.report.sweep import Sweep
from advgame.training.metrics import Metrics, auc, measure

RESAMPLES = 200
INTERVAL = (0.025, 0.975)
MAX_PERIODS = 8
MIN_PERIODS = 2
ROWS_PER_PERIOD = 100
ROC_FPRS = np.geomspace(1e-4, 1, 121)
# The keys of `report.json` that differ from the fields' names.
JSON_KEYS = {
    "bound_kind": "rigour",
    "bound_kinds": "rigours",
    "baseline": "rival",
    "baseline_recall": "rival_recall",
    "baseline_bound_kind": "rival_rigour",
    "baseline_wins": "rival_wins",
}


def exported(figures: Any) -> dict[str, Any]:
    """Return a dataclass as `report.json` has it."""
    return asdict(figures, dict_factory=lambda items: {JSON_KEYS.get(k, k): v for k, v in items})


@dataclass(frozen=True)
class Recalls:
    """The recall at each budget of an attack. `interval` has the lower ends, and then the upper.

    `fpr` changes with the budget if legitimate rows adapt too. `error` is the share of all rows
    that get the wrong verdict. `weighted` is the recall by the rows' costs, if they have any.
    """

    recall: list[float]
    interval: list[list[float]]
    fpr: list[float]
    error: list[float]
    weighted: list[float] | None


@dataclass(frozen=True)
class UnderAttack:
    """At the filter's own threshold, and at the one that meets the target on the tested rows.

    `bound_kinds` says how sure the figures are at each budget, and `bound_kind` is the weakest.
    """

    saved: Recalls
    matched: Recalls
    bound_kind: str
    bound_kinds: list[str]


@dataclass(frozen=True)
class AttackedScores:
    """The scores of the positive rows and of the legitimate ones, as budgets × rows."""

    positives: np.ndarray
    legitimate: np.ndarray
    bound_kinds: list[str]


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
        figures = exported(self)
        clean = figures.pop("clean")
        return figures | clean | {"over_time": [period.export() for period in self.over_time]}


@dataclass(frozen=True)
class _Sample:
    """The indices of some legitimate rows, and of some positive ones."""

    legitimate: np.ndarray
    positives: np.ndarray


@dataclass(frozen=True)
class RowsByClass:
    """Labelled rows by class, which are encoded once for all models with the same features."""

    data: Dataset
    positives: EncodedRows
    legitimate: EncodedRows

    @classmethod
    def of(cls, data: Dataset) -> "RowsByClass":
        by_class = (EncodedRows(data.records.rows(mask)) for mask in (data.labels, ~data.labels))
        return cls(data, *by_class)


def assess(model: Filter, title: str, rows: RowsByClass, sweeps: dict[str, Sweep]) -> Assessment:
    """Measure `model` on `rows`, with every attack aimed afresh at it."""
    y = rows.data.labels
    scores = np.empty(len(y))
    scores[y] = model.score(rows.positives)
    scores[~y] = model.score(rows.legitimate)
    for row_id in rows.data.ids[~np.isfinite(scores)]:
        raise InputError(f"the model's score for {row_id} is not finite")
    attacks = {
        name: _attacked_scores(model, rows, scores, sweep)
        for name, sweep in sweeps.items()
        if sweep.applies_to(model)
    }
    threshold = model.threshold
    whole = _Sample(np.arange((~y).sum()), np.arange(y.sum()))
    resamples = _resampled(whole)
    at_target = partial(matched_threshold, fpr=model.record.target_fpr)
    is_false_positive = scores[~y] > threshold
    costs = rows.data.extras.get("learner_cost")
    worth = None if costs is None or not costs[y].any() else costs[y]
    return Assessment(
        title=title,
        settings=model.record.settings,
        clean=measure(scores, y, threshold),
        auc_interval=_interval(_aucs(resamples, scores, y)),
        fpr_interval=_interval([is_false_positive[each.legitimate].mean() for each in resamples]),
        threshold=threshold,
        attacks={
            name: UnderAttack(
                saved=_recalls(attacked, whole, resamples, lambda _: threshold, worth),
                matched=_recalls(attacked, whole, resamples, at_target, worth),
                bound_kind=weakest(attacked.bound_kinds),
                bound_kinds=attacked.bound_kinds,
            )
            for name, attacked in attacks.items()
        },
        roc=_roc(scores, y),
        over_time=_over_time(rows.data, scores, threshold),
    )


def _attacked_scores(
    model: Filter, rows: RowsByClass, scores: np.ndarray, sweep: Sweep
) -> AttackedScores:
    y = rows.data.labels
    sizes = sweep.budgets[1:]
    lowered = [WorstCase(scores[y], EXACT)]
    lowered += [sweep.lowered(model, rows.positives, size) for size in sizes]
    raised = [scores[~y]]
    if sweep.raised is not None:
        raised += [sweep.raised(model, rows.legitimate, size) for size in sizes]
    return AttackedScores(
        positives=np.stack([case.scores for case in lowered]),
        legitimate=np.stack(raised),
        bound_kinds=[case.bound_kind for case in lowered],
    )


def _recalls(
    scores: AttackedScores,
    whole: _Sample,
    resamples: list[_Sample],
    threshold_of: Callable[[np.ndarray], float],
    worth: np.ndarray | None,
) -> Recalls:
    """`threshold_of` takes a sample's legitimate scores. `worth` has the positive rows' costs."""

    def thresholds(sample: _Sample) -> np.ndarray:
        return np.array([[threshold_of(row[sample.legitimate])] for row in scores.legitimate])

    recall, *resampled = (
        (scores.positives.take(sample.positives, axis=1) > thresholds(sample)).mean(1)
        for sample in (whole, *resamples)
    )
    fpr = np.broadcast_to((scores.legitimate > thresholds(whole)).mean(1), recall.shape)
    class_sizes = (len(whole.positives), len(whole.legitimate))
    error = np.average([1 - recall, fpr], axis=0, weights=class_sizes)
    weighted = None
    if worth is not None:
        weighted = np.average(scores.positives > thresholds(whole), axis=1, weights=worth).tolist()
    return Recalls(recall.tolist(), _interval(resampled), fpr.tolist(), error.tolist(), weighted)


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


def _aucs(samples: list[_Sample], scores: np.ndarray, y: np.ndarray) -> list[float]:
    """Count the pairs in the right order, and ties as halves. `auc` is too slow to resample."""
    legitimate = scores[~y]
    order = legitimate.argsort()
    ends = np.array([legitimate[order].searchsorted(scores[y], side) for side in ("left", "right")])
    aucs = []
    for sample in samples:
        n_drawn = np.bincount(sample.legitimate, minlength=len(order))[order]
        n_below = np.append(0, n_drawn.cumsum())[ends].mean(axis=0)
        aucs.append(n_below[sample.positives].mean() / len(order))
    return aucs


def _roc(scores: np.ndarray, y: np.ndarray) -> RocCurve:
    legitimate = np.append(np.sort(scores[~y])[::-1], -np.inf)
    thresholds = legitimate[(ROC_FPRS * (~y).sum()).astype(int)]
    n_missed = np.sort(scores[y]).searchsorted(thresholds, "right")
    return RocCurve(ROC_FPRS.tolist(), (1 - n_missed / y.sum()).tolist())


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
