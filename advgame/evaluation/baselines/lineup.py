"""Which baselines stand beside a filter, and how they are tuned and fitted."""

from dataclasses import dataclass, replace
from typing import Any

from advgame.data.encoder import Encoder
from advgame.evaluation.baselines.linear import Bounded, LogisticRegression, TfidfSvm
from advgame.evaluation.baselines.retrained import Retrained
from advgame.evaluation.baselines.trees import FrozenTrees, MonotoneTrees, PlainTrees
from advgame.evaluation.calibration import calibrate
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Method, TrainingSet
from advgame.evaluation.tuning import Tuned, tune
from advgame.filter.model import Filter

CLEAN = "clean"  # the baseline that shows what robustness costs
PLAIN_TREES = "trees"  # the same, beside trees
RETRAINING_ROUNDS = 15
TREE_RETRAINING_ROUNDS = 6


@dataclass(frozen=True)
class Baseline:
    """`title` follows the one before it in a table, and `short_title` stands alone."""

    title: str
    short_title: str
    is_for_clean_data: bool = False
    is_trees: bool = False


BASELINES = {
    PLAIN_TREES: Baseline("plain boosted trees", "plain trees", is_trees=True),
    "frozen_trees": Baseline("the same, on frozen columns", "frozen columns", is_trees=True),
    "monotone_trees": Baseline("the same, monotone", "monotone trees", is_trees=True),
    "retrained_trees": Baseline("the same, retrained on attacks", "retrained trees", is_trees=True),
    "logistic": Baseline("logistic regression", "logistic"),
    CLEAN: Baseline("logistic, tuned for clean data", "logistic, clean", is_for_clean_data=True),
    "retrained": Baseline("logistic, retrained on attacks", "retrained"),
    "non_negative": Baseline("logistic, with w ≥ 0", "w ≥ 0"),
    "bounded": Baseline("logistic, with tuned bounds", "tuned bounds"),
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
        "retrained": Retrained(LogisticRegression(), RETRAINING_ROUNDS, budgets),
        "non_negative": LogisticRegression(lower=0.0),
    }
    if encoder.has_word_presence and not encoder.column_features:
        methods |= {"bounded": Bounded(), "tfidf": TfidfSvm()}
    return methods


def tune_baselines(training: TrainingSet, objective: Objective) -> dict[str, Tuned]:
    """Choose each baseline's λ as the game's settings are chosen.

    That makes logistic regression give up recall on clean data too. So it is also tuned without
    attacks, as TF-IDF is, to show the true price of robustness.
    """
    tuned = {}
    for name, method in baseline_methods(objective.budgets, training.encoder).items():
        is_for_clean_data = BASELINES[name].is_for_clean_data
        its_objective = replace(objective, budgets=[0]) if is_for_clean_data else objective
        tuned[name] = tune(method, _rows_for(name, training).folds, its_objective, name)
    return tuned


def fit_baselines(
    training: TrainingSet,
    objective: Objective,
    settings: dict[str, dict[str, Any]],
    reference: Filter,
) -> dict[str, Filter]:
    """Train and calibrate the baselines that `settings` has, to stand beside `reference`."""
    methods = baseline_methods(objective.budgets, training.encoder)
    filters = {}
    for name, chosen in settings.items():
        method = methods[name].with_settings(chosen)
        rows = _rows_for(name, training)
        scorer = method.train(rows.problem)
        filters[name] = Filter(
            schema=reference.schema,
            encoder=rows.encoder.with_suspicious_gaps(scorer.slopes),
            scorer=scorer,
            threshold=calibrate(scorer, method, rows, objective.target_fpr).threshold,
            certificate={},
            record=replace(reference.record, settings=method.settings()),
        )
    return filters


def _rows_for(name: str, training: TrainingSet) -> TrainingSet:
    return training if BASELINES[name].is_trees else training.scaled
