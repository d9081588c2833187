"""The game in which the learner moves first, against SciPy, finite differences and grids."""

import itertools

import numpy as np
import pytest
import torch
from games import QUIET, mail, scale_game, weights
from lightning import Callback, Trainer
from samples import mail_folders
from scipy import sparse
from scipy.optimize import minimize

import advgame
from advgame import Game, GameClassifier, GameModule, InputError, LinearLearner, solve
from advgame.game.losses import NAMED_LOSSES
from advgame.game.stackelberg import leader_of

ADVERSARIES = {
    "scale": lambda loss: advgame.ScaleAdversary(0.7, loss),
    "box": lambda loss: advgame.BoxAdversary(0.7, loss, -0.3, 0.1),
    "insert": lambda loss: advgame.InsertAdversary(0.7, loss, explicit=True),
    "implicit edit": lambda loss: advgame.EditAdversary(
        0.7, loss, price=[1, 2, 0.5, np.inf, 1, 3], share=0.6, explicit=False
    ),
    "categories": lambda loss: advgame.RuleAdversary(0.7, loss, up=1, high=1, categories=[[0, 1]]),
}
LOSSES = {
    "logistic": lambda m: np.logaddexp(0, -m),
    "squared_hinge": lambda m: np.maximum(0, 1 - m) ** 2,
    "smooth_hinge": lambda m: np.where(m < 0, 0.5 - m, np.maximum(0, 1 - m) ** 2 / 2),
}


def cost_after_reply(game, action):
    """Through the players' own methods, which know nothing of a leader."""
    game.learner.play_(action)
    game.adversary.play_(game.adversary_response(1e-12).action)
    return game.costs()[0]


def small_game(adversary, loss, kind="stackelberg", **learner):
    x, y = mail(30, 6)
    costs = np.random.default_rng(1).uniform(0.5, 2, (2, 30))
    return Game(
        LinearLearner(6, 0.5, NAMED_LOSSES[loss](), **learner),
        ADVERSARIES[adversary](NAMED_LOSSES[loss]()),
        sparse.csr_array(x),
        y,
        kind=kind,
        learner_costs=costs[0],
        adversary_costs=costs[1],
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_the_implicit_gradient_equals_finite_differences(adversary, loss):
    game, action = small_game(adversary, loss), torch.randn(7, dtype=torch.float64)
    cost, gradient = leader_of(game).evaluate(action)
    differences = [
        (cost_after_reply(game, action + step) - cost_after_reply(game, action - step)) / 2e-4
        for step in 1e-4 * torch.eye(7, dtype=torch.float64)
    ]
    assert cost == pytest.approx(cost_after_reply(game, action))
    np.testing.assert_allclose(gradient, differences, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_moving_first_costs_less_and_certifies_the_reply(adversary, loss):
    nash, game = (small_game(adversary, loss, kind, lower=-1) for kind in ("nash", "stackelberg"))
    nash_cost = solve(nash).certificate.learner_cost
    result = solve(game)
    certificate = result.certificate
    assert (result.status, result.reached_limit) == ("finished", False)
    assert "local" in result.reason
    assert (certificate.local, certificate.converged, certificate.unique) == (True, False, False)
    assert certificate.reply_certified and game.certify().reply_certified
    assert certificate.learner_cost < nash_cost - 1e-3
    assert weights(game)[:-1].min() >= -1
    best = game.learner.action()
    for step in 1e-2 * torch.randn(30, 7):
        nearby = game.learner.project(best + step)
        assert cost_after_reply(game, nearby) > certificate.learner_cost - 1e-4


@pytest.mark.parametrize(("loss", "adversary_loss"), list(itertools.product(LOSSES, repeat=2)))
def test_a_tiny_game_ends_at_the_best_point_of_a_grid(loss, adversary_loss):
    x = np.array([[1.0, 0.2], [0.6, 1.0], [-0.4, 0.5], [0.1, 0.9], [0.2, 0.3]])
    y = np.array([1, 1, 1, -1, -1])
    moves = np.array(list(itertools.product(np.linspace(-0.3, 0.3, 61), repeat=2)))

    def leader_costs(ws):
        costs = LOSSES[loss](-ws @ x[3:].T).sum(1) + 0.1 * (ws**2).sum(1)
        for row in x[:3]:
            scores = ws @ (row + moves).T
            replies = (LOSSES[adversary_loss](-scores) + 2 * (moves**2).sum(1)).argmin(1)
            costs += LOSSES[loss](scores[np.arange(len(ws)), replies])
        return costs

    learner = LinearLearner(2, 0.2, NAMED_LOSSES[loss](), intercept=False)
    adversary = advgame.BoxAdversary(4.0, NAMED_LOSSES[adversary_loss](), -0.3, 0.3)
    game = Game(learner, adversary, x, y, kind="stackelberg")
    cost = solve(game).certificate.learner_cost
    grid = np.array(list(itertools.product(np.linspace(-1.5, 1.5, 31), repeat=2)))
    assert cost == pytest.approx(leader_costs(grid).min(), abs=0.02)
    assert cost == pytest.approx(leader_costs(weights(game)[None, :2])[0], abs=0.02)


def test_the_reply_is_scipys():
    x, y = mail(20, 4)
    game = scale_game(x, y, kind="stackelberg")
    moved = solve(game).strategy.rows.export()
    w, bias = weights(game)[:-1], weights(game)[-1]
    for row, reply in zip(x[y], moved, strict=True):
        found = minimize(
            lambda a, row=row: np.logaddexp(0, w @ (row + a) + bias) + a @ a / 2,
            np.zeros(4),
            bounds=[(-value / 2, value / 2) for value in row],
            tol=1e-12,
        )
        np.testing.assert_allclose(reply, row + found.x, atol=1e-4)


def test_a_bad_start_and_no_steps_still_give_the_nash_cost():
    nash, game = scale_game(*mail()), scale_game(*mail(), kind="stackelberg")
    game.learner.play_(10 * torch.randn(26))
    result = solve(game, max_steps=0)
    assert result.certificate.learner_cost == pytest.approx(
        solve(nash).certificate.learner_cost, 1e-3
    )
    assert game.certify().learner_regret > 0.1


def test_every_way_in_gives_the_same_weights():
    x, y = mail()
    game, module = (
        scale_game(x, y, kind="stackelberg"),
        GameModule(scale_game(x, y, kind="stackelberg")),
    )
    solve(game)
    Trainer(max_epochs=-1, **QUIET).fit(module)
    estimator = GameClassifier(game="stackelberg").fit(x, y)
    assert module.result.certificate.reply_certified and estimator.certificate_.reply_certified
    np.testing.assert_array_equal(weights(module.game), weights(game))
    np.testing.assert_array_equal(estimator.coef_[0], weights(game)[:-1])


def test_a_callback_that_moves_the_leader_ends_the_proof():
    class Shrink(Callback):
        def on_train_end(self, trainer, module):
            module.learner.weight.data /= 2

    module = GameModule(scale_game(*mail(), kind="stackelberg"))
    Trainer(max_epochs=-1, callbacks=[Shrink()], **QUIET).fit(module)
    assert not (module.result.succeeded or module.result.certificate.reply_certified)


def test_the_command_says_what_is_proven(cli):
    code, out, _ = cli("train", f"data.path={mail_folders()}", "game=stackelberg", "tune=false")
    assert code == 0
    assert "Leader       a local optimum" in out and "Follower     certified" in out
    _, out, _ = cli("train", "data.path=mail", "game=stackelberg", "tune=false", "max_steps=0")
    assert "short of a local optimum" in out


def test_what_has_no_exact_reply_is_refused():
    x, y = mail()
    network = Game(advgame.MLPLearner(25), advgame.ScaleAdversary(), x, y, kind="stackelberg")
    with pytest.raises(InputError, match="exact reply"):
        solve(network)
    with pytest.raises(InputError, match="not stackelberg"):
        solve(scale_game(x, y, kind="stackelberg"), "gradient")
    with pytest.raises(InputError, match="no minibatches"):
        advgame.MinibatchModule(LinearLearner(25), advgame.ScaleAdversary(), "stackelberg")
