"""The kinds of logistic regression that a game has to beat."""

import copy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from advgame.evaluation.tuning import LEARNER_REGS, Tuned, tune
from advgame.evaluation.validation import Fit, Problem, Settings, Validation
from advgame.filter.model import Filter
from advgame.filter.scorers import Scorer
from advgame.game.game import Game
from advgame.players.linear import LinearLearner
from advgame.players.perturbation import ScaleAdversary
from advgame.solvers.run import solve

TITLES = {
    "logistic": "logistic regression",
    "clean": "the same, tuned for clean data",
    "retrained": "the same, retrained on attacks",
    "non_negative": "the same, with w ≥ 0",
}
ROUNDS = 15
COPIED = 1 / 3  # of the positive rows, in each round
TOL = 1e-3  # the bound is loose, and scores have settled long before


def logistic(
    problem: Problem, settings: Settings, start: Scorer | None, lower: float | None = None
) -> Scorer:
    """Fit logistic regression, which is the game in which no row moves."""
    return _fit(
        problem.x, problem.y, problem.factors.learner, settings["learner_reg"], start, lower
    )


def retrained(
    problem: Problem, settings: Settings, start: Scorer | None, budgets: list[int] | None
) -> Scorer:
    """Again and again, add copies of positive rows that attack the latest model, and refit."""
    x, y, weights, attacks = problem.x, problem.y, problem.factors.learner, problem.attacks
    sizes, rng = attacks.budgets(attacks.names[0], budgets)[1:], np.random.default_rng(0)
    model, stack = (
        logistic(problem, settings, None),
        sparse.vstack if sparse.issparse(x) else np.vstack,
    )
    for k in (sizes * ROUNDS)[:ROUNDS]:
        rows = np.flatnonzero(problem.y & (rng.random(len(problem.y)) < COPIED))
        x = stack([x, attacks.apply(attacks.names[0], problem.x[rows], model.slopes, k)])
        y, weights = np.concatenate([y, y[rows]]), np.concatenate([weights, weights[rows]])
        model = _fit(x, y, weights, settings["learner_reg"], model, None)
    return model


def baseline_fits(budgets: list[int] | None) -> dict[str, Fit]:
    """Return how each baseline is trained."""
    return {
        "logistic": logistic,
        "clean": logistic,
        "retrained": partial(retrained, budgets=budgets),
        "non_negative": partial(logistic, lower=0.0),
    }


def tune_baselines(validation: Validation) -> dict[str, Tuned]:
    """Choose each baseline's λ as the game's settings are chosen.

    That makes logistic regression give up recall on clean data too. So one more is tuned without
    attacks, to show the true price of robustness.
    """
    clean, found = copy.copy(validation), {}
    clean.budgets = [0]
    for name, fit in baseline_fits(validation.budgets).items():
        own, ladders = clean if name == "clean" else validation, {"learner_reg": LEARNER_REGS}
        found[name] = tune(own, fit, {"learner_reg": 3.0}, ladders, name)
    return found


def fit_baselines(
    validation: Validation, problem: Problem, chosen: dict[str, Settings], like: Filter
) -> dict[str, Filter]:
    """Train baselines with the `chosen` settings, and give each its own threshold."""
    fits, found = baseline_fits(validation.budgets), {}
    for name, settings in chosen.items():
        threshold = validation.threshold(name, fits[name], settings)
        scorer, training = (
            fits[name](problem, settings, None),
            like.training | {"settings": settings},
        )
        found[name] = Filter(like.schema, problem.encoder, scorer, threshold, {}, training)
    return found


def _fit(
    x: Any, y: np.ndarray, weights: np.ndarray, reg: float, start: Scorer | None, lower: Any
) -> Scorer:
    learner = LinearLearner(x.shape[1], reg, lower=lower)
    if start is not None:
        learner.load_(start.tensors)
    solve(Game(learner, ScaleAdversary(), x, y, learner_costs=weights, movable=0 * y), tol=TOL)
    return Scorer.linear(learner.action().numpy())
