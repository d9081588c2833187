"""Trains the plain member of a text filter, against no attacker."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.length import FewWordsDiscount
from advgame.data.ngrams import Ngrams, spellings_of
from advgame.filter.members.plain import PlainText
from advgame.filter.members.scorer import Scorer
from advgame.game.losses import SquaredHinge
from advgame.game.nash import NASH
from advgame.game.players.linear import LinearLearner
from advgame.game.rows import make_batch
from advgame.methods.method import Fit, Method
from advgame.methods.problem import Problem

REG = 1.0  # from a third to three times this, validation finds no difference
# A text is nearly empty if it is shorter than most spam. These bound that number of words.
ENOUGH_WORDS = (12, 24)
SHORTEST_SPAM = 0.05
TOL = 1e-2  # of a loose bound


@dataclass(frozen=True)
class PlainTextMethod(Method):
    """A linear support vector machine on `Ngrams`."""

    def identity(self) -> Any:
        return PlainText.kind

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fit:
        texts = problem.texts
        assert texts is not None
        ranks = problem.shard.ranks
        distinct = texts.views.rows(texts.is_distinct)
        ngrams = Ngrams.fit(
            distinct, problem.y[texts.is_distinct], problem.encoder.vocabulary, ranks
        )
        x = sparse.hstack(ngrams.blocks(texts.views), format="csr")
        learner = LinearLearner(x.shape[1], REG, SquaredHinge())
        costs = problem.learner_costs
        rows = make_batch(x, problem.y, costs, None, learner, NASH, shard=problem.shard)
        weight, bias = np.split(learner.best_response([rows], TOL).action.numpy(), [-1])
        n_words = spellings_of(texts.views).n_words
        enough = np.quantile(ranks.joined(n_words[problem.y]), SHORTEST_SPAM).clip(*ENOUGH_WORDS)
        discount = FewWordsDiscount.fit(round(enough), x @ weight, n_words, problem.y, ranks)
        tensors = vars(ngrams) | {"weight": weight, "bias": bias}
        return Fit([PlainText(problem.encoder, tensors, {"discount": asdict(discount)})])
