"""The budget game, against brute force and cvxpy."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import torch
from games import FORMS, QUIET, mail, weights
from lightning import Trainer
from scipy import sparse

from advgame import (
    BudgetAdversary,
    Game,
    GameClassifier,
    GameModule,
    InputError,
    LinearLearner,
    solve,
)
from advgame.data.length import LengthFactor
from advgame.game.solvers.budget.point import Point

ADD = [0, 1, 3]
REMOVE = [0, 1, 2]
PRICES = np.array([1, 2, 0.5, np.inf, 1, 1, 3, 1])
VARIANTS = {
    "plain": {},
    "prices": {"price": PRICES},
    "share": {"share": 0.4},
    "length": {"length": LengthFactor(2.0, offset=1.0)},
    "bounds": {"lower": -0.1},
}


def budget_game(x, y, form="sparse", lower=None, **options):
    length = options.get("length")
    rows = x if length is None else length.scaled(sparse.csr_array(x)).toarray()
    learner = LinearLearner(x.shape[1], 0.5, lower=lower)
    return Game(learner, BudgetAdversary(ADD, REMOVE, **options), FORMS[form](rows), y)


def reference(x, y, price=1.0, share=1.0, length=np.ones_like, lower=None):
    """Solve the game with top_k in its dual form, min k τ + Σ (gain − price τ)₊."""
    w, b = cp.Variable(x.shape[1]), cp.Variable()
    price = np.broadcast_to(price, x.shape[1])

    def top(gains, allowed, k):
        columns = np.flatnonzero(allowed * np.isfinite(price))
        if not len(columns):
            return 0
        level = cp.Variable(nonneg=True)
        return k * level + cp.sum(cp.pos(gains[columns] - level * price[columns]))

    scores = cp.multiply(length(x.sum(1)), x @ w) + b
    cost = cp.sum(cp.logistic(scores[~y])) + (1 - share) * cp.sum(cp.logistic(-scores[y]))
    for row, (add, remove) in product(x[y], zip(ADD, REMOVE, strict=True)):
        factor = float(length(max(row.sum() - remove, 0.0) + add))
        attacked = factor * (row @ w - top(-w, 1 - row, add) - top(w, row, remove)) + b
        cost += share / len(ADD) * cp.logistic(-attacked)
    cost += 0.25 * (cp.sum_squares(w) + b**2)
    value = cp.Problem(cp.Minimize(cost), [] if lower is None else [w >= lower]).solve()
    return value, np.append(w.value, b.value)


@pytest.mark.parametrize("name", VARIANTS)
def test_the_bounds_enclose_cvxpys_value(name):
    x, y = mail(24, 8)
    value, action = reference(x, y, **VARIANTS[name])
    for form in FORMS:
        game = budget_game(x, y, form, **VARIANTS[name])
        certificate = solve(game, tol=1e-5).certificate
        assert certificate.converged
        assert certificate.lower - 1e-6 <= value <= certificate.upper + 1e-6
        np.testing.assert_allclose(weights(game), action, atol=0.02)
        assert game.certify(2e-5).converged


@pytest.mark.parametrize("seed", range(4))
def test_the_upper_bound_is_the_worst_case_by_brute_force_at_any_weights(seed):
    x, y = mail(10, 7, seed)
    game = budget_game(x, y)
    w = np.random.default_rng(seed).integers(-2, 3, 7) / 2  # with ties, and with zeros
    game.learner.play_(torch.tensor([*w, 0.3]))
    every_row = np.array(list(product((0, 1), repeat=7)))
    worst = np.logaddexp(0, x[~y] @ w + 0.3).sum() + 0.25 * (w @ w + 0.09)
    for row, (add, remove) in product(x[y], zip(ADD, REMOVE, strict=True)):
        is_allowed = ((every_row > row).sum(1) <= add) & ((every_row < row).sum(1) <= remove)
        worst += np.logaddexp(0, -(every_row[is_allowed] @ w).min() - 0.3) / len(ADD)
    assert game.certify().upper == pytest.approx(worst, rel=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_any_parameters_project_to_edits_within_the_budgets(seed):
    x, y = mail(20, 8, seed)
    game = budget_game(x, y, price=PRICES)
    torch.manual_seed(seed)
    action = game.adversary.project(torch.randn_like(game.adversary.action()))
    assert torch.equal(game.adversary.project(action), action)
    game.adversary.play_(action)
    edited = game.strategy().rows.export().toarray()
    changes = edited - np.repeat(x[y], len(ADD), axis=0)
    assert ((edited > -1e-6) & (edited < 1 + 1e-6)).all()
    assert not changes[:, 3].any()
    prices = np.nan_to_num(PRICES, posinf=0)
    assert (changes.clip(min=0) @ prices <= np.tile(ADD, y.sum()) + 1e-6).all()
    assert (-changes.clip(max=0) @ prices <= np.tile(REMOVE, y.sum()) + 1e-6).all()


def test_lightning_resumes_it_and_the_estimator_offers_it():
    x, y = mail()
    unbroken = solve(budget_game(x, y))
    assert unbroken.certificate.tol == 1e-3
    assert unbroken.strategy.weights.sum() == pytest.approx(y.sum())
    trainer = Trainer(max_steps=3, **QUIET)
    trainer.fit(GameModule(budget_game(x, y)))
    trainer.save_checkpoint("three.ckpt")
    module = GameModule(budget_game(x, y))
    Trainer(max_epochs=-1, **QUIET).fit(module, ckpt_path="three.ckpt")
    assert module.result.certificate == unbroken.certificate
    estimator = GameClassifier(adversary="budget", add=ADD, remove=REMOVE, learner_reg=0.5)
    assert estimator.fit(x, y).certificate_.upper == pytest.approx(unbroken.certificate.upper)


@pytest.mark.parametrize(
    ("options", "scale", "cause"),
    [
        ({}, 2, "word presence"),
        ({"add": [1, 2], "remove": [1]}, 1, "one length"),
        ({"add": [-1]}, 1, "whole numbers"),
        ({"price": 0}, 1, "price"),
    ],
)
def test_what_it_cannot_play_is_refused(options, scale, cause):
    x, y = mail()
    with pytest.raises(InputError, match=cause):
        Game(LinearLearner(25), BudgetAdversary(**options), scale * x, y)


def test_the_last_step_extrapolates_the_weights_and_a_checkpoint_of_it_needs_no_other():
    x, y = mail()
    module = GameModule(budget_game(x, y), tol=1e-4)
    trainer = Trainer(max_epochs=-1, **QUIET)
    trainer.fit(module)
    trainer.save_checkpoint("last.ckpt")
    game = module.game
    assert game.certify(1e-4).converged
    resumed = GameModule(budget_game(x, y), tol=1e-4)
    Trainer(max_epochs=-1, **QUIET).fit(resumed, ckpt_path="last.ckpt")
    assert resumed.result.steps == module.result.steps
    assert resumed.result.certificate == module.result.certificate

    smoothed_weights = game.adversary.answered_weights.detach()
    game.learner.play_(torch.cat([smoothed_weights, game.learner.action()[-1:]]))
    assert not game.certify(1e-4).converged


def test_a_bound_above_the_floor_does_not_stall_it():
    rng = np.random.default_rng(1)
    y = rng.random(120) < 0.45
    x = rng.random((120, 60)) < rng.uniform(0, 0.6, (2, 60))[y.astype(int)]
    adversary = BudgetAdversary([2], [0], price=rng.choice([0.5, 1, 2, np.inf], 60))
    game = Game(LinearLearner(60, 0.05, lower=-0.1), adversary, sparse.csr_array(x), y)
    assert solve(game, tol=1e-5, max_steps=50).status == "converged"


@pytest.mark.parametrize("smoothing", [1.0, 4.0])
def test_the_lower_bound_holds_under_heavy_smoothing(smoothing):
    """The learner can pay no less than the bound against the smoothed edits."""
    game = budget_game(*mail(24, 8))
    oracle = game.adversary.oracle(game.learner, game.movable)
    point = Point.at(game.learner.action(), smoothing, oracle, game.fixed)
    for _ in range(150):
        point = Point.at(point.position - 0.1 * point.gradient, smoothing, oracle, game.fixed)
    faced = [game.fixed, oracle.batch.with_rows(point.reply.edited_rows)]
    best = game.learner.best_response(faced, 1e-10).action
    least = oracle.learner.evaluate(best, faced).value
    saving = point.measurement.learner_cost - least
    assert point.gradient_error < saving <= point.measurement.learner_regret


def test_a_smoothed_best_response_owns_up_to_its_error():
    game = budget_game(*mail(24, 8))
    oracle = game.adversary.oracle(game.learner, game.movable)
    action = torch.tensor(np.random.default_rng(0).normal(size=9))
    response = oracle.best_response(action, tol=100)
    worst_loss = oracle.worst_loss(action)
    assert -response.cost < worst_loss - 0.1
    assert -response.cost + response.error == pytest.approx(worst_loss)
