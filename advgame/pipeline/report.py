"""Stage 5: the figures on the test rows, from a model that has not seen them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from advgame.data.dataset import Dataset
from advgame.data.options import Notes
from advgame.evaluation.baselines.lineup import CLEAN
from advgame.evaluation.metrics import Metrics, measure
from advgame.evaluation.report import Report, build_report
from advgame.filter.model import Filter
from advgame.pipeline.calibrate import Calibrated
from advgame.pipeline.prepare import Prepared


@dataclass(frozen=True, kw_only=True)
class Findings:
    """How good a run's filter is.

    Attributes:
        test, logistic_regression: The tested filter, and plain logistic regression, on the test
            rows and each at its own threshold. The latter only with baselines.
        validation: The validation rows within the training rows, at the tested threshold.
        alarm: Says that the filter is of no use, if so.
        report: Only after tuning.
    """

    tested_threshold: float
    test: Metrics
    validation: Metrics | None
    alarm: str | None
    logistic_regression: Metrics | None = None
    report: Report | None = None


def examine(prepared: Prepared, saved: Calibrated, tested: Calibrated, notes: Notes) -> Findings:
    """Measure `tested`, which was trained as `saved` was, but without the test rows."""
    model = tested.filter
    test = _metrics(model, prepared.test)
    alarm = _alarm(saved, prepared, test)
    if alarm is not None:
        notes.say(alarm)
    calibration = tested.calibration
    validation = None
    if calibration.labels.any():
        validation = measure(calibration.scores, calibration.labels, model.threshold)
    return Findings(tested_threshold=model.threshold, test=test, validation=validation, alarm=alarm)


def compared(
    findings: Findings,
    prepared: Prepared,
    tested: Filter,
    wait_for_baselines: Callable[[], dict[str, Filter]],
    notes: Notes,
) -> Findings:
    """Add plain logistic regression, and after tuning the report."""
    if prepared.wants_tuning:
        budgets = prepared.objective.budgets
        report = build_report(tested, wait_for_baselines, prepared.test, budgets, notes.warnings)
        findings = replace(findings, report=report)
    plain = wait_for_baselines().get(CLEAN)
    if plain is not None:
        findings = replace(findings, logistic_regression=_metrics(plain, prepared.test))
    return findings


def _metrics(model: Filter, data: Dataset) -> Metrics:
    scores = model.score(data.records)
    return measure(scores, data.labels, model.threshold)


def _alarm(saved: Calibrated, prepared: Prepared, test: Metrics) -> str | None:
    scores = saved.calibration.positive_scores
    if not (scores > saved.filter.threshold).any():
        missed = f"{len(scores):,} positive rows that it was trained on"
    elif test.recall == 0:
        missed = f"{prepared.test.labels.sum():,} positive test rows"
    else:
        return None
    return (
        f"Warning: the filter catches nothing. At target_fpr={prepared.objective.target_fpr:g} "
        f"it flags none of the {missed}"
    )
