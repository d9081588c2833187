"""The evaluation attack against closed forms, whatever adversary has trained the learner."""

import pytest
import torch
from games import QUIET
from lightning import Trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import advgame
from advgame import BallAdversary, BoxAdversary, EvaluationAttack, MinibatchModule, ModuleLearner
from advgame.losses import CrossEntropy, Targeted


def figures_of(module, x, y):
    loader = DataLoader(TensorDataset(x, y), 150)
    [figures] = Trainer(**QUIET).test(module, loader, verbose=False)
    return {tag.removeprefix("test/"): value for tag, value in figures.items()}


def exact_accuracy(net, x, y, dual_norm, radius):
    """A linear model's lead over each class falls by the radius × the dual norm of their rows."""
    logits = net(x)
    leads = logits.gather(1, y[:, None]) - logits
    falls = radius * (net.weight[y][:, None] - net.weight).norm(dual_norm, dim=2)
    return ((leads - falls > 0).sum(1) == logits.shape[1] - 1).float().mean().item()


@pytest.mark.parametrize("shape", ["box", "ball"])
@pytest.mark.parametrize("training", [(0.0, None, 1), (300.0, None, 7), (1.0, Targeted(0), 3)])
def test_it_finds_every_error_of_a_linear_model_whatever_the_training_attack(shape, training):
    reg, loss, steps = training
    net, x = nn.Linear(12, 6), 2 * torch.randn(300, 12)
    y = net(x).argmax(1)
    adversary, dual_norm, radius = {
        "box": (BoxAdversary(reg, loss, -0.2, 0.2), 1, 0.2),
        "ball": (BallAdversary(reg, loss, 0.6), 2, 0.6),
    }[shape]
    module = MinibatchModule(ModuleLearner(net, 0, CrossEntropy()), adversary, steps=steps)
    figures = figures_of(module, x, y)
    exact = exact_accuracy(net, x, y, dual_norm, radius)
    assert figures["robust_accuracy"] == pytest.approx(exact, abs=1e-6)
    assert figures["accuracy"] == pytest.approx(1) and figures["reply_accuracy"] > exact > 0.2

    _, worst = module.worst_case(x, y)
    norm = {"box": torch.inf, "ball": 2}[shape]
    assert (worst - x).norm(norm, dim=1).max() <= radius + 1e-5
    assert (net(worst).argmax(1) == y).float().mean().item() == pytest.approx(exact)


def test_targeted_runs_find_what_the_first_run_misses():
    net, x = nn.Linear(12, 6), 2 * torch.randn(300, 12)
    net.weight.data[5] *= 3  # a class that is unlikely on many rows, and near to them
    y = net(x).argmax(1)
    learner = ModuleLearner(net, 0, CrossEntropy())

    def accuracy(targets):
        evaluation = EvaluationAttack(restarts=0, targets=targets)
        module = MinibatchModule(learner, BoxAdversary(0, None, -0.3, 0.3), evaluation=evaluation)
        return figures_of(module, x, y)["robust_accuracy"]

    assert accuracy(0) - 0.01 > accuracy(5) == pytest.approx(exact_accuracy(net, x, y, 1, 0.3))


def test_a_restart_leaves_a_point_without_a_gradient():
    class Bowl(advgame.Learner):
        def __init__(self):
            super().__init__(0)
            self.height = nn.Parameter(torch.ones(1))

        def forward(self, x):
            return self.height - x.square().sum(1)

    x, y = torch.zeros(8, 2), torch.ones(8)
    for targets, restarts, accuracy in ((0, 0, 1), (1, 0, 0), (0, 2, 6 / 8)):
        evaluation = EvaluationAttack(targets=targets, restarts=restarts)
        module = MinibatchModule(Bowl(), BoxAdversary(1, None, -1, 1), evaluation=evaluation)
        assert figures_of(module, x, y)["robust_accuracy"] == accuracy


def test_on_sparse_rows_it_keeps_each_rows_own_worst_case():
    net = nn.Linear(40, 1)
    x = (torch.rand(50, 40) < torch.rand(50, 1)).float()
    module = MinibatchModule(ModuleLearner(net), advgame.ScaleAdversary(1e6, radius=0.3))
    _, worst = module.worst_case(x.to_sparse(), torch.ones(50))
    torch.testing.assert_close(worst.to_dense(), x * (1 - 0.3 * net.weight.sign()))


def test_rows_that_share_a_parameter_get_one_action_without_its_price():
    class Shift(advgame.Adversary):
        def __init__(self):
            super().__init__(reg=1e4, lower=-0.5, upper=0.5)
            self.shift = nn.Parameter(torch.zeros(3))

        def forward(self, x):
            return x + self.shift

    net, x = nn.Linear(3, 1), torch.randn(150, 3)
    adversary = Shift()
    figures = figures_of(MinibatchModule(ModuleLearner(net), adversary), x, torch.ones(150))
    exact = (net(x) - 0.5 * net.weight.abs().sum() > 0).float().mean().item()
    assert figures["robust_accuracy"] == pytest.approx(exact)
    assert figures["reply_accuracy"] > exact + 0.1 and not adversary.shift.any()


def test_its_settings_are_checked(cli):
    code, _, err = cli("train", "+experiment=digits", "evaluation.steps=0")
    assert code == 3 and "steps must be 1 or more" in err


def test_it_searches_a_set_of_the_users_own():
    class Round(BoxAdversary):
        def project_(self):
            self.perturbation.data = self.perturbation.data.renorm(2, 0, 0.6)

    net, x = nn.Linear(12, 3), 2 * torch.randn(300, 12)
    y = net(x).argmax(1)
    module = MinibatchModule(ModuleLearner(net, 0, CrossEntropy()), Round(50.0, None, -1, 1))
    exact = exact_accuracy(net, x, y, 2, 0.6)
    assert figures_of(module, x, y)["robust_accuracy"] == pytest.approx(exact, abs=1e-6)


def test_with_shared_parameters_it_is_never_weaker_than_the_reply():
    class Shift(advgame.Adversary):
        def __init__(self):
            super().__init__(reg=0, lower=-0.1, upper=0.1)
            self.shift = nn.Parameter(torch.zeros(20))

        def forward(self, x):
            return x + self.shift

    for seed in range(12):
        torch.manual_seed(seed)
        net, x = nn.Sequential(nn.Linear(20, 8), nn.Tanh(), nn.Linear(8, 5)), torch.randn(60, 20)
        y = net(x).argmax(1).where(torch.rand(60) < 0.5, torch.randint(5, (60,)))
        module = MinibatchModule(ModuleLearner(net, loss=CrossEntropy()), Shift(), "minimax")
        moved = [attack(x, y)[1] for attack in (module.attack, module.worst_case)]
        after_reply, at_worst = ((net(rows).argmax(1) == y).sum() for rows in moved)
        assert at_worst <= after_reply
