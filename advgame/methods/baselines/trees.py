"""Boosted trees as a practitioner would grow them, with about LightGBM's defaults."""

from dataclasses import dataclass, replace

from advgame.filter.members.scorer import Scorer
from advgame.filter.trees.reach import groups_by_column, moves_by_column
from advgame.methods.method import Fit, Method
from advgame.methods.problem import Problem
from advgame.methods.trees.booster import Booster
from advgame.methods.trees.game import TreeGame
from advgame.methods.trees.growth import Growth
from advgame.methods.trees.method import tree_scorer
from advgame.methods.trees.setup import plain_game

GROWTH = Growth(depth=8, rate=0.15, reg=1.0, bins=64, column_share=0.7)
STAGES = 33


@dataclass(frozen=True)
class BoostedTrees(Method):
    """Any path may test any columns, and no row moves."""

    needs_scaling = False

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fit:
        stages = Booster(self.game(problem), STAGES)
        stages.run_alone()
        return Fit([tree_scorer(stages, problem)])

    def game(self, problem: Problem) -> TreeGame:
        return plain_game(problem, GROWTH)


class FrozenTrees(BoostedTrees):
    """Leaves out the words, and every column that can move."""

    def game(self, problem: Problem) -> TreeGame:
        moves = moves_by_column(problem.encoder, problem.encoder.moves)
        unused = frozenset([*moves, *groups_by_column(problem.encoder)])
        return replace(plain_game(problem, GROWTH, with_words=False), unused=unused)


class MonotoneTrees(FrozenTrees):
    """Also uses the columns that move one way, with a score that such a move can only raise."""

    def game(self, problem: Problem) -> TreeGame:
        moves = moves_by_column(problem.encoder, problem.encoder.moves)
        one_way = {column for column, move in moves.items() if move.direction}
        frozen = super().game(problem)
        return replace(frozen, moves=moves, monotone=True, unused=frozen.unused - one_way)
