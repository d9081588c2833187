"""The methods that the paper compares, and the Stackelberg game."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from advgame.estimator import GameClassifier
from advgame.study.invar_svm import InvarSVM


@dataclass(frozen=True)
class StudyMethod:
    """`make(reg, strength)` returns an estimator. `strengths` is the paper's range of λ− or K."""

    make: Callable[[float, Any], Any]
    strengths: tuple[Any, ...] = (None,)
    with_costs: bool = False
    is_in_paper: bool = True

    def fit(
        self, x: Any, y: np.ndarray, reg: float, strength: Any = None, sizes: Any = None
    ) -> Any:
        """Return the fitted estimator. With costs, a row counts in proportion to its size."""
        estimator = self.make(reg, strength)
        if self.with_costs:
            return estimator.fit(x, y, sample_weight=sizes / np.mean(sizes))
        return estimator.fit(x, y)


def _svm(reg: float, _: None) -> LinearSVC:
    return LinearSVC(C=1 / reg, loss="hinge", max_iter=SVM_MAX_ITER, random_state=0)


def _logistic(reg: float, _: None) -> LogisticRegression:
    # The fit is deterministic, but without a seed it would draw one from NumPy's global state.
    return LogisticRegression(C=1 / reg, solver="liblinear", random_state=0)


def _invar_svm(reg: float, k: int) -> InvarSVM:
    return InvarSVM(k=k, reg=reg, tol=INVAR_SVM_GAP)


def _minimax(reg: float, strength: float) -> GameClassifier:
    return GameClassifier("minimax", "scale", learner_reg=reg, adversary_reg=strength)


def _nash(reg: float, strength: float) -> GameClassifier:
    return GameClassifier("nash", "scale", learner_reg=reg, adversary_reg=strength)


def _stackelberg(reg: float, strength: float) -> GameClassifier:
    return GameClassifier("stackelberg", "scale", learner_reg=reg, adversary_reg=strength)


SVM_MAX_ITER = 20_000
INVAR_SVM_GAP = 0.01
# Each range runs from the weakest adversary to the strongest.
NASH_ADVERSARY_REGS = (5, 1, 0.5, 0.1, 0.05, 0.01, 0.005)
MINIMAX_ADVERSARY_REGS = (0.5, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001)
INVAR_SVM_STRENGTHS = (1, 5, 10, 20, 40, 80, 160)

REFERENCE = "LogReg"  # differences are taken from this method
STACKELBERG = "Stackelberg (not in the paper)"
METHODS = {
    "Nash": StudyMethod(_nash, strengths=NASH_ADVERSARY_REGS),
    REFERENCE: StudyMethod(_logistic),
    "Minimax": StudyMethod(_minimax, strengths=MINIMAX_ADVERSARY_REGS),
    "Invar-SVM": StudyMethod(_invar_svm, strengths=INVAR_SVM_STRENGTHS),
    "SVM": StudyMethod(_svm),
    "Nash with costs": StudyMethod(_nash, strengths=NASH_ADVERSARY_REGS, with_costs=True),
    "LogReg with costs": StudyMethod(_logistic, with_costs=True),
    "SVM with costs": StudyMethod(_svm, with_costs=True),
    STACKELBERG: StudyMethod(_stackelberg, strengths=NASH_ADVERSARY_REGS, is_in_paper=False),
}
