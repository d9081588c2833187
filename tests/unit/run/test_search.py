"""Tuning and the store of fits, with a method whose model is its own score."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from samples import encoder_of

from advgame.filter.members.linear import LinearScorer
from advgame.methods.method import Fit, Method
from advgame.methods.problem import Fold, Problem
from advgame.run.search import tune
from advgame.run.store import FitStore

ENCODER = encoder_of(0)
FOLDS = [Fold(Problem(name, ENCODER, *[None] * 5), None, None) for name in "ab"]
PROBLEMS = [fold.problem for fold in FOLDS]


@dataclass(frozen=True)
class Lookup(Method):
    """The model's bias is `scores[value]`. `calls` lists each fit with its first bias."""

    scores: tuple
    value: int = 0
    calls: list = field(default_factory=list)

    def settings(self):
        return {"value": self.value}

    def search_space(self):
        return {"value": range(len(self.scores))}

    def with_settings(self, settings):
        return replace(self, **settings)

    def fit(self, problem, start=None):
        self.calls.append((problem.name, self.value, start and Bias.score(None, start)))
        return Fit([LinearScorer.of(ENCODER, np.array([self.scores[self.value]], float))])


class Bias:
    least_gain = 1e-3

    @staticmethod
    def score(fold, model):
        return model.tensors["bias"][0]


@pytest.mark.parametrize(
    ("scores", "best", "n_trials"),
    [((5, 4, 3, 9), 0, 3), ((5, 5, 5, 5, 9), 4, 5), ((5, 4, 6, 5, 9), 4, 5), ((5, 5.0005), 0, 2)],
)
def test_a_search_turns_back_after_setbacks_but_crosses_a_plateau(scores, best, n_trials):
    tuned = tune(Lookup(scores), FOLDS, Bias, FitStore(), most_setbacks=2)
    assert (tuned.settings["value"], len(tuned.trials)) == (best, n_trials)


def test_each_trial_is_fitted_once_from_its_neighbour_and_is_then_there_for_calibration():
    method, store = Lookup((1, 2, 3, 2), value=1), FitStore()
    tuned = tune(method, FOLDS, Bias, store)
    assert (tuned.settings, tuned.score) == ({"value": 2}, 3)
    on_one_fold = [call[1:] for call in method.calls if call[0] == "a"]
    assert on_one_fold == [(1, None), (2, 2), (3, 3), (0, 2)]
    fits = store.get(method.with_settings(tuned.settings).for_folds(), PROBLEMS)
    assert [Bias.score(None, fit.scorer) for fit in fits] == [3, 3]
    assert len(method.calls) == 8


def test_fits_outlive_their_store_unless_the_data_differs_or_a_file_is_damaged():
    method = Lookup((4,))
    FitStore(folder=Path("fits"), digest="one").get(method, PROBLEMS)
    [fit, _] = FitStore(folder=Path("fits"), digest="one").get(method, PROBLEMS)
    assert (Bias.score(None, fit.scorer), len(method.calls)) == (4, 2)

    file = next(Path("fits").iterdir())
    file.write_bytes(file.read_bytes()[:-3])
    FitStore(folder=Path("fits"), digest="one").get(method, PROBLEMS)
    assert len(method.calls) == 3
    FitStore(folder=Path("fits"), digest="other").get(method, PROBLEMS)
    assert len(method.calls) == 5
