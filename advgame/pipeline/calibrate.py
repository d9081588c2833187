"""Stage 4: the threshold that makes a filter of a fit."""

from dataclasses import asdict, dataclass, replace
from typing import TypeVar

from advgame.evaluation.calibration import Calibration, calibrate
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import TrainingSet
from advgame.filter.model import Filter
from advgame.filter.record import TrainingRecord
from advgame.filter.scorers import Scorer
from advgame.pipeline.recipe import Fitted, Recipe
from advgame.solvers.result import Result

R = TypeVar("R", bound=Recipe)


@dataclass(frozen=True)
class Calibrated:
    """A filter, and how its threshold was chosen."""

    filter: Filter
    calibration: Calibration


def with_steps_taken(recipe: R, result: Result) -> R:
    """Return the recipe that trains on other rows as the solve of `result` did.

    A network is whatever its last step left. Lightning's limits may have ended it early, and a
    resumed solve may have gone beyond the present limit.
    """
    steps_taken = sum(result.steps.values())
    limit = recipe.options.max_steps
    is_beyond_limit = limit is not None and steps_taken >= limit
    if result.certificate.converged:
        limit = None if is_beyond_limit else limit
    elif result.reached_limit or is_beyond_limit:
        limit = steps_taken
    return replace(recipe, options=replace(recipe.options, max_steps=limit))


def for_folds(recipe: R, is_certified: bool) -> R:
    """Return the recipe of the models that stand in for the saved one on unseen rows."""
    if not is_certified:
        return recipe
    tol = recipe.threat.fold_tol or recipe.options.tol
    # Any solver finds that equilibrium, so take the fastest.
    return replace(recipe, options=replace(recipe.options, solver="auto", tol=tol))


def make_filter(
    fitted: Fitted,
    fold_models: list[Scorer],
    recipe: Recipe,
    training: TrainingSet,
    objective: Objective,
) -> Calibrated:
    """Calibrate what `recipe` has fitted to `training`."""
    calibration = calibrate(fitted.scorer, fold_models, training.encoded, objective.target_fpr)
    if objective.threshold is not None:
        calibration = replace(calibration, threshold=objective.threshold, warnings=[])
    days = training.data.days
    record = TrainingRecord(
        learner=recipe.learner.export(),
        threat=recipe.threat.export(),
        settings=recipe.settings(),
        assumed=recipe.describe(training.encoder),
        costs=asdict(training.costs),
        tuning={"objective": objective.name, "budgets": objective.budgets},
        target_fpr=objective.target_fpr,
        rows=training.data.describe(),
        last_date=str(days.max()) if len(days) else None,
    )
    model = Filter(
        schema=training.data.schema,
        encoder=training.encoder.with_suspicious_gaps(fitted.scorer.slopes),
        scorer=calibration.scorer,
        threshold=calibration.threshold,
        certificate=asdict(fitted.result.certificate),
        record=record,
        operating_points=calibration.operating_points,
    )
    return Calibrated(model, calibration)
