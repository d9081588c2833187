"""The kinds of logistic regression that a game has to beat."""

from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from scipy import sparse

from advgame.evaluation.calibration import calibrate
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Problem, TrainingSet
from advgame.evaluation.tuning import Tuned, tune
from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer, Scorer
from advgame.game.game import Game
from advgame.learners.spec import LEARNER_REGS
from advgame.player_spec import DEFAULT_REG, Ladders
from advgame.players.linear import LinearLearner
from advgame.players.scale import ScaleAdversary
from advgame.solvers.run import solve

CLEAN = "clean"  # the baseline that shows what robustness costs
TITLES = {
    "logistic": "logistic regression",
    CLEAN: "the same, tuned for clean data",
    "retrained": "the same, retrained on attacks",
    "non_negative": "the same, with w ≥ 0",
}
RETRAINING_ROUNDS = 15
COPIED_SHARE = 1 / 3  # of the positive rows, in each round
TOL = 1e-3  # the bound is loose, and scores have settled long before


@dataclass(frozen=True, kw_only=True)
class LogisticRegression:
    """The game in which no row moves. `lower` bounds the weights."""

    learner_reg: float = DEFAULT_REG
    lower: float | None = None

    def settings(self) -> dict[str, Any]:
        return {"learner_reg": self.learner_reg}

    def ladders(self) -> Ladders:
        return {"learner_reg": LEARNER_REGS}

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(self, learner_reg=settings["learner_reg"])

    def train(self, problem: Problem, start: Scorer | None = None) -> Scorer:
        learner = LinearLearner(problem.x.shape[1], self.learner_reg, lower=self.lower)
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


def baseline_methods(budgets: list[int] | None) -> dict[str, LogisticRegression]:
    """Return how each baseline of `TITLES` is trained."""
    return {
        "logistic": LogisticRegression(),
        CLEAN: LogisticRegression(),
        "retrained": Retrained(budgets=budgets),
        "non_negative": LogisticRegression(lower=0.0),
    }


def tune_baselines(training: TrainingSet, objective: Objective) -> dict[str, Tuned]:
    """Choose each baseline's λ as the game's settings are chosen.

    That makes logistic regression give up recall on clean data too. So one more is tuned without
    attacks, to show the true price of robustness.
    """
    tuned = {}
    for name, method in baseline_methods(objective.budgets).items():
        its_objective = replace(objective, budgets=[0]) if name == CLEAN else objective
        tuned[name] = tune(method, training.folds, its_objective, name)
    return tuned


def fit_baselines(
    training: TrainingSet,
    objective: Objective,
    settings: dict[str, dict[str, Any]],
    reference: Filter,
) -> dict[str, Filter]:
    """Train and calibrate the baselines that `settings` has, to stand beside `reference`."""
    methods = baseline_methods(objective.budgets)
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
