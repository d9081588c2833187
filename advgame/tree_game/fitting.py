"""Chooses how a game's trees are fitted."""

from advgame.filter.tree_scorer import TreeScorer
from advgame.tree_game.additive import AdditiveFit
from advgame.tree_game.booster import Booster
from advgame.tree_game.game import TreeGame
from advgame.tree_game.stages import Stages


def stages_of(game: TreeGame) -> Stages:
    return AdditiveFit(game) if game.growth.additive else Booster(game)


def scorer_of(stages: Stages) -> TreeScorer:
    return TreeScorer.of(stages.game.grid, stages.forest(), stages.game.word_weights)
