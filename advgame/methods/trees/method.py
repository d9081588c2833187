"""The method that boosts trees against the best responses of the budget attacker."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from advgame.data.dataset import evenly_spaced
from advgame.data.encoder import Encoder
from advgame.data.length import LengthFactor
from advgame.filter.members.member import Member
from advgame.filter.members.passage import BestPassage
from advgame.filter.members.scorer import Scorer
from advgame.filter.members.trees import TreeScorer
from advgame.methods.game import FullBatchMethod
from advgame.methods.problem import Problem
from advgame.methods.threats.table_budget import TableBudgetThreat
from advgame.methods.trees.additive import AdditiveFit
from advgame.methods.trees.booster import Booster
from advgame.methods.trees.setup import game_against, thinned, with_blanked_rows
from advgame.methods.trees.spec import TreesSpec
from advgame.methods.trees.stages import Stages

MAX_ADAPTING_ROWS = 60_000  # each keeps a score for every bin of every movable column
MAX_ADDITIVE_ROWS = 15_000
CHECKED_ROWS = 10_000
MAX_TRAINED_OPTIONS = 4_000_000  # of all rows that adapt


@dataclass(frozen=True, kw_only=True)
class TreeMethod(FullBatchMethod[Stages]):
    needs_scaling = False
    takes_several_ranks = False

    learner: TreesSpec
    threat: TableBudgetThreat

    @property
    def suits_threads(self) -> bool:
        return True

    def checked(self, problem: Problem) -> Self:
        """A few rows show any wrong setting, and are quicker to cut into bins."""
        rows = evenly_spaced(np.arange(len(problem.y)), CHECKED_ROWS)
        return super().checked(problem.part(problem.name, rows))

    def begin(self, problem: Problem, start: Scorer | None = None) -> Stages:
        game = game_against(self.threat, problem, self.learner.growth)
        game = replace(game, monotone=self.learner.monotone, seed=self.seed)
        if problem.preprocessing.suits_rare_classes:
            most = _most_adapting_rows(problem.encoder)
            game = with_blanked_rows(thinned(game, game.adapting_shares > 0, most))
            if self.learner.additive:  # which visits every row in every update
                game = thinned(game, game.adapting_shares == 0, MAX_ADDITIVE_ROWS)
        stages = AdditiveFit if self.learner.additive else Booster
        return stages(game, self.options.max_steps)

    def members(self, stepwise: Stages, problem: Problem) -> list[Member]:
        trees = tree_scorer(stepwise, problem)
        if not (problem.has_word_order and problem.encoder.vocabulary):
            return [trees]
        weights = trees.tensors["weight"]
        length = LengthFactor.for_counts(problem.x[:, : len(weights)].sum(axis=1))
        tensors = {"weight": weights, "bias": np.zeros(1)}
        return [trees, BestPassage(problem.encoder, tensors, {"length": asdict(length)})]


def _most_adapting_rows(encoder: Encoder) -> int:
    if not encoder.has_actions:
        return MAX_ADAPTING_ROWS
    n_options = sum(group.n_options for group in encoder.actions.groups)
    return min(MAX_ADAPTING_ROWS, MAX_TRAINED_OPTIONS // n_options)


def tree_scorer(stages: Stages, problem: Problem) -> TreeScorer:
    """Return the trees that have been grown so far."""
    game = stages.game
    return TreeScorer.of(problem.encoder, game.grid, stages.forest(), game.word_weights)
