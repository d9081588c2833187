"""Stage 5: the figures on the test rows, from a model that has not seen them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from advgame.data.dataset import Dataset
from advgame.data.options import Notes
from advgame.evaluation.baselines.lineup import CLEAN, begin_baselines, fit_baselines
from advgame.evaluation.metrics import Metrics, measure
from advgame.evaluation.report import Report, build_report
from advgame.filter.model import Filter
from advgame.pipeline.calibrate import Calibrated
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.tune import Tuning
from advgame.workers import Workers


@dataclass(frozen=True, kw_only=True)
class Findings:
    """How good a run's filter is.

    Attributes:
        test, logistic_regression: The tested filter, and plain logistic regression, on the test
            rows and each at its own threshold. The latter only with baselines.
        validation: The validation rows within the training rows, at the tested threshold.
        alarm: Says that the filter is of no use, if so.
        report: Only after tuning.
        baselines: The tuned baselines that are saved beside the model.
    """

    tested_threshold: float
    test: Metrics
    validation: Metrics | None
    alarm: str | None
    logistic_regression: Metrics | None = None
    report: Report | None = None
    baselines: dict[str, Filter] = field(default_factory=dict)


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
    tuning: Tuning | None,
    saved: Filter,
    tested: Filter,
    workers: Workers,
    notes: Notes,
) -> Findings:
    """Add the baselines, and after tuning the report."""
    settings: dict[str, dict[str, Any]] = {}
    if tuning is not None:
        settings = {name: tuned.settings for name, tuned in tuning.baselines.items()}
    elif prepared.wants_baselines:
        settings = {CLEAN: tested.record.settings}

    is_shared = prepared.team.size > 1  # then one rank has no more than the sample
    if settings and is_shared and prepared.is_sampled:
        notes.say("Warning: the baselines are trained on the tuning sample, and not on all rows")
    training = prepared.sample if is_shared else prepared.training
    rivals = fit_baselines(training, prepared.objective, settings, tested, workers)
    if rivals:
        findings = replace(findings, logistic_regression=_metrics(rivals[CLEAN], prepared.test))
    if tuning is None:
        return findings

    saved_rivals: Callable[[], dict[str, Filter]] = rivals.copy
    if is_shared:  # they would not have the saved model's features, so none is saved
        saved_rivals = dict
    elif settings and prepared.final is not prepared.training:
        saved_rivals = begin_baselines(prepared.final, prepared.objective, settings, saved, workers)
    report = build_report(tested, rivals, prepared.test, prepared.objective.budgets, notes.warnings)
    return replace(findings, report=report, baselines=saved_rivals())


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
