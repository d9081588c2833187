"""The shortcuts that make the baselines quick leave their results alone."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from samples import mail_folders

from advgame.data.costs import Costs
from advgame.data.options import DataOptions, Notes
from advgame.data.read import read
from advgame.evaluation.baselines import retrained
from advgame.evaluation.baselines.linear import LogisticRegression
from advgame.evaluation.problem import Fold, TrainingSet
from advgame.evaluation.tuning import tune
from advgame.threats.budget import BudgetThreat
from advgame.workers import Workers


def test_retraining_on_the_changes_equals_retraining_on_whole_copies():
    data = read(DataOptions(mail_folders()), Notes(quiet=True))
    threat = BudgetThreat.from_config({"add": [0, 2, 5], "remove": [0, 1, 2]})
    problem = TrainingSet(data, Costs(), threat).problem
    plain = LogisticRegression(tol=1e-14)
    by_changes = retrained.RetrainedLogistic(plain, rounds=1, budgets=None).train(problem).slopes
    by_copies = retrained.Retrained(plain, rounds=1, budgets=None).train(problem).slopes
    np.testing.assert_allclose(by_changes, by_copies, atol=1e-5)
    assert np.abs(by_changes - plain.train(problem).slopes).max() > 0.01


@dataclass(frozen=True)
class Ladder:
    """A method whose model is its own score, and the objective that reads it."""

    scores: tuple
    rung: int = 0
    least_gain = 1e-3

    def settings(self):
        return {"rung": self.rung}

    def ladders(self):
        return {"rung": range(len(self.scores))}

    def with_settings(self, settings):
        return replace(self, **settings)

    def train(self, problem, start):
        return self.scores[self.rung]

    def score(self, fold, model):
        return model


@pytest.mark.parametrize(
    ("scores", "best", "n_trials"),
    [((5, 4, 3, 9), 0, 3), ((5, 5, 5, 5, 9), 4, 5), ((5, 4, 6, 5, 9), 4, 5)],
)
def test_a_search_turns_back_after_setbacks_but_crosses_a_plateau(scores, best, n_trials):
    method = Ladder(scores)
    tuned = tune(method, [Fold(None, None, None)], method, Workers(), most_setbacks=2)
    assert (tuned.settings["rung"], len(tuned.trials)) == (best, n_trials)
