"""The shortcuts that make the baselines quick leave their results alone."""

import numpy as np
from samples import mail_folders

from advgame.data.costs import Costs
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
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
