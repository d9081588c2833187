"""Players and losses of a user's that are written in less careful ways."""

import numpy as np
import pytest
import torch
from samples import mail_folders
from torch import nn

import advgame
from advgame import Adversary, Game, InputError, Learner, LinearLearner, ScaleAdversary, solve
from advgame.losses import Loss

Y = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 3)) + Y[:, None]


class Shift(Adversary):
    def __init__(self, in_place):
        super().__init__()
        self.in_place = in_place
        self.shift = nn.Parameter(torch.zeros(3))

    def forward(self, x):
        return x.add_(self.shift) if self.in_place else x + self.shift


class Halving(Learner):
    def __init__(self, in_place):
        super().__init__()
        self.in_place = in_place
        self.weight = nn.Parameter(torch.zeros(3))

    def forward(self, x):
        return (x.div_(2) if self.in_place else x / 2) @ self.weight


@pytest.mark.parametrize("places", [(True, False), (False, True)])
def test_a_player_that_works_in_place_plays_the_same_game(places):
    def weights(learners_way, adversarys_way):
        game = Game(Halving(learners_way), Shift(adversarys_way), X, Y)
        solve(game, max_steps=5)
        return game.learner.action()

    torch.testing.assert_close(weights(*places), weights(False, False))


def test_a_loss_that_adds_up_its_rows_is_refused():
    class Summed(Loss):
        def forward(self, scores, y):
            return (scores - y).square().sum()

    with pytest.raises(InputError, match="one loss for each"):
        solve(Game(LinearLearner(3, loss=Summed()), ScaleAdversary(), X, Y))


class WithDropout(Learner):
    def __init__(self, n_features):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(n_features, 8), nn.Dropout(0.3), nn.Linear(8, 1))

    def forward(self, x):
        return self.net(x)


def test_a_network_with_dropout_resumes_to_the_unbroken_run():
    learner = f"learner._target_={__name__}.WithDropout"
    settings = (f"data.path={mail_folders()}", learner, "scheduler=constant", "batch_size=16")
    unbroken = advgame.train(*settings, "trainer.max_epochs=3").model
    advgame.train(*settings, "trainer.max_epochs=1", "output_dir=run")
    resumed = advgame.train("resume=true", "output_dir=run", "trainer.max_epochs=3").model
    for name, tensor in unbroken.scorer.tensors.items():
        np.testing.assert_allclose(resumed.scorer.tensors[name], tensor, atol=1e-7)
