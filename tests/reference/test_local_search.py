"""Players without an oracle, against cvxpy and closed forms."""

from functools import partial

import cvxpy as cp
import numpy as np
import pytest
import torch
from games import QUIET
from lightning import Trainer
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import softshrink
from torch.utils.data import DataLoader, TensorDataset

from advgame import (
    Adversary,
    BoxAdversary,
    BudgetAdversary,
    Game,
    InputError,
    LinearLearner,
    MinibatchModule,
    Response,
    solve,
)
from advgame.losses import Logistic, Loss, Trades

Y = np.arange(120) % 2
X = np.random.default_rng(0).normal(size=(120, 8)) + np.outer(Y, np.linspace(0, 1.5, 8) ** 2)
LOADER = DataLoader(TensorDataset(torch.tensor(X), torch.tensor(Y)), 120)


class Kinked(BoxAdversary):
    def penalty(self):
        return self.row_sums(self.perturbation.abs())


class Proximal(Kinked):
    def prox_(self, weight):
        self.perturbation.data = softshrink(self.perturbation.data, weight)


def least_l1_cost(game, price=0.4, reach=0.5):
    w, bias = game.learner.weight.detach().numpy(), game.learner.bias.item()
    change = cp.Variable(X[Y == 1].shape)
    cost = cp.sum(cp.logistic((X[Y == 1] + change) @ w + bias)) + price * cp.sum(cp.abs(change))
    return cp.Problem(cp.Minimize(cost), [cp.abs(change) <= reach]).solve(cp.CLARABEL)


@pytest.mark.parametrize("solver", ["gradient", "relaxation", "extragradient"])
def test_an_l1_attacker_with_its_proximal_step_reaches_the_optimum(solver):
    game = Game(LinearLearner(8), Proximal(0.4, None, -0.5, 0.5), X, Y)
    result = solve(game, solver)
    assert result.status == "finished"
    assert result.certificate.adversary_cost == pytest.approx(least_l1_cost(game), rel=1e-3)
    assert 0.3 < (game.adversary.perturbation == 0).double().mean() < 0.95


@pytest.mark.parametrize("solver", ["gradient", "relaxation"])
def test_without_it_the_solve_stalls_and_owns_to_its_regret(solver):
    game = Game(LinearLearner(8), Kinked(0.4, None, -0.5, 0.5), X, Y)
    result = solve(game, solver)
    assert result.status == "stalled" and "prox_" in result.reason
    true_regret = result.certificate.adversary_cost - least_l1_cost(game)
    assert result.certificate.adversary_regret > true_regret / 2 > 0


def test_where_the_reply_jumps_the_extragradient_method_finds_the_equilibrium():
    """The learner ties its weights there, so that the attacker has no one best column."""
    game = Game(LinearLearner(8), Proximal(0.2, None, -2, 2), X, Y)
    assert solve(game, handover=False).status == "stalled"
    result = solve(game, tol=1e-5)
    assert (result.status, list(result.steps)[-1]) == ("finished", "extragradient")
    assert result.certificate.adversary_cost == pytest.approx(least_l1_cost(game, 0.2, 2), rel=1e-4)
    faced = np.vstack([X[Y == 0], game.strategy().rows.export()])
    retrained = LogisticRegression(fit_intercept=False, tol=1e-8)
    retrained.fit(np.c_[faced, np.ones(120)], np.sort(Y))
    np.testing.assert_allclose(game.learner.action(), retrained.coef_[0], atol=0.01)


def test_the_proximal_step_allows_for_cost_factors_in_the_minimax_game():
    costs = np.where(np.arange(120) % 4 == 1, 5.0, 1.0)
    actions = []
    for learner_costs in (None, costs):
        game = Game(
            LinearLearner(8),
            Proximal(0.1, None, -0.5, 0.5),
            X,
            Y,
            kind="minimax",
            learner_costs=learner_costs,
        )
        game.learner.weight.data = torch.linspace(0, 0.6, 8).double()
        actions.append(game.adversary_response(1e-8).action)
    assert actions[0].any()
    torch.testing.assert_close(*actions)


class Lasso(LinearLearner):
    def penalty(self):
        return self.weight.abs().sum()

    def prox_(self, weight):
        self.weight.data = softshrink(self.weight.data, weight)


@pytest.mark.parametrize("way", ["gradient", "danskin", "relaxation", "sgd", "adam"])
def test_a_lasso_finds_the_sparse_optimum(way):
    w, bias = cp.Variable(8), cp.Variable()
    cost = cp.sum(cp.logistic(-cp.multiply(2 * Y - 1, X @ w + bias))) + 8 * cp.norm1(w)
    cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL)
    learner, idle = Lasso(8, reg=8.0), BoxAdversary(1.0, None, 0, 0)
    if way in ("sgd", "adam"):
        optimizers = {"sgd": (torch.optim.SGD, 2.0), "adam": (torch.optim.Adam, 0.15)}
        optimizer, rate = optimizers[way]
        slowing = partial(torch.optim.lr_scheduler.ExponentialLR, gamma=0.985)
        module = MinibatchModule(learner, idle, "nash", partial(optimizer, lr=rate), slowing, 1)
        Trainer(max_epochs=120, **QUIET).fit(module, LOADER)
    else:
        kind = "minimax" if way == "danskin" else "nash"
        solve(Game(learner, idle, X, Y, kind=kind), way, tol=1e-8, max_steps=300)
    np.testing.assert_allclose(learner.weight.detach(), w.value, atol=0.01)
    assert way == "adam" or (learner.weight == 0).sum() == (np.abs(w.value) < 1e-6).sum() > 1


class ZeroOne(Loss):
    def forward(self, scores, y):
        return (scores * y <= 0).to(scores)


class Sign(Loss):
    def forward(self, scores, y):
        return (1 - torch.sign(scores * y)) / 2


@pytest.mark.parametrize("loss", [ZeroOne, Sign])
@pytest.mark.parametrize("role", ["learner", "adversary"])
def test_a_flat_loss_is_refused(loss, role):
    def players():
        losses = {"learner": None, "adversary": None, role: loss()}
        return LinearLearner(8, loss=losses["learner"]), BoxAdversary(1, losses["adversary"], -1, 1)

    message = f"{role}'s loss {loss.__name__} is flat"
    with pytest.raises(InputError, match=message):
        Game(*players(), X, Y)
    with pytest.raises(InputError, match=message):
        Trainer(max_epochs=1, **QUIET).fit(MinibatchModule(*players()), LOADER)


def test_a_budget_adversary_with_a_method_that_would_not_count_is_refused():
    class Lazy(BudgetAdversary):
        def best_response(self, learner, batch, tol): ...

    with pytest.raises(InputError, match="Lazy replaces a method"):
        MinibatchModule(LinearLearner(8), Lazy())


def test_trades_is_the_papers_loss():
    clean, attacked, y = torch.randn(7, 4), torch.randn(7, 4), torch.arange(7) % 4
    functional = torch.nn.functional
    divergence = functional.kl_div(attacked.log_softmax(1), clean.softmax(1), reduction="batchmean")
    expected = functional.cross_entropy(clean, y) + 2.5 * divergence
    torch.testing.assert_close(Trades(2.5)(attacked, y, clean).mean(), expected)

    bernoulli = [torch.distributions.Bernoulli(logits=each[:, 0]) for each in (clean, attacked)]
    expected = functional.softplus(-clean[:, 0]) + torch.distributions.kl_divergence(*bernoulli)
    losses = Trades(1.0, Logistic())(attacked[:, 0], torch.ones(7), clean[:, 0])
    torch.testing.assert_close(losses, expected)


def test_a_priced_adversary_leaves_the_clean_rows_under_trades():
    """No change has no gradient there, and is the adversary's worst action."""
    learner = LinearLearner(8, loss=Trades(6.0, Logistic()))
    learner.weight.data += 0.3
    game = Game(learner, BoxAdversary(0.01, None, -0.2, 0.2), X, Y, kind="minimax")
    assert game.adversary_response(1e-3).action.abs().mean() > 0.19
    module = MinibatchModule(learner, BoxAdversary(0.01, None, -0.2, 0.2), "minimax")
    _, moved = module.attack(X, Y)
    assert (moved - torch.tensor(X[Y == 1])).abs().mean() > 0.15


def test_a_flat_cost_is_refused():
    class Counting(BoxAdversary):
        def cost(self, learner, batch):
            return (learner.scores(self.perturb(batch).x) > 0).sum() + self.effort(batch)

    with pytest.raises(InputError, match="adversary's cost is flat"):
        Game(LinearLearner(8), Counting(0.01, None, -3, 3), X, Y)


@pytest.mark.parametrize(
    ("reply", "message"),
    [(lambda zeros: zeros, "must return"), (lambda zeros: Response(zeros + 5, 0), "outside")],
)
def test_a_wrong_response_is_refused(reply, message):
    class Wrong(BoxAdversary):
        def best_response(self, learner, batch, tol):
            return reply(torch.zeros_like(self.perturbation))

    with pytest.raises(InputError, match=message):
        solve(Game(LinearLearner(8), Wrong(1, None, -1, 1), X, Y))
    with pytest.raises(InputError, match=message):
        MinibatchModule(LinearLearner(8), Wrong(1, None, -1, 1)).attack(X, Y)


def test_a_float32_player_at_its_bounds_is_within_them():
    game = Game(LinearLearner(8, lower=-0.1, upper=0.1).float(), BoxAdversary(1, None, -1, 1), X, Y)
    assert solve(game).status == "converged" and game.certify().converged
    assert game.learner.weight.max().item() > 0.1


class Shift(Adversary):
    def __init__(self, move=torch.clone):
        super().__init__()
        self.move = move
        self.shift = torch.nn.Parameter(torch.zeros(8))

    def forward(self, x):
        return x + self.move(self.shift)


@pytest.mark.parametrize("move", [torch.round, torch.detach])
def test_a_forward_without_a_gradient_is_refused(move):
    with pytest.raises(InputError, match=r"no gradient passes through Shift\.forward"):
        Game(LinearLearner(8), Shift(move), X, Y)
    with pytest.raises(InputError, match=r"no gradient passes through Shift\.forward"):
        MinibatchModule(LinearLearner(8), Shift(move)).attack(X, Y)


@pytest.mark.parametrize("move", [lambda s: -s.relu(), lambda s: s.mean() - s])
def test_a_forward_that_is_flat_only_in_places_plays(move):
    game = Game(LinearLearner(8), Shift(move), X, Y)
    solve(game, max_steps=5)
    assert move(game.adversary.shift).abs().max() > 0.1


@pytest.mark.parametrize(("name", "value"), [("project", torch.nn.Linear(8, 8)), ("cost", 0.5)])
def test_an_attribute_with_a_methods_name_is_refused(name, value):
    adversary = Shift()
    setattr(adversary, name, value)
    with pytest.raises(InputError, match=f"self.{name} of Shift has the name of a method"):
        Game(LinearLearner(8), adversary, X, Y)


def test_a_penalty_of_another_shape_is_refused():
    class Unsummed(Shift):
        def penalty(self):
            return self.shift.square()

    with pytest.raises(InputError, match="one number, or one for each of 60 movable rows"):
        Game(LinearLearner(8), Unsummed(), X, Y)


@pytest.mark.parametrize(("movable", "count"), [("all", 120), ("positive", 60), (Y == 0, 60)])
def test_the_movable_rows_may_be_named(movable, count):
    assert len(Game(LinearLearner(8), Shift(), X, Y, movable=movable).movable) == count


def test_a_module_from_a_checkpoint_plays_the_same_game():
    module = MinibatchModule(LinearLearner(8), Shift(), "minimax", steps=3, movable="all")
    trainer = Trainer(max_epochs=1, **QUIET)
    trainer.fit(module, LOADER)
    trainer.save_checkpoint("m.ckpt")
    players = {"learner": LinearLearner(8), "adversary": Shift()}
    game = MinibatchModule.load_from_checkpoint("m.ckpt", **players).game
    assert (game.kind, game.steps, game.movable) == ("minimax", 3, "all")


def test_a_subclass_with_a_constructor_of_its_own_loads_from_a_checkpoint():
    class Minimax(MinibatchModule):
        def __init__(self, **options):
            super().__init__(LinearLearner(8), Shift(), "minimax", **options)

    trainer = Trainer(max_epochs=1, **QUIET)
    trainer.fit(Minimax(), LOADER)
    trainer.save_checkpoint("m.ckpt")
    assert Minimax.load_from_checkpoint("m.ckpt").game.kind == "minimax"
