"""Stage 5: the figures on the test rows, from a model that has not seen them."""

from dataclasses import dataclass
from typing import Any

from advgame.data.dataset import Dataset
from advgame.data.options import Notes
from advgame.evaluation.baselines.lineup import CLEAN, fit_baselines
from advgame.evaluation.metrics import Metrics, measure
from advgame.evaluation.report import Report, build_report
from advgame.filter.model import Filter
from advgame.pipeline.calibrate import Calibrated, make_filter
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Recipe
from advgame.pipeline.tune import Tuning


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
    logistic_regression: Metrics | None
    validation: Metrics | None
    alarm: str | None
    report: Report | None
    baselines: dict[str, Filter]


def examine(
    prepared: Prepared, recipe: Recipe, tuning: Tuning | None, saved: Calibrated, notes: Notes
) -> Findings:
    """Train by `recipe` without the test rows, as `saved` was trained, and measure on them."""
    is_refitted = prepared.final is not prepared.training
    tested = _without_test_rows(prepared, recipe, notes) if is_refitted else saved
    model = tested.filter
    test = _metrics(model, prepared.test)
    alarm = _alarm(saved.filter, prepared, test)
    if alarm is not None:
        notes.say(alarm)

    settings: dict[str, dict[str, Any]] = (
        {CLEAN: recipe.settings()} if prepared.wants_baselines else {}
    )
    if tuning is not None:
        settings = {name: tuned.settings for name, tuned in tuning.baselines.items()}
    rivals = fit_baselines(prepared.training, prepared.objective, settings, model)
    report = None
    baselines = {}
    if tuning is not None:
        report = build_report(
            model, rivals, prepared.test, prepared.objective.budgets, notes.warnings
        )
        baselines = rivals
        if is_refitted:
            baselines = fit_baselines(prepared.final, prepared.objective, settings, saved.filter)

    calibration = tested.calibration
    validation = None
    if calibration.labels.any():
        validation = measure(calibration.scores, calibration.labels, model.threshold)
    return Findings(
        tested_threshold=model.threshold,
        test=test,
        logistic_regression=_metrics(rivals[CLEAN], prepared.test) if rivals else None,
        validation=validation,
        alarm=alarm,
        report=report,
        baselines=baselines,
    )


def _without_test_rows(prepared: Prepared, recipe: Recipe, notes: Notes) -> Calibrated:
    fitted = recipe.fit(prepared.training.problem)
    if not fitted.result.succeeded:
        notes.say(f"Warning: the model that was tested is not certified: {fitted.result.reason}")
    return make_filter(fitted, recipe, prepared.training, prepared.objective)


def _metrics(model: Filter, data: Dataset) -> Metrics:
    scores = model.score(data.records)
    return measure(scores, data.labels, model.threshold)


def _alarm(saved: Filter, prepared: Prepared, test: Metrics) -> str | None:
    problem = prepared.final.problem
    positives = prepared.final.views.rows(problem.y)
    if not (saved.scorer.score_views(positives) > saved.threshold).any():
        missed = f"{problem.y.sum():,} positive rows that it was trained on"
    elif test.recall == 0:
        missed = f"{prepared.test.labels.sum():,} positive test rows"
    else:
        return None
    return (
        f"Warning: the filter catches nothing. At target_fpr={prepared.objective.target_fpr:g} "
        f"it flags none of the {missed}"
    )
