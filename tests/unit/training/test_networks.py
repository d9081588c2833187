"""Networks as learners, on whole data and in minibatches."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from games import QUIET, mail, scale_game, weights
from lightning import Trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from advgame import (
    Adversary,
    BallAdversary,
    BoxAdversary,
    Game,
    InputError,
    InsertAdversary,
    LinearLearner,
    MinibatchModule,
    MLPLearner,
    ModuleLearner,
    RuleAdversary,
    ScaleAdversary,
    solve,
)
from advgame.losses import Antagonistic, CrossEntropy, Logistic, Targeted


def images(n=96):
    y = torch.arange(n) % 3
    x = torch.rand(n, 1, 3, 4) / 2
    x[torch.arange(n), 0, y] += 0.5
    return x, y


def network(reg=0.0):
    layers = [nn.Conv2d(1, 4, 2), nn.BatchNorm2d(4), nn.Tanh(), nn.Dropout(0.1), nn.Flatten()]
    return ModuleLearner(nn.Sequential(*layers, nn.Linear(24, 3)), reg, CrossEntropy())


def pgd(radius=0.1):
    return RuleAdversary(0.0, Antagonistic(), radius, radius, low=0, high=1)


@pytest.mark.parametrize("kind", ["nash", "minimax"])
def test_minibatches_approach_the_certified_equilibrium(kind):
    x, y = mail()
    game, learner = scale_game(x, y, 3.0, 2.0, kind=kind), LinearLearner(25, 3.0)
    solve(game, tol=1e-9)
    optimizer = partial(torch.optim.SGD, lr=2.0, momentum=0.5)
    scheduler = partial(torch.optim.lr_scheduler.ExponentialLR, gamma=0.98)
    module = MinibatchModule(learner, ScaleAdversary(2.0), kind, optimizer, scheduler, steps=4)
    loader = DataLoader(TensorDataset(torch.tensor(x), torch.tensor(y)), 60)
    Trainer(max_epochs=70, **QUIET).fit(module, loader)
    np.testing.assert_allclose(learner.action(), weights(game), atol=2e-3)


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_a_cnn_trains_and_validates_under_attack(precision):
    loader = DataLoader(TensorDataset(*images()), 32)
    module = MinibatchModule(
        network(), pgd(0.2), optimizer=partial(torch.optim.Adam, lr=0.03), steps=3
    )
    trainer = Trainer(max_epochs=6, precision=precision, **QUIET)
    trainer.fit(module, loader)
    before = copy.deepcopy(module.state_dict())
    [figures] = trainer.validate(module, loader, verbose=False)
    assert figures["validation/accuracy"] > 0.95
    assert figures["validation/robust_loss"] > 2 * figures["validation/loss"]
    assert figures["validation/learner_local_regret"] > 0
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)


def test_the_search_disturbs_nothing():
    module, (x, y) = MinibatchModule(network(), pgd()), images()
    module.learner.net[2].eval()
    state, modes = copy.deepcopy(module.state_dict()), [m.training for m in module.modules()]
    random = torch.get_rng_state()
    moved = module.attack(x, y)[1]
    assert torch.equal(torch.get_rng_state(), random)
    assert [m.training for m in module.modules()] == modes
    assert all(p.grad is None for p in module.parameters())
    torch.testing.assert_close(module.state_dict(), state, rtol=0, atol=0)
    assert moved.shape == x.shape
    assert (moved - x).abs().max() == pytest.approx(0.1, abs=1e-6)
    assert 0 <= moved.min() <= moved.max() <= 1


@pytest.mark.parametrize("shape", ["box", "ball"])
def test_against_a_linear_score_the_search_finds_the_closed_form(shape):
    net, x = nn.Linear(5, 1), torch.randn(8, 5)
    adversary = (
        BoxAdversary(0.0, None, -0.3, 0.3) if shape == "box" else BallAdversary(0.0, None, 0.3)
    )
    module = MinibatchModule(ModuleLearner(net), adversary, "minimax", steps=20)
    rows, moved = module.attack(x, torch.arange(8) % 2)
    w = net.weight.detach()
    best = w.sign() if shape == "box" else w / w.norm()
    assert rows.tolist() == [1, 3, 5, 7]
    torch.testing.assert_close(
        (moved - x[rows]) @ w.T, (-0.3 * best @ w.T).expand(4, 1), rtol=0.05, atol=0
    )


def test_a_targeted_adversary_reaches_its_class():
    x, y = images()
    module = MinibatchModule(network().eval(), BoxAdversary(0.001, Targeted(2), -3, 3), steps=20)
    assert (module(module.attack(x, y)[1]).argmax(1) == 2).float().mean() > 0.95


def test_with_two_classes_cross_entropy_is_the_logistic_loss():
    scores, y = torch.randn(9), torch.arange(9) % 2
    logits = torch.stack([0 * scores, scores], 1)
    torch.testing.assert_close(CrossEntropy()(logits, y), Logistic()(scores, 2 * y - 1))
    torch.testing.assert_close(
        CrossEntropy().opposed(logits, y), Logistic().opposed(scores, 2 * y - 1)
    )


@pytest.mark.parametrize("adversary", [ScaleAdversary, InsertAdversary, BallAdversary])
def test_sparse_minibatches_equal_dense_ones(adversary):
    x, y = map(torch.tensor, mail())
    x = x.clamp(min=0.01).float() if adversary is BallAdversary else x.float()
    first = MLPLearner(25)
    learners = [first, copy.deepcopy(first)]
    for learner, rows in zip(learners, (x, x.to_sparse()), strict=True):
        module = MinibatchModule(
            learner, adversary(), optimizer=partial(torch.optim.SGD, lr=0.5), n_rows=60
        )
        Trainer(max_epochs=2, **QUIET).fit(module, DataLoader([(rows, y)], None))
    torch.testing.assert_close(*(learner.action() for learner in learners))


def test_a_game_on_images_with_several_classes_has_only_local_estimates():
    game = Game(network(1.0), BoxAdversary(5.0, None, -0.1, 0.1), *images(30))
    result = solve(game, max_steps=15)
    assert (result.status, result.certificate.local, result.certificate.converged) == (
        "finished",
        True,
        False,
    )
    assert (game.learner.eval()(images()[0]).argmax(1) == images()[1]).double().mean() > 0.9


def test_a_free_adversary_is_for_minibatches_only():
    with pytest.raises(InputError, match="above 0"):
        Game(network(1.0), pgd(), *images())


def test_a_compiled_module_trains_as_a_plain_one_does():
    learners = [network()]
    learners.append(copy.deepcopy(learners[0]))
    plain, compiled = (MinibatchModule(learner, pgd(), steps=2) for learner in learners)
    loader = DataLoader(TensorDataset(*images()), 48)
    for module in (plain, torch.compile(compiled, backend="eager")):
        Trainer(max_epochs=1, **QUIET).fit(module, loader, loader)
    torch.testing.assert_close(*(learner.action() for learner in learners))


def test_a_state_dict_has_an_adversary_whose_parameters_last():
    class Shift(Adversary):
        def __init__(self):
            super().__init__()
            self.shift = nn.Parameter(torch.zeros(4))

        def forward(self, x):
            return x + self.shift

    trained, fresh = (MinibatchModule(network(), Shift()) for _ in range(2))
    Trainer(max_epochs=1, **QUIET).fit(trained, DataLoader(TensorDataset(*images()), 48))
    fresh.load_state_dict(trained.state_dict())
    assert fresh.game.adversary.shift.any()
    assert torch.equal(fresh.game.adversary.shift, trained.game.adversary.shift)
