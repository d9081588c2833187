"""Adversarial retraining."""

from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse

from advgame.filter.members.scorer import Scorer
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.repeated import RepeatedRows
from advgame.methods.baselines.linear import LogisticRegression
from advgame.methods.method import Fit, Method
from advgame.methods.player_spec import SearchSpace
from advgame.methods.problem import Problem

COPIED_SHARE = 1 / 3  # of the positive rows, in each round


@dataclass(frozen=True)
class Retrained(Method):
    """Again and again, adds copies of positive rows that attack the latest model, and refits."""

    method: Method
    rounds: int
    budgets: list[int] | None

    @property
    def needs_scaling(self) -> bool:  # type: ignore[override]
        return self.method.needs_scaling

    def settings(self) -> dict[str, Any]:
        return self.method.settings()

    def search_space(self) -> SearchSpace:
        """Keep every second value, since a trial takes a fit for each round.

        Tuning walks towards a grid's end first, so that gets the large λ, whose fits are quick.
        """
        settings = self.settings()
        return {
            name: grid[grid.index(settings[name]) % 2 :: 2][::-1]
            for name, grid in self.method.search_space().items()
        }

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(self, method=self.method.with_settings(settings))

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fit:
        attack = problem.attacks.assumed
        budgets = [budget for budget in problem.attacks.budgets(attack, self.budgets) if budget]
        rng = np.random.default_rng(0)
        grown = self._growing(problem)
        # Each fit starts afresh. The latest model is a poor start, since the copies exploit it.
        model = self.method.fit(problem).scorer
        for budget in islice(cycle(budgets), self.rounds):
            rows = np.flatnonzero(problem.y & (rng.random(len(problem.y)) < COPIED_SHARE))
            model = grown.refit_with(rows, model.attacked(problem.x[rows], attack, budget))
        return Fit([model])

    def _growing(self, problem: Problem) -> "_WrittenOut | _AsChanges":
        return _WrittenOut(self.method, problem)


@dataclass(frozen=True)
class RetrainedLogistic(Retrained):
    """Retrains logistic regression without writing the copies out."""

    method: LogisticRegression

    def _growing(self, problem: Problem) -> "_AsChanges":
        return _AsChanges(self.method, problem)


class _WrittenOut:
    """A problem that grows by copies of its rows."""

    def __init__(self, method: Method, problem: Problem) -> None:
        self.method = method
        self.problem = problem

    def refit_with(self, rows: np.ndarray, features: Any) -> Scorer:
        self.problem = _with_copies(self.problem, rows, features)
        return self.method.fit(self.problem).scorer


class _AsChanges:
    """A problem that grows by the few changes of each copy, as a linear model allows."""

    def __init__(self, method: LogisticRegression, problem: Problem) -> None:
        self.method = method
        self.x = problem.x
        self.originals = as_matrix(problem.x)
        self.sources = torch.arange(len(problem.y))
        self.changes = replace(problem, x=sparse.csr_array(problem.x.shape))

    def refit_with(self, rows: np.ndarray, features: Any) -> Scorer:
        self.changes = _with_copies(self.changes, rows, sparse.csr_array(features - self.x[rows]))
        self.sources = torch.cat([self.sources, torch.from_numpy(rows)])
        repeated = RepeatedRows(
            self.originals, self.sources, torch.ones(len(self.sources)).double()
        )
        return self.method.fit_to_sums(self.changes, [repeated], start=None)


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
