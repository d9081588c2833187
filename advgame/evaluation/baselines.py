"""The simpler filters that a game has to beat."""

from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from advgame.data.encoder import Encoder
from advgame.evaluation.calibration import calibrate
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Problem, TrainingSet
from advgame.evaluation.tuning import Tuned, tune
from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer, Scorer, TfidfScorer
from advgame.game.game import Game
from advgame.learners.spec import LEARNER_REGS
from advgame.player_spec import DEFAULT_REG, Ladders
from advgame.players.linear import LinearLearner
from advgame.players.scale import ScaleAdversary
from advgame.solvers.run import solve

CLEAN = "clean"  # the baseline that shows what robustness costs
TFIDF = "tfidf"
TITLES = {
    "logistic": "logistic regression",
    CLEAN: "the same, tuned for clean data",
    "retrained": "the same, retrained on attacks",
    "non_negative": "the same, with w ≥ 0",
    "bounded": "the same, with tuned bounds",
    TFIDF: "TF-IDF with a linear SVM",
}
SHORT_TITLES = {
    "logistic": "logistic",
    CLEAN: "logistic, clean",
    "retrained": "retrained",
    "non_negative": "w ≥ 0",
    "bounded": "tuned bounds",
    TFIDF: "TF-IDF SVM",
}
FLOORS = (-1.0, -0.3, -0.1, -0.05, -0.03, -0.02, -0.01)
CEILINGS = (1.0, 0.5, 0.3, 0.2, 0.1, 0.05)
RETRAINING_ROUNDS = 15
COPIED_SHARE = 1 / 3  # of the positive rows, in each round
TOL = 1e-3  # the bound is loose, and scores have settled long before


@dataclass(frozen=True, kw_only=True)
class LogisticRegression:
    """The game in which no row moves. `lower` and `upper` bound the weights."""

    learner_reg: float = DEFAULT_REG
    lower: float | None = None
    upper: float | None = None

    def settings(self) -> dict[str, Any]:
        return {"learner_reg": self.learner_reg}

    def ladders(self) -> Ladders:
        return {"learner_reg": LEARNER_REGS}

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(self, **{name: settings[name] for name in self.settings()})

    def train(self, problem: Problem, start: Scorer | None = None) -> Scorer:
        learner = LinearLearner(
            problem.x.shape[1], self.learner_reg, lower=self.lower, upper=self.upper
        )
        if start is not None:
            learner.load_(start.tensors)
        game = Game(
            learner,
            ScaleAdversary(),
            problem.x,
            problem.y,
            learner_costs=problem.learner_costs,
            movable=np.zeros_like(problem.y),
        )
        solve(game, tol=TOL)
        return LinearScorer.of(learner.action().numpy())


@dataclass(frozen=True, kw_only=True)
class Retrained(LogisticRegression):
    """Again and again, adds copies of positive rows that attack the latest model, and refits."""

    budgets: list[int] | None

    def train(self, problem: Problem, start: Scorer | None = None) -> Scorer:
        attack = problem.attacks.assumed
        budgets = [budget for budget in problem.attacks.budgets(attack, self.budgets) if budget]
        rng = np.random.default_rng(0)
        grown = problem
        model = super().train(problem)  # `start` has been fitted to other copies
        for budget in islice(cycle(budgets), RETRAINING_ROUNDS):
            rows = np.flatnonzero(problem.y & (rng.random(len(problem.y)) < COPIED_SHARE))
            grown = _with_copies(grown, rows, model.attacked(problem.x[rows], attack, budget))
            model = super().train(grown, model)
        return model


@dataclass(frozen=True, kw_only=True)
class Bounded(LogisticRegression):
    """Tunes a box for the weights, so that no word can do much. That is the idea of Sec-SVM."""

    lower: float = -0.05
    upper: float = 0.3

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"lower": self.lower, "upper": self.upper}

    def ladders(self) -> Ladders:
        return {"lower": FLOORS, "upper": CEILINGS} | super().ladders()


@dataclass(frozen=True, kw_only=True)
class TfidfSvm(LogisticRegression):
    """scikit-learn's usual text classifier, on word presence and with C = 1 / λ."""

    def train(self, problem: Problem, start: Scorer | None = None) -> Scorer:
        tfidf = TfidfTransformer()
        svm = LinearSVC(C=1 / self.learner_reg, dual=False)
        svm.fit(tfidf.fit_transform(problem.x), problem.y, problem.learner_costs)
        tensors = {"weight": svm.coef_[0], "bias": svm.intercept_, "idf": tfidf.idf_}
        return TfidfScorer(tensors, problem.x.shape[1])


def baseline_methods(budgets: list[int] | None, encoder: Encoder) -> dict[str, LogisticRegression]:
    """Return how each baseline of `TITLES` is trained. The last two are for words alone."""
    methods = {
        "logistic": LogisticRegression(),
        CLEAN: LogisticRegression(),
        "retrained": Retrained(budgets=budgets),
        "non_negative": LogisticRegression(lower=0.0),
    }
    if encoder.has_word_presence and not encoder.column_features:
        methods |= {"bounded": Bounded(), TFIDF: TfidfSvm()}
    return methods


def tune_baselines(training: TrainingSet, objective: Objective) -> dict[str, Tuned]:
    """Choose each baseline's λ as the game's settings are chosen.

    That makes logistic regression give up recall on clean data too. So it is also tuned without
    attacks, as TF-IDF is, to show the true price of robustness.
    """
    tuned = {}
    for name, method in baseline_methods(objective.budgets, training.encoder).items():
        its_objective = replace(objective, budgets=[0]) if name in (CLEAN, TFIDF) else objective
        tuned[name] = tune(method, training.folds, its_objective, name)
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
        scorer = method.train(training.problem)
        filters[name] = Filter(
            schema=reference.schema,
            encoder=training.encoder,
            scorer=scorer,
            threshold=calibrate(scorer, method, training, objective.target_fpr).threshold,
            certificate={},
            record=replace(reference.record, settings=method.settings()),
        )
    return filters


def _with_copies(problem: Problem, rows: np.ndarray, features: Any) -> Problem:
    """Append the indexed rows again, with other features."""
    stack = sparse.vstack if sparse.issparse(problem.x) else np.vstack
    every_row = np.concatenate([np.arange(len(problem.y)), rows])
    return replace(
        problem,
        x=stack([problem.x, features]),
        y=problem.y[every_row],
        learner_costs=problem.learner_costs[every_row],
        adversary_costs=problem.adversary_costs[every_row],
    )
