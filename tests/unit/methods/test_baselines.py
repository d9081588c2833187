"""The shortcuts that make the baselines quick leave their results alone."""

import numpy as np
from samples import encoder_of, mail_folders
from scipy import sparse

from advgame.data.costs import Costs
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
from advgame.filter.members.linear import TfidfScorer
from advgame.methods.baselines import retrained
from advgame.methods.baselines.linear import LogisticRegression
from advgame.methods.problem import TrainingSet
from advgame.methods.threats.budget import BudgetThreat


def test_retraining_on_the_changes_equals_retraining_on_whole_copies():
    data = read(DataOptions(mail_folders()), RunLog(quiet=True))
    threat = BudgetThreat.from_config({"add": [0, 2, 5], "remove": [0, 1, 2]})
    problem = TrainingSet(data, Costs(), threat).problem
    plain = LogisticRegression(tol=1e-14)
    by_changes = (
        retrained.RetrainedLogistic(plain, rounds=1, budgets=None).fit(problem).scorer.slopes
    )
    by_copies = retrained.Retrained(plain, rounds=1, budgets=None).fit(problem).scorer.slopes
    np.testing.assert_allclose(by_changes, by_copies, atol=1e-5)
    assert np.abs(by_changes - plain.fit(problem).scorer.slopes).max() > 0.01


def test_pasting_any_amount_gives_a_row_every_innocent_word_that_may_be_added():
    rng = np.random.default_rng(0)
    tensors = {"weight": rng.normal(size=30), "idf": rng.uniform(1, 5, 30), "bias": np.ones(1)}
    scorer = TfidfScorer(encoder_of(30), tensors)
    x, editable = rng.random((20, 30)) < 0.2, np.arange(30) % 5 > 0
    pasted = x | editable & (tensors["weight"] < 0)
    scores = scorer.pasted_scores(sparse.csr_array(x.astype(float)), editable, count=None)
    np.testing.assert_allclose(scores, scorer(pasted.astype(float)))
