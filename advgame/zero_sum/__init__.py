"""Zero-sum games by multiplicative weights, and boosting. The row player minimises."""

from advgame.zero_sum.boosting import BoostingClassifier
from advgame.zero_sum.experts import Experts
from advgame.zero_sum.matrix import solve
from advgame.zero_sum.oracle import solve_oracle
from advgame.zero_sum.solution import Solution
from advgame.zero_sum.weak import RandomHyperplane, Stump

__all__ = [
    "BoostingClassifier",
    "Experts",
    "RandomHyperplane",
    "Solution",
    "Stump",
    "solve",
    "solve_oracle",
]
