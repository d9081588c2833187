"""The figures on the test rows, from a model that has not seen them."""

from dataclasses import dataclass

import numpy as np

from advgame.data.dataset import Dataset
from advgame.data.encoder import EncodedRows
from advgame.filter.calibration import highest
from advgame.filter.model import Filter
from advgame.report.report import Report
from advgame.run.calibrate import Calibrated
from advgame.training.metrics import Metrics, measure

FAR_LESS = 0.75  # of the tested model's recall


@dataclass(frozen=True, kw_only=True)
class Findings:
    """How good a run's filter is.

    Attributes:
        test, logistic_regression: The tested filter, and plain logistic regression, on the test
            rows and each at its own threshold. The latter only with baselines.
        saved_recall: That of the saved filter on the test rows, if it is another and has seen them.
        validation: The validation rows within the training rows, at the tested threshold.
        alarm: Says that the saved filter is of little use, if so.
        report: Only after tuning.
    """

    tested_threshold: float
    test: Metrics
    saved_recall: float | None
    validation: Metrics | None
    alarm: str | None
    logistic_regression: Metrics | None = None
    report: Report | None = None


def examine(saved: Filter, tested: Calibrated, test_rows: Dataset) -> Findings:
    """Measure `tested`, which was trained as `saved` was, but without the test rows."""
    model = tested.filter
    test = metrics_of(model, test_rows)
    saved_recall = None
    if saved is not model:
        scores = saved.score(EncodedRows(test_rows.records.rows(test_rows.labels)))
        saved_recall = float((scores > saved.threshold).mean())
    validation = None
    if tested.held_out.positives.size:
        legitimate = highest(model.members, tested.held_out.legitimate)
        scores = np.append(legitimate, highest(model.members, tested.held_out.positives))
        validation = measure(scores, np.arange(len(scores)) >= len(legitimate), model.threshold)
    return Findings(
        tested_threshold=model.threshold,
        test=test,
        saved_recall=saved_recall,
        validation=validation,
        alarm=_alarm(saved, test.recall, saved_recall, int(test_rows.labels.sum())),
    )


def metrics_of(model: Filter, data: Dataset) -> Metrics:
    return measure(model.score(EncodedRows(data.records)), data.labels, model.threshold)


def _alarm(
    saved: Filter, tested_recall: float, saved_recall: float | None, n_positives: int
) -> str | None:
    recall = tested_recall if saved_recall is None else saved_recall
    if recall == 0:
        return (
            f"Warning: the filter catches nothing. At its threshold, {saved.threshold:g}, the "
            f"saved model flags none of the {n_positives:,} positive test rows"
        )
    if recall < FAR_LESS * tested_recall:
        return (
            f"Warning: the saved model catches far less than the tested one: {recall:.0%} of the "
            f"positive test rows, against {tested_recall:.0%}. Look for positive rows that are "
            "labelled legitimate among the test rows, which only the saved model was trained on"
        )
    return None
