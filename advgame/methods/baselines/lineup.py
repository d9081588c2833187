"""Which baselines stand beside a filter."""

from collections.abc import Collection
from dataclasses import dataclass

from advgame.data.encoder import Encoder
from advgame.filter.trees.reach import groups_by_column
from advgame.methods.baselines.linear import Bounded, LogisticRegression, TfidfSvm
from advgame.methods.baselines.retrained import Retrained, RetrainedLogistic
from advgame.methods.baselines.trees import BoostedTrees, FrozenTrees, MonotoneTrees
from advgame.methods.method import Method

CLEAN = "clean"  # the baseline that shows what robustness costs
PLAIN_TREES = "trees"  # the same, beside trees
# The best first, by the results in docs/results.md.
PLAIN_MODELS = ("tfidf", PLAIN_TREES, CLEAN)
DEFENCES = ("bounded", "retrained_trees", "retrained")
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
    is_retrained: bool = False
    effort: int = 1


BASELINES = {
    PLAIN_TREES: Baseline("plain boosted trees", "plain trees"),
    "frozen_trees": Baseline("trees, on frozen columns", "frozen columns"),
    "monotone_trees": Baseline("trees, monotone", "monotone trees"),
    "retrained_trees": Baseline(
        "trees, retrained on attacks", "retrained trees", is_retrained=True, effort=3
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


def best_two(names: Collection[str]) -> list[str]:
    """Return the best plain model among some baselines, and the best simple defence."""
    return [next(name for name in ranked if name in names) for ranked in (PLAIN_MODELS, DEFENCES)]


def baseline_methods(budgets: list[int] | None, encoder: Encoder) -> dict[str, Method]:
    """Return how each baseline is trained that suits a filter with this encoder."""
    methods: dict[str, Method]
    if not encoder.is_scaled:
        methods = {PLAIN_TREES: BoostedTrees()}
        if len(encoder.moves) + len(groups_by_column(encoder)) < len(encoder.column_features):
            methods["frozen_trees"] = FrozenTrees()
        if any(move.direction for move in encoder.moves.values()):
            methods["monotone_trees"] = MonotoneTrees()
        retrained = Retrained(BoostedTrees(), TREE_RETRAINING_ROUNDS, budgets)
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
