"""Logistic regression, and what people do to it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from advgame.filter.members.linear import LinearScorer, TfidfScorer
from advgame.filter.members.scorer import Scorer
from advgame.game.linalg.implicit import Sum
from advgame.game.linalg.operator import Rows
from advgame.game.nash import NASH
from advgame.game.players.linear import LinearLearner
from advgame.game.rows import make_batch
from advgame.methods.learners.spec import LEARNER_REGS
from advgame.methods.method import Fit, Method
from advgame.methods.player_spec import DEFAULT_REG, SearchSpace
from advgame.methods.problem import Problem

FLOORS = (-1.0, -0.3, -0.1, -0.05, -0.03, -0.02, -0.01)
CEILINGS = (1.0, 0.5, 0.3, 0.2, 0.1, 0.05)
TOL = 1e-3  # any looser, and it tips close choices in tuning


@dataclass(frozen=True, kw_only=True)
class LogisticRegression(Method):
    """The best response to rows that do not move. `lower` and `upper` bound the weights."""

    learner_reg: float = DEFAULT_REG
    lower: float | None = None
    upper: float | None = None
    tol: float = TOL

    def settings(self) -> dict[str, Any]:
        return {"learner_reg": self.learner_reg}

    def search_space(self) -> SearchSpace:
        return {"learner_reg": LEARNER_REGS}

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(self, **{name: settings[name] for name in self.settings()})

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fit:
        return Fit([self.fit_to_sums(problem, [], start)])

    def fit_to_sums(self, problem: Problem, summands: list[Rows], start: Scorer | None) -> Scorer:
        """Fit to the rows that are those of the problem plus the `summands`."""
        learner = LinearLearner(
            problem.x.shape[1], self.learner_reg, lower=self.lower, upper=self.upper
        )
        if start is not None:
            learner.load_(start.tensors)
        rows = make_batch(problem.x, problem.y, problem.learner_costs, None, learner, NASH)
        rows = rows.with_rows(Sum([*summands, rows.x]))
        weights = learner.best_response([rows], self.tol).action.numpy()
        return LinearScorer.of(problem.encoder, weights)


@dataclass(frozen=True, kw_only=True)
class Bounded(LogisticRegression):
    """Tunes a box for the weights, so that no word can do much. That is the idea of Sec-SVM."""

    lower: float = -0.05
    upper: float = 0.3

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"lower": self.lower, "upper": self.upper}

    def search_space(self) -> SearchSpace:
        return {"lower": FLOORS, "upper": CEILINGS} | super().search_space()


@dataclass(frozen=True, kw_only=True)
class TfidfSvm(LogisticRegression):
    """scikit-learn's usual text classifier, on word presence and with C = 1 / λ."""

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fit:
        # Only the worker that fits this baseline waits for them.
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.svm import LinearSVC

        tfidf = TfidfTransformer()
        svm = LinearSVC(C=1 / self.learner_reg, dual=False)
        svm.fit(tfidf.fit_transform(problem.x), problem.y, problem.learner_costs)
        tensors = {"weight": svm.coef_[0], "bias": svm.intercept_, "idf": tfidf.idf_}
        return Fit([TfidfScorer(problem.encoder, tensors)])
