"""A certificate is never false, whatever a user subclasses, shares, changes or resumes."""

import numpy as np
import pytest
import torch
from games import FORMS, QUIET, mail, scale_game, weights
from lightning import Callback, Trainer
from torch.nn import functional

from advgame import (
    BoxAdversary,
    EditAdversary,
    Game,
    GameModule,
    InputError,
    InsertAdversary,
    LinearLearner,
    PerturbationAdversary,
    Response,
    RuleAdversary,
    ScaleAdversary,
    solve,
)
from advgame.losses import ConvexLoss, Logistic

SOLVERS = [("nash", "newton"), ("nash", "gradient"), ("minimax", "danskin"), ("minimax", "newton")]


def projected_gradients(game):
    """How far each player is from stationary, by autograd through its public `cost` alone."""
    costs = {
        game.learner: lambda: game.learner.cost(game.faced()),
        game.adversary: lambda: game.adversary.cost(game.learner, game.movable),
    }
    norms = []
    for player, cost in costs.items():
        gradients = torch.autograd.grad(cost(), player.trainable())
        step = torch.cat([gradient.flatten() for gradient in gradients])
        norms.append(float((player.project(player.action() - step) - player.action()).norm()))
    return norms


class Shifted(Logistic):
    def value(self, margins):
        return functional.softplus(1 - 2 * margins)


@pytest.mark.parametrize("side", ["learner", "adversary"])
def test_a_replaced_value_is_honoured(side):
    losses = {"learner": None, "adversary": None} | {side: Shifted()}
    learner = LinearLearner(25, loss=losses["learner"])
    game = Game(learner, ScaleAdversary(loss=losses["adversary"]), *mail())
    assert solve(game, tol=1e-12).status == "converged"
    assert max(projected_gradients(game)) < 1e-4


class Greedy(Logistic):
    def opposed(self, scores, y):
        return 5 * super().opposed(scores, y)


class Weighted(Logistic):
    def forward(self, scores, y):
        return (2 + y) * super().forward(scores, y)


class Bounded(Logistic):
    """Not convex."""

    def value(self, margins):
        return torch.sigmoid(-margins)


class Rising(ConvexLoss):
    def value(self, margins):
        return (1 - margins).square()


class Doubled(LinearLearner):
    def scores(self, x):
        return 2 * super().scores(x)


class ContentLearner(LinearLearner):
    def best_response(self, batches, tol):
        return Response(self.action(), self.cost(batches).item())


class Dear(ScaleAdversary):
    def effort(self, batch):
        return 9 * super().effort(batch)


class Idle(ScaleAdversary):
    def perturb(self, batch):
        return batch.with_rows(batch.x.like((batch.x.values + super().perturb(batch).x.values) / 2))


def hooked():
    learner = LinearLearner(25)
    learner.register_forward_hook(lambda module, inputs, scores: 2 * scores)
    return learner


def patched():
    learner = LinearLearner(25)
    learner.penalty = lambda: learner.weight.abs().sum()
    return learner


MODIFIED = {
    "opposed": lambda: (LinearLearner(25), ScaleAdversary(loss=Greedy())),
    "loss forward": lambda: (LinearLearner(25, loss=Weighted()), ScaleAdversary()),
    "not convex": lambda: (LinearLearner(25, loss=Bounded()), ScaleAdversary()),
    "not decreasing": lambda: (LinearLearner(25), ScaleAdversary(loss=Rising())),
    "scores": lambda: (Doubled(25), ScaleAdversary()),
    "best_response": lambda: (ContentLearner(25), ScaleAdversary()),
    "effort": lambda: (LinearLearner(25), Dear()),
    "perturb": lambda: (LinearLearner(25), Idle()),
    "hook": lambda: (hooked(), ScaleAdversary()),
    "instance": lambda: (patched(), ScaleAdversary()),
}


@pytest.mark.parametrize("name", MODIFIED)
def test_a_player_that_no_oracle_describes_gets_no_certificate(name):
    game = Game(*MODIFIED[name](), *mail())
    result = solve(game, max_steps=3)
    assert (result.status, result.certificate.local) == ("finished", True)
    assert not game.certify(tol=1e9).converged


def test_a_solver_that_lacks_an_oracle_names_itself_and_the_player():
    with pytest.raises(InputError, match=r"newton.*Doubled"):
        solve(Game(Doubled(25), ScaleAdversary(), *mail()), "newton")
    with pytest.raises(InputError, match=r"newton.*Dear"):
        solve(Game(LinearLearner(25), Dear(), *mail()), "newton")


class Fader(PerturbationAdversary):
    floor_share = 0.7

    def limits(self, x):
        return -self.floor_share * x.values, 0 * x.values


@pytest.mark.parametrize("form", FORMS)
def test_subclasses_that_change_no_cost_keep_the_certificate(form):
    class Named(LinearLearner):
        def extra_repr(self):
            return "mine"

    x, y = mail()
    game = Game(Named(25), Fader(), FORMS[form](x), y)
    assert solve(game, tol=1e-12).status == "converged"
    assert max(projected_gradients(game)) < 1e-4


def test_limits_that_force_a_move_are_refused():
    class Forced(PerturbationAdversary):
        def limits(self, x):
            return x.values / 2, x.values

    with pytest.raises(InputError, match="lower ≤ 0 ≤ upper"):
        Game(LinearLearner(25), Forced(), *mail())


def test_an_oracle_that_misdescribes_its_player_is_found_out():
    class Boastful(Doubled):
        def oracle(self):
            return LinearLearner(25).oracle()

    result = solve(Game(Boastful(25), ScaleAdversary(), *mail()))
    assert (result.status, result.certificate.converged) == ("stalled", False)
    assert "oracle gave" in result.reason


@pytest.mark.parametrize("make", [ScaleAdversary, lambda: InsertAdversary(explicit=False)])
def test_one_adversary_in_two_games_leaves_each_its_own(make):
    x, y = mail()
    other_x, other_y = mail(80, seed=1)

    def games(adversaries):
        first, second = adversaries
        return [
            Game(LinearLearner(25), first, FORMS["sparse"](x), y, kind="nash"),
            Game(LinearLearner(25), second, FORMS["sparse"](other_x), other_y, kind="minimax"),
        ]

    shared = make()
    sharing = games([shared, shared])
    assert sharing[0].adversary is shared
    for game, alone in zip(sharing, games([make(), make()]), strict=True):
        assert solve(game).status == solve(alone).status == "converged"
        np.testing.assert_array_equal(weights(game), weights(alone))


@pytest.mark.parametrize(
    ("make", "setting", "value"),
    [
        (ScaleAdversary, "radius", 1.0),
        (ScaleAdversary, "share", 0.5),
        (Fader, "floor_share", 1.0),
        (lambda: BoxAdversary(lower=-np.eye(25)[0]), "lower", -1.0),
        (lambda: InsertAdversary(explicit=False), "price", 0.1),
    ],
)
def test_limits_that_change_after_the_game_was_built_are_refused(make, setting, value):
    x, y = mail()
    game = Game(LinearLearner(25), make(), FORMS["sparse"](x), y)
    setattr(game.adversary, setting, value)
    for use in (game.certify, lambda: solve(game)):
        with pytest.raises(InputError, match="build a new Game"):
            use()


@pytest.mark.parametrize(("kind", "solver"), SOLVERS)
@pytest.mark.parametrize(("before", "after"), [(0.05, 1.0), (1.0, 0.05)])
def test_a_checkpoint_resumed_at_another_radius_is_solved_there(kind, solver, before, after):
    def game(radius):
        return Game(LinearLearner(25, 5.0), ScaleAdversary(2.0, radius=radius), *mail(), kind=kind)

    trainer = Trainer(max_epochs=-1, **QUIET)
    trainer.fit(GameModule(game(before), solver, tol=1e-6))
    trainer.save_checkpoint("end.ckpt")
    resumed = GameModule(game(after), solver, tol=1e-6)
    Trainer(max_epochs=-1, **QUIET).fit(resumed, ckpt_path="end.ckpt")
    fresh = game(after)
    solve(fresh, tol=1e-9)
    assert resumed.result.status == "converged"
    np.testing.assert_allclose(weights(resumed.game), weights(fresh), atol=5e-3)


@pytest.mark.parametrize("kind", ["nash", "minimax"])
def test_a_perturbation_outside_its_box_is_not_certified(kind):
    wide, narrow = (
        Game(LinearLearner(25, 10.0), ScaleAdversary(5.0, radius=radius), *mail(), kind=kind)
        for radius in (0.5, 0.005)
    )
    solve(wide, tol=1e-9)
    narrow.learner.play_(wide.learner.action())
    narrow.adversary.play_(wide.adversary.action())
    assert wide.certify().converged
    assert not narrow.certify().converged


def test_weights_outside_their_box_are_not_certified():
    game = scale_game(*mail())
    solve(game)
    game.learner.lower = 0
    assert not game.certify().converged
    assert solve(game).status == "converged"
    assert game.learner.weight.min() == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: ScaleAdversary(0.05),
        lambda: EditAdversary(3.0, explicit=True),
        lambda: EditAdversary(3.0, explicit=False),
    ],
)
def test_a_mixed_equilibrium_is_certified_until_a_player_moves(make):
    x, y = mail()
    game = Game(LinearLearner(25, 0.02), make(), FORMS["sparse"](x), y, kind="minimax")
    solved = solve(game).certificate
    assert (solved.converged, solved.pure) == (True, False)
    again = game.certify()
    assert (again.converged, again.pure) == (True, False)
    assert again.lower <= solved.upper
    assert solved.lower <= again.upper
    for player in (game.learner, game.adversary):
        with player.playing(player.action() / 2):
            assert not game.certify().converged


def test_a_category_whose_indicators_add_up_to_more_than_1():
    x, y = np.array([[9.0, 0], [9, 0], [0, 9]]), [1, 1, 0]
    game = Game(LinearLearner(2), RuleAdversary(1e-4, categories=[[0, 1]]), x, y)
    game.learner.play_(torch.tensor([1.0, 0, 0]).double())
    moved = x[:2] + game.adversary_response(1e-9).action.view(2, 2).numpy()
    np.testing.assert_allclose(moved, [[0, 9], [0, 9]], atol=1e-9)


def test_a_low_price_counts_against_uniqueness():
    """The game of docs/reference/mathematics.md with three equilibria, at λ− × price = 20."""
    learner = LinearLearner(1, reg=0.0005, intercept=False)
    adversary = RuleAdversary(reg=2000, price=0.01, down=1, up=1)
    assert not solve(Game(learner, adversary, [[1], [0]], [1, -1])).certificate.unique
    dear = RuleAdversary(reg=20, price=100, down=1, up=1)
    assert solve(Game(learner, dear, [[1], [0]], [1, -1])).certificate.unique


class FreeTheWeights(Callback):
    def on_train_epoch_end(self, trainer, module):
        module.learner.lower = None


class HalveTheWeights(Callback):
    def on_train_end(self, trainer, module):
        module.learner.weight.data /= 2


class WidenTheBox(Callback):
    def on_train_epoch_end(self, trainer, module):
        module.game.adversary.radius = 1.0


def small_game(kind="nash", radius=0.5, **learner):
    x, y = mail()
    return Game(
        LinearLearner(x.shape[1], **learner), ScaleAdversary(radius=radius), x, y, kind=kind
    )


@pytest.mark.parametrize("callback", [FreeTheWeights, HalveTheWeights])
def test_a_callback_that_changes_the_learner_ends_the_certificate(callback):
    module = GameModule(small_game(lower=0))
    Trainer(callbacks=[callback()], **QUIET).fit(module)
    assert not module.game.certify().converged
    assert module.result.status == "stalled"
    assert not module.result.certificate.converged


def test_a_callback_may_not_change_the_limits():
    with pytest.raises(InputError, match="limits"):
        Trainer(callbacks=[WidenTheBox()], **QUIET).fit(GameModule(small_game()))


def test_each_fit_of_a_module_is_a_run_of_its_own():
    module = GameModule(small_game(), max_steps=12)
    for reg in (10.0, 1.0, 0.1, 0.03, 3.0):
        module.learner.reg = reg
        trainer = Trainer(**QUIET)
        trainer.fit(module)
        assert module.result.status == "converged"
    trainer.save_checkpoint("last.ckpt")
    resumed = GameModule(small_game(reg=3.0), solver="gradient")
    Trainer(**QUIET).fit(resumed, ckpt_path="last.ckpt")
    assert list(resumed.result.steps) == ["gradient"]


class Textbook(ConvexLoss):
    def value(self, margins):
        return torch.log(1 + torch.exp(-margins))


def test_a_loss_that_overflows_far_away_is_solved():
    textbook = solve(small_game("minimax", loss=Textbook())).certificate
    shipped = solve(small_game("minimax")).certificate
    assert textbook.converged
    assert textbook.upper == pytest.approx(shipped.upper, rel=2e-4)


@pytest.mark.parametrize("form", FORMS)
def test_the_origin_and_inherited_bounds_hold_in_every_form(form):
    class Anywhere(PerturbationAdversary):
        def limits(self, x):
            return -0.25, 0.25

    x, y = mail()
    costs = [
        solve(Game(LinearLearner(x.shape[1]), ScaleAdversary(origin=-1), rows, y)).certificate
        for rows in (x, FORMS[form](x))
    ]
    assert costs[1].learner_cost == pytest.approx(costs[0].learner_cost, rel=1e-3)
    game = Game(LinearLearner(x.shape[1]), Anywhere(lower=0), FORMS[form](x), y)
    assert solve(game).certificate.converged
    assert game.adversary.perturbation.aminmax() == (0, 0.25)
