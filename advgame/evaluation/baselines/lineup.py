"""Which baselines stand beside a filter, and how they are tuned and fitted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from advgame.data.encoder import Encoder
from advgame.evaluation.baselines.linear import Bounded, LogisticRegression, TfidfSvm
from advgame.evaluation.baselines.retrained import Retrained, RetrainedLogistic
from advgame.evaluation.baselines.trees import FrozenTrees, MonotoneTrees, PlainTrees
from advgame.evaluation.calibration import Calibration, calibrate, fold_problems
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Encoded, Fold, Method, TrainingSet
from advgame.evaluation.tuning import TrialLog, Tuned, tune
from advgame.filter.model import Filter
from advgame.progress import progress
from advgame.workers import Workers

T = TypeVar("T")

CLEAN = "clean"  # the baseline that shows what robustness costs
PLAIN_TREES = "trees"  # the same, beside trees
MOST_SETBACKS = 2  # rungs that score worse, after which tuning turns back
RETRAINING_SETBACKS = 1  # its rungs lie twice as far apart
RETRAINING_ROUNDS = 15
TREE_RETRAINING_ROUNDS = 6
RETRAINING_TOL = 0.1  # of a loose bound. The draw of the copies moves the scores more


@dataclass(frozen=True)
class Baseline:
    """`title` follows the one before it in a table, and `short_title` stands alone.

    `effort` is about its time, as a multiple of a plain baseline's.
    """

    title: str
    short_title: str
    is_for_clean_data: bool = False
    is_trees: bool = False
    is_retrained: bool = False
    effort: int = 1


BASELINES = {
    PLAIN_TREES: Baseline("plain boosted trees", "plain trees", is_trees=True),
    "frozen_trees": Baseline("trees, on frozen columns", "frozen columns", is_trees=True),
    "monotone_trees": Baseline("trees, monotone", "monotone trees", is_trees=True),
    "retrained_trees": Baseline(
        "trees, retrained on attacks",
        "retrained trees",
        is_trees=True,
        is_retrained=True,
        effort=3,
    ),
    "logistic": Baseline("logistic regression", "logistic"),
    CLEAN: Baseline("logistic, tuned for clean data", "logistic, clean", is_for_clean_data=True),
    "retrained": Baseline(
        "logistic, retrained on attacks", "retrained", is_retrained=True, effort=3
    ),
    "non_negative": Baseline("logistic, with w ≥ 0", "w ≥ 0"),
    "bounded": Baseline("logistic, with tuned bounds", "tuned bounds", effort=3),
    "tfidf": Baseline("TF-IDF with a linear SVM", "TF-IDF SVM", is_for_clean_data=True),
}


def baseline_methods(budgets: list[int] | None, encoder: Encoder) -> dict[str, Method]:
    """Return how each baseline is trained that suits a filter with this encoder."""
    methods: dict[str, Method]
    if not encoder.is_scaled:
        methods = {PLAIN_TREES: PlainTrees()}
        if len(encoder.moves) < len(encoder.column_features):
            methods["frozen_trees"] = FrozenTrees()
        if any(move.direction for move in encoder.moves.values()):
            methods["monotone_trees"] = MonotoneTrees()
        retrained = Retrained(PlainTrees(), TREE_RETRAINING_ROUNDS, budgets)
        return methods | {"retrained_trees": retrained, CLEAN: LogisticRegression()}
    methods = {
        "logistic": LogisticRegression(),
        CLEAN: LogisticRegression(),
        "retrained": RetrainedLogistic(
            LogisticRegression(tol=RETRAINING_TOL), RETRAINING_ROUNDS, budgets
        ),
        "non_negative": LogisticRegression(lower=0.0),
    }
    if encoder.has_word_presence and not encoder.column_features:
        methods |= {"bounded": Bounded(), "tfidf": TfidfSvm()}
    return methods


def begin_tuning(
    training: TrainingSet,
    objective: Objective,
    workers: Workers,
    logs: Callable[[str], TrialLog | None] = lambda name: None,
) -> Callable[[], dict[str, Tuned]]:
    """Set the workers to tune each baseline as the game is, and return a function that waits.

    That makes logistic regression give up recall on clean data too. So it is also tuned without
    attacks, as TF-IDF is, to show the true price of robustness.
    """
    methods = baseline_methods(objective.budgets, training.encoder)
    tasks = {}
    for name in _slowest_first(methods):
        is_for_clean_data = BASELINES[name].is_for_clean_data
        its_objective = replace(objective, budgets=[0]) if is_for_clean_data else objective
        folds = _folds_for(name, training) if methods[name].ladders() else []
        most_setbacks = RETRAINING_SETBACKS if BASELINES[name].is_retrained else MOST_SETBACKS
        tasks[name] = (methods[name], folds, its_objective, logs(name), most_setbacks)
    return partial(_collected, workers.as_done(_tuned, tasks), methods, "Tuning the baselines")


def begin_fits(
    training: TrainingSet,
    objective: Objective,
    settings: dict[str, dict[str, Any]],
    reference: Filter,
    workers: Workers,
) -> Callable[[], dict[str, Filter]]:
    """Set the workers to train and calibrate the baselines that `settings` has.

    Return a function that waits for them. They are to stand beside `reference`.
    """
    untuned = baseline_methods(objective.budgets, training.encoder)
    methods = {name: untuned[name].with_settings(chosen) for name, chosen in settings.items()}
    tasks = {
        name: (methods[name], _rows_for(name, training), objective.target_fpr)
        for name in _slowest_first(methods)
    }
    results = workers.as_done(_calibrated, tasks)

    def as_filter(name: str, calibration: Calibration) -> Filter:
        encoder = _set_for(name, training).encoder
        return Filter(
            schema=reference.schema,
            encoder=encoder.with_suspicious_gaps(calibration.scorer.slopes),
            scorer=calibration.scorer,
            threshold=calibration.threshold,
            certificate={},
            record=replace(reference.record, settings=methods[name].settings()),
        )

    def wait() -> dict[str, Filter]:
        calibrations = _collected(results, methods, "Fitting the baselines")
        return {name: as_filter(name, each) for name, each in calibrations.items()}

    return wait


def _tuned(
    method: Method,
    folds: list[Fold],
    objective: Objective,
    log: TrialLog | None,
    most_setbacks: int,
) -> Tuned:
    return tune(method, folds, objective, Workers(), log, most_setbacks=most_setbacks)


def _calibrated(method: Method, rows: Encoded, target_fpr: float) -> Calibration:
    fold_models = list(map(method.train, fold_problems(rows)))
    return calibrate(method.train(rows.problem), fold_models, rows, target_fpr)


def _collected(results: Iterable[tuple[str, T]], names: Iterable[str], title: str) -> dict[str, T]:
    """Show the progress of the results, and return them in the order of the `names`."""
    efforts = {name: BASELINES[name].effort for name in names}
    by_name = {}
    with progress(None, title, "baselines", sum(efforts.values())) as bar:
        for name, result in results:
            by_name[name] = result
            bar.update(efforts[name])
    return {name: by_name[name] for name in efforts}


def _slowest_first(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: -BASELINES[name].effort)


def _set_for(name: str, training: TrainingSet) -> TrainingSet:
    return training if BASELINES[name].is_trees else training.scaled


def _folds_for(name: str, training: TrainingSet) -> list[Fold]:
    """Retraining takes many fits, so it has only the last fold that can validate it."""
    folds = [fold.unordered() for fold in _set_for(name, training).folds]
    if not BASELINES[name].is_retrained:
        return folds
    usable = [fold for fold in folds if fold.has_both_classes]
    return usable[-1:] or folds


def _rows_for(name: str, training: TrainingSet) -> Encoded:
    rows = _set_for(name, training)
    return Encoded(rows.problem, _folds_for(name, training), rows.views.unordered())
