"""Boosted trees as a practitioner would grow them, with about LightGBM's defaults."""

from dataclasses import dataclass, replace
from typing import Any, Self

from advgame.evaluation.problem import Problem
from advgame.evaluation.tree_problem import fit_trees, plain_game
from advgame.filter.scorers import Scorer
from advgame.player_spec import Ladders
from advgame.tree_game.game import TreeGame
from advgame.tree_game.grower import Growth
from advgame.trees.reach import moves_by_column

GROWTH = Growth(depth=8, rate=0.15, reg=0.1, bins=64, column_share=1.0)
STAGES = 33


@dataclass(frozen=True)
class PlainTrees:
    """Any path may test any columns, and no row moves."""

    def settings(self) -> dict[str, Any]:
        return {}

    def ladders(self) -> Ladders:
        return {}

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return self

    def train(self, problem: Problem, start: Scorer | None = None) -> Scorer:
        return fit_trees(self.game(problem), STAGES)

    def game(self, problem: Problem) -> TreeGame:
        return plain_game(problem, GROWTH)


class FrozenTrees(PlainTrees):
    """Leaves out the words, and every column that can move."""

    def game(self, problem: Problem) -> TreeGame:
        moves = moves_by_column(problem.encoder, problem.encoder.moves)
        return replace(plain_game(problem, GROWTH, with_words=False), unused=frozenset(moves))


class MonotoneTrees(FrozenTrees):
    """Also uses the columns that move one way, with a score that such a move can only raise."""

    def game(self, problem: Problem) -> TreeGame:
        moves = moves_by_column(problem.encoder, problem.encoder.moves)
        two_way = frozenset(column for column, move in moves.items() if not move.direction)
        return replace(super().game(problem), moves=moves, monotone=True, unused=two_way)
