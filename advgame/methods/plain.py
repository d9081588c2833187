"""Trains the plain members, against no attacker."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.length import FewWordsDiscount
from advgame.data.ngrams import Ngrams, spellings_of
from advgame.filter.members.member import Member
from advgame.filter.members.plain import PlainText
from advgame.filter.members.scorer import Scorer
from advgame.filter.members.trees import PlainTrees
from advgame.game.linalg.sparse import SparseMatrix
from advgame.game.losses import SquaredHinge
from advgame.game.nash import NASH
from advgame.game.players.linear import LinearLearner
from advgame.game.rows import make_batch
from advgame.methods.baselines.trees import GROWTH, BoostedTrees
from advgame.methods.method import Fit, Method
from advgame.methods.problem import Problem, Texts
from advgame.methods.trees.game import TreeGame
from advgame.methods.trees.setup import plain_game

REG = 1.0  # from a third to three times this, validation finds no difference
# A text is nearly empty if it is shorter than most spam. These bound that number of words.
ENOUGH_WORDS = (12, 24)
SHORTEST_SPAM = 0.05
TOL = 1e-2  # of a loose bound


@dataclass(frozen=True)
class PlainMethod(Method):
    """Fits a plain member to a problem's `texts`, and one to its columns if trees can take them."""

    def identity(self) -> Any:
        return "plain"

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fit:
        members: list[Member] = []
        if problem.texts is not None:
            members.append(_plain_text(problem, problem.texts))
        if not problem.encoder.is_scaled:
            trees = _TreesWithoutWords().fit(problem).scorer
            members.append(PlainTrees(problem.encoder, trees.tensors))
        return Fit(members)


class _TreesWithoutWords(BoostedTrees):
    def game(self, problem: Problem) -> TreeGame:
        return plain_game(problem, GROWTH, with_words=False)


def _plain_text(problem: Problem, texts: Texts) -> PlainText:
    """Fit a linear support vector machine to `Ngrams`."""
    ranks = problem.shard.ranks
    distinct = np.flatnonzero(texts.is_distinct)
    vocabulary = problem.encoder.vocabulary
    ngrams = Ngrams.fit(texts.views.rows(distinct), problem.y[distinct], vocabulary, ranks)
    learner = LinearLearner(len(ngrams.scales), REG, SquaredHinge())
    x = SparseMatrix.from_scipy(sparse.hstack(ngrams.blocks(texts.views), format="csr"))
    rows = make_batch(x, problem.y, problem.learner_costs, None, learner, NASH, shard=problem.shard)
    action = learner.best_response([rows], TOL).action
    margins = x.matvec(action[:-1]).numpy()
    weight, bias = np.split(action.numpy(), [-1])
    n_words = spellings_of(texts.views).n_words
    enough = np.quantile(ranks.joined(n_words[problem.y]), SHORTEST_SPAM).clip(*ENOUGH_WORDS)
    discount = FewWordsDiscount.fit(round(enough), margins, n_words, problem.y, ranks)
    tensors = vars(ngrams) | {"weight": weight, "bias": bias}
    return PlainText(problem.encoder, tensors, {"discount": asdict(discount)})
