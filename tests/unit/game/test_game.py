"""What must hold of any solved game."""

import itertools

import numpy as np
import pytest
import torch
from games import FORMS, mail, scale_game, weights
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from advgame import BoxAdversary, Game, InputError, LinearLearner, ScaleAdversary, solve
from advgame.losses import Antagonistic, Logistic, SmoothHinge, SquaredHinge

CONVEX = [Logistic, SquaredHinge, SmoothHinge]
SOLVED = [("nash", "newton"), ("nash", "relaxation"), ("minimax", "danskin"), ("minimax", "newton")]


@pytest.mark.parametrize(("kind", "solver"), SOLVED)
@pytest.mark.parametrize("still", ["radius", "costs", "mask"])
def test_an_adversary_that_cannot_move_gives_liblinear(kind, solver, still):
    x, y = mail()
    adversary = ScaleAdversary(radius=0 if still == "radius" else 0.5)
    options = {"costs": {"adversary_costs": 0 * y}, "mask": {"movable": 0 * y}}.get(still, {})
    game = Game(LinearLearner(25, reg=2.0), adversary, x, y, kind=kind, **options)
    assert solve(game, solver, tol=1e-12, handover=False).status == "converged"
    plain = LogisticRegression(C=0.5, solver="liblinear", tol=1e-10).fit(x, y)
    np.testing.assert_allclose(weights(game), [*plain.coef_[0], *plain.intercept_], atol=1e-5)


@pytest.mark.parametrize(("kind", "solver"), SOLVED)
def test_weight_two_equals_a_repeated_row(kind, solver):
    x, y = mail()
    counts = 1 + (np.arange(len(y)) % 3 == 0)
    weighted = scale_game(x, y, 3, 5, kind=kind, learner_costs=counts)
    repeated = scale_game(x.repeat(counts, 0), y.repeat(counts), 3, 5, kind=kind)
    for game in (weighted, repeated):
        assert solve(game, solver, tol=1e-12, handover=False).status == "converged"
    np.testing.assert_allclose(weights(weighted), weights(repeated), atol=1e-5)


@pytest.mark.parametrize(("own", "other"), list(itertools.product(CONVEX, CONVEX)))
@pytest.mark.parametrize("solver", ["newton", "relaxation"])
def test_every_pair_of_convex_losses_is_certified(own, other, solver):
    x, y = mail()
    plus, minus = (0.5, 0.3) if solver == "newton" else (20.0, 10.0)  # or Algorithm 1 would stall
    game = Game(LinearLearner(25, plus, own()), ScaleAdversary(minus, other()), x, y)
    assert solve(game, solver, handover=False).certificate.converged
    assert game.certify().converged


@pytest.mark.parametrize("kind", ["nash", "minimax"])
def test_the_certificate_fails_for_logistic_regression(kind):
    x, y = mail()
    plain, game = scale_game(x, y, movable=0 * y), scale_game(x, y, kind=kind)
    solve(plain)
    game.learner.play_(plain.learner.action())
    game.adversary.play_(game.adversary_response(1e-9).action)
    assert game.certify().gap > 0.01


@pytest.mark.parametrize(("adversary_reg", "unique"), [(3.75, True), (3.7, False)])
def test_uniqueness_is_claimed_only_under_the_proven_condition(adversary_reg, unique):
    x, y = mail()  # 30 spam, so the condition is λ+ λ− ≥ 7.5
    assert solve(scale_game(x, y, 2.0, adversary_reg)).certificate.unique == unique


def test_uniqueness_is_not_claimed_for_other_losses():
    x, y = mail()
    game = Game(LinearLearner(25, 100.0, SquaredHinge()), ScaleAdversary(100.0), x, y)
    assert not solve(game).certificate.unique


@pytest.mark.parametrize("form", FORMS)
def test_the_strategy_stays_in_the_box_and_moves_only_the_positives(form):
    x, y = mail()
    strategy = solve(scale_game(FORMS[form](x), y, 1.0, 0.01)).strategy
    change = sparse.csr_array(strategy.rows.export()).toarray() - x[y]
    assert strategy.ids.tolist() == np.flatnonzero(y).tolist()
    assert (np.abs(change) <= x[y] / 2).all()
    assert np.abs(change).max() == 0.5


def test_the_step_limit_is_no_success():
    result = solve(scale_game(*mail()), max_steps=1)
    assert (result.status, result.steps, result.succeeded) == ("max_iter", {"newton": 1}, False)


def test_the_antagonistic_loss_makes_the_minimax_game():
    assert Game(LinearLearner(25), ScaleAdversary(loss=Antagonistic()), *mail()).kind == "minimax"


def test_a_wide_sparse_matrix_is_never_made_dense():
    n, m = 4000, 3_000_000  # 96 GB if dense
    rng = np.random.default_rng(0)
    x = sparse.random_array((n, m), density=2 / m, rng=rng, format="csr")
    assert solve(scale_game(x, np.arange(n) % 2)).status == "converged"
    with pytest.raises(InputError, match="above the limit"):
        Game(LinearLearner(m), BoxAdversary(lower=-1), x, np.arange(n) % 2)


def with_nan():
    x, y = mail()
    x[3, 4] = np.nan
    return x, y


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda x, y: scale_game(*with_nan()), "NaN"),
        (lambda x, y: scale_game(x, y | True), "one class"),
        (lambda x, y: scale_game(x, y[1:]), "one value for each"),
        (lambda x, y: scale_game(x, y, 0), "learner's reg"),
        (lambda x, y: scale_game(x, y, 1, -1), "adversary's reg"),
        (lambda x, y: scale_game(x, y, learner_costs=-1.0 * y), "negative"),
        (lambda x, y: Game(LinearLearner(25, lower=1, upper=0), ScaleAdversary(), x, y), "empty"),
        (lambda x, y: Game(LinearLearner(25), BoxAdversary(lower=1, upper=0), x, y), "empty"),
        (lambda x, y: Game(LinearLearner(25), ScaleAdversary(radius=-1), x, y), "empty"),
        (lambda x, y: Game(LinearLearner(24), ScaleAdversary(), x, y), "24 features"),
        (
            lambda x, y: Game(
                LinearLearner(25), ScaleAdversary(loss=Logistic()), x, y, kind="minimax"
            ),
            "derives",
        ),
        (lambda x, y: solve(scale_game(x, y), "danskin"), "minimax game"),
        (lambda x, y: solve(scale_game(x, y), "fast"), "must be auto"),
        (lambda x, y: solve(scale_game(x, y), tol=0), "tol"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build(*mail())


@pytest.mark.parametrize("loss", CONVEX)
def test_loss_derivatives_match_finite_differences(loss):
    margins, h = torch.linspace(-3.05, 3.05, 20, dtype=torch.float64), 1e-4
    value = loss().value
    pull, curvature = loss().derivatives(margins)
    torch.testing.assert_close(pull, (value(margins - h) - value(margins + h)) / (2 * h))
    second = (value(margins - h) - 2 * value(margins) + value(margins + h)) / h**2
    torch.testing.assert_close(curvature, second, atol=1e-5, rtol=0)
