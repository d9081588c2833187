"""Users' own players, and the best responses of ours."""

import numpy as np
import pytest
import torch
from games import FORMS, mail, scale_game, weights
from torch import nn

from advgame import (
    Adversary,
    BoxAdversary,
    Game,
    InputError,
    Learner,
    LinearLearner,
    MLPLearner,
    ScaleAdversary,
    solve,
)
from advgame.losses import SmoothHinge
from advgame.training.metrics import auc

PAPER = [("nash", "relaxation"), ("minimax", "danskin"), ("nash", "gradient")]


class Wrapped(Learner):
    def __init__(self, *layers):
        super().__init__()
        self.net = nn.Sequential(*layers)

    def forward(self, x):
        return self.net(x)


class Shift(Adversary):
    def __init__(self, n_features):
        super().__init__(reg=50.0)
        self.shift = nn.Parameter(torch.zeros(n_features))

    def forward(self, x):
        return x * (1 + self.shift)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("kind", "solver"), PAPER)
def test_a_subclass_around_one_layer_finds_the_linear_equilibrium(kind, solver, form):
    x, y = mail()
    own = Game(Wrapped(nn.Linear(25, 1)), ScaleAdversary(5.0), FORMS[form](x), y, kind=kind)
    result = solve(own, solver, tol=1e-9, max_steps=500)
    exact = scale_game(x, y, 1.0, 5.0, kind=kind)
    solve(exact, tol=1e-10)
    assert (result.status, result.certificate.local) == ("finished", True)
    assert not result.certificate.converged
    np.testing.assert_allclose(weights(own), weights(exact), atol=2e-3)


@pytest.mark.parametrize(("kind", "solver"), PAPER)
@pytest.mark.parametrize(("learner", "form"), [("own", "dense"), ("shipped", "sparse")])
def test_a_network_trains_under_both_algorithms(learner, kind, solver, form):
    x, y = mail()
    layers = (nn.Linear(25, 4), nn.ReLU(), nn.Dropout(), nn.Linear(4, 1))
    network = Wrapped(*layers) if learner == "own" else MLPLearner(25, hidden=4)
    game = Game(network, ScaleAdversary(5.0), FORMS[form](x), y, kind=kind)
    assert solve(game, solver, max_steps=8).status == "finished"
    assert network.training
    assert auc(network.eval()(torch.tensor(x).float())[:, 0].detach(), y) > 0.9
    assert game.adversary.action().abs().max() > 0


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("kind", "solver"), PAPER)
def test_an_adversary_needs_only_forward(kind, solver, form):
    x, y = mail()
    game = Game(LinearLearner(25), Shift(25), FORMS[form](x), y, kind=kind)
    assert solve(game, solver).status == "finished"
    # It shrinks the words that speak for spam.
    assert game.adversary.shift.detach().double() @ game.learner.weight.detach() < -0.01


def test_an_operation_that_would_make_sparse_data_dense_is_refused():
    x, y = mail()
    with pytest.raises(InputError, match="dense"):
        Game(Wrapped(nn.Sigmoid(), nn.Linear(25, 1)), ScaleAdversary(), FORMS["sparse"](x), y)


def test_newton_refuses_a_network():
    with pytest.raises(InputError, match="linear learner"):
        solve(Game(MLPLearner(25), ScaleAdversary(), *mail()), "newton")


def test_an_overridden_penalty_loses_the_certificate():
    class Sparse(LinearLearner):
        def penalty(self):
            return super().penalty() + self.weight.abs().sum()

    assert Game(Sparse(25), ScaleAdversary(), *mail()).certify().local


@pytest.mark.parametrize("seed", range(10))
def test_the_antagonist_finds_the_global_maximum(seed):
    """With one feature, a fine grid over the box is an independent best response."""
    rng = np.random.default_rng(seed)
    x, w, reg = rng.uniform(0, 3, (41, 1)), rng.uniform(2, 8), 10 ** rng.uniform(-0.5, 1)
    y = np.arange(41) > 0
    game = Game(LinearLearner(1), BoxAdversary(reg, lower=-3, upper=3), x, y, kind="minimax")
    game.learner.play_(torch.tensor([w, 0.0], dtype=torch.float64))
    a = np.linspace(-3, 3, 60001)
    gains = (np.logaddexp(0, -w * (x[y] + a)) - reg / 2 * a**2).max(1).sum()
    response = game.adversary_response(1e-9)
    assert -response.cost == pytest.approx(gains, abs=1e-5)
    assert -response.cost + response.error >= gains - 1e-12


@pytest.mark.parametrize("seed", range(3))
def test_projections_are_feasible_and_idempotent(seed):
    torch.manual_seed(seed)
    x, y = mail()
    game = Game(LinearLearner(25, lower=0, upper=1), ScaleAdversary(), x, y)
    once = [p.project(3 * torch.randn_like(p.action())) for p in (game.learner, game.adversary)]
    assert torch.equal(game.learner.project(once[0]), once[0])
    assert torch.equal(game.adversary.project(once[1]), once[1])
    assert (once[0][:-1].min(), once[0][:-1].max()) == (0, 1)
    assert (once[1].abs().numpy() <= x[y].ravel() / 2).all()


def test_the_best_response_settles_where_newton_steps_would_cycle():
    """The smooth hinge's pull is flat on both sides of its corner."""
    game = Game(
        LinearLearner(1, intercept=False),
        BoxAdversary(0.1, SmoothHinge(), lower=-9, upper=9),
        [[3.0], [0.0]],
        [1, -1],
    )
    game.learner.weight.data[0] = 1.0
    # The cost ½ (1 + 3 + a)² + 0.05 a² is least at a = −4 / 1.1.
    assert game.adversary_response(1e-9).action.item() == pytest.approx(-4 / 1.1)
