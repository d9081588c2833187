"""Every documented method of a player counts on every path.

The first column tells the classes apart. Each learner here gives it up by one method. The plain
adversary erases it, and each of its subclasses is stopped from that by one method.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from games import QUIET
from lightning import Trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import advgame
from advgame import Game, GameModule, MinibatchModule, Response, solve
from advgame.losses import Logistic, Loss

Y = np.arange(80) % 2
X = np.random.default_rng(0).normal(size=(80, 2)) * [0.6, 1] + np.outer(2 * Y - 1, [0.8, 0.3])
EPOCHS = 15


class PlainLearner(advgame.Learner):
    def __init__(self, loss=None):
        super().__init__(3.0, loss)
        self.weight = nn.Parameter(torch.zeros(2))

    def forward(self, x):
        return x @ self.weight


class LearnerForward(PlainLearner):
    def forward(self, x):
        return x[:, 1] * self.weight[1]


class LearnerPenalty(PlainLearner):
    def penalty(self):
        return super().penalty() + 50 * self.weight[0].square()


class LearnerProx(PlainLearner):
    def penalty(self):
        return 30 * self.weight[0].abs().detach()  # so that only the proximal step can honour it

    def prox_(self, weight):
        self.weight.data[0] = nn.functional.softshrink(self.weight.data[0], 30 * weight)


class LearnerProject(PlainLearner):
    def project_(self):
        self.weight.data[0] = 0


class LearnerCost(PlainLearner):
    def cost(self, batches):
        return super().cost(batches) + 150 * self.weight[0].square()


class LearnerBestResponse(PlainLearner):
    def best_response(self, batches, tol):
        candidates = [self.weight.new_tensor([0, second]) for second in np.linspace(0, 1, 6)]
        return min(map(partial(self.response, batches), candidates), key=lambda each: each.cost)

    def response(self, batches, action):
        with self.playing(action):
            return Response(action, self.cost(batches).item())


class Timid(Loss):
    def forward(self, scores, y):
        return Logistic()(scores, y) + 3 * scores.square()


class LearnerLoss(PlainLearner):
    def __init__(self):
        super().__init__(Timid())


class PlainAdversary(advgame.PerturbationAdversary):
    def __init__(self, loss=None):
        super().__init__(0.01, loss)

    def limits(self, x):
        return x.by_column(x.values.new_tensor([-3, 0])), torch.zeros_like(x.values)


class AdversaryLimits(PlainAdversary):
    def limits(self, x):
        return torch.zeros_like(x.values), torch.zeros_like(x.values)


class AdversaryForward(PlainAdversary):
    def forward(self, x):
        return x + self.perturbation / 100


class AdversaryPenalty(PlainAdversary):
    def penalty(self):
        return 1000 * super().penalty()


class AdversaryProx(PlainAdversary):
    def penalty(self):
        return 1000 * self.row_sums(self.perturbation.abs().detach())

    def prox_(self, weight):
        self.perturbation.data = nn.functional.softshrink(self.perturbation.data, 1000 * weight)


class AdversaryProject(PlainAdversary):
    def project_(self):
        self.perturbation.data.clamp_(-0.01, 0)


class AdversaryCost(PlainAdversary):
    def cost(self, learner, batch):
        return self.effort(batch)


class AdversaryBestResponse(PlainAdversary):
    def best_response(self, learner, batch, tol):
        with self.playing(torch.zeros_like(self.action())):
            return Response(self.action(), self.cost(learner, batch).item())


class Friendly(Loss):
    def forward(self, scores, y):
        return Logistic()(scores, -y)


class AdversaryLoss(PlainAdversary):
    def __init__(self):
        super().__init__(Friendly())


def by_solve(learner, adversary, cli):
    game = Game(learner(), adversary(), X, Y)
    solve(game, tol=0.02, max_steps=8)
    return game.learner.weight


def by_game_module(learner, adversary, cli):
    module = GameModule(Game(learner(), adversary(), X, Y), tol=0.02, max_steps=8)
    Trainer(max_epochs=-1, **QUIET).fit(module)
    return module.learner.weight


def by_minibatch_module(learner, adversary, cli):
    sgd = partial(torch.optim.SGD, lr=0.2)
    module = MinibatchModule(learner(), adversary(), optimizer=sgd, steps=5)
    loader = DataLoader(TensorDataset(torch.tensor(X), torch.tensor(Y)), 40)
    Trainer(max_epochs=EPOCHS, **QUIET).fit(module, loader)
    return module.learner.weight


def by_fit(learner, adversary, cli):
    settings = ("optimizer=sgd", "optimizer.lr=0.1", "optimizer.momentum=0.5", "batch_size=16")
    limits = ("trainer.max_epochs=7", "trainer.limit_val_batches=0", "attack_steps=5")
    model = advgame.fit(X, Y, *settings, *limits, learner=learner, adversary=adversary)
    return model.scorer.tensors["weight"]


def by_command(learner, adversary, cli):
    pd.DataFrame({"first": X[:, 0], "second": X[:, 1], "label": Y}).to_csv("rows.csv", index=False)
    players = (
        f"learner._target_={__name__}.{learner.__name__}",
        f"adversary._target_={__name__}.{adversary.__name__}",
    )
    settings = ("adversary.reg=0.01", "tol=0.02", "max_steps=4", "baselines=false")
    code, _, err = cli("train", "data.path=rows.csv", *players, *settings, "output_dir=run")
    assert code == 0, err
    return advgame.load("run", learner).scorer.tensors["weight"]


PATHS = [by_solve, by_game_module, by_minibatch_module, by_fit, by_command]
PAIRS = [
    (PlainLearner, PlainAdversary, False),
    *((learner, AdversaryLimits, False) for learner in PlainLearner.__subclasses__()),
    *((PlainLearner, adversary, True) for adversary in PlainAdversary.__subclasses__()),
]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("learner", "adversary", "uses_first_column"), PAIRS)
def test_a_method_counts(learner, adversary, uses_first_column, path, cli):
    weight = path(learner, adversary, cli)[0].item()
    assert weight > 0.6 if uses_first_column else weight < 0.2
