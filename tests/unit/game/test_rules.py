"""The adversaries who add words or follow rules for columns."""

import cvxpy as cp
import numpy as np
import pytest
import torch
from games import mail, weights
from scipy import sparse

from advgame import (
    EditAdversary,
    Game,
    InputError,
    InsertAdversary,
    LinearLearner,
    RuleAdversary,
    solve,
)

PRICES = np.tile([1, 0.3, 4, np.inf, 1], 5)


def moved(result):
    return sparse.csr_array(result.strategy.rows.export()).toarray()


@pytest.mark.parametrize("kind", ["nash", "minimax"])
@pytest.mark.parametrize("adversary", [InsertAdversary, EditAdversary])
@pytest.mark.parametrize("positive", [True, False])
def test_the_implicit_adversary_agrees_with_a_dense_one(kind, adversary, positive):
    x, y = mail()
    x[:, :5] *= 0.4
    games = [
        Game(
            LinearLearner(25, 0.5),
            adversary(0.3, price=PRICES, explicit=False),
            rows,
            y,
            kind=kind,
            movable=y == positive,
        )
        for rows in (x, sparse.csr_array(x))
    ]
    dense, implicit = (solve(game, tol=1e-9) for game in games)
    assert [game.adversary.explicit for game in games] == [True, False]
    assert dense.status == implicit.status == "converged"
    np.testing.assert_allclose(weights(games[1]), weights(games[0]), atol=1e-3)
    rows, before = moved(implicit), x[implicit.strategy.ids]
    assert (rows >= (before if adversary is InsertAdversary else 0) - 1e-12).all()
    assert rows.max() <= 1 + 1e-12
    np.testing.assert_array_equal(rows[:, 3::5], before[:, 3::5])
    if kind == "nash":
        np.testing.assert_allclose(rows, moved(dense), atol=1e-3)
        assert games[1].certify(1e-8).converged


def test_insertion_needs_no_dense_matrix_and_slow_solvers_say_why_they_refuse():
    n, m = 4000, 1_000_000
    x = sparse.random_array((n, m), density=5 / m, rng=np.random.default_rng(0), format="csr")
    game = Game(LinearLearner(m), InsertAdversary(50.0), x, np.arange(n) % 2)
    with pytest.raises(InputError, match="entry by entry"):
        solve(game, "relaxation")
    assert solve(game).status == "converged"


def test_a_share_equals_listing_each_positive_row_twice():
    x, y = mail()
    shared = Game(LinearLearner(25), InsertAdversary(share=0.3), x, y)
    costs = {
        "learner_costs": np.r_[np.where(y, 0.3, 1), [0.7] * 30],
        "adversary_costs": np.r_[y, [0] * 30],
    }
    twice = Game(
        LinearLearner(25), InsertAdversary(), np.vstack([x, x[y]]), np.r_[y, y[y]], **costs
    )
    for game in (shared, twice):
        solve(game, tol=1e-12)
    np.testing.assert_allclose(weights(shared), weights(twice), atol=1e-5)


def test_insertion_refuses_counts():
    x, y = mail()
    with pytest.raises(InputError, match="between 0 and 1"):
        Game(LinearLearner(25), InsertAdversary(), 3 * x, y)


def table_game(form, kind="nash", explicit=None):
    """A frozen number, one that may only fall, a flag, and a category of three levels."""
    rng, y = np.random.default_rng(0), np.arange(40) % 2 == 0
    levels = np.eye(3)[rng.integers(2, size=40) + y]
    x = np.column_stack(
        [rng.normal(y, 1), rng.gamma(1 + y), rng.random(40) < 0.3 + 0.4 * y, levels]
    )
    rules = {
        "down": [0, 0.5, 1, 0, 0, 0],
        "up": [0, 0, 1, 0, 0, 0],
        "low": 0,
        "high": [9, 9, 1, 1, 1, 1],
    }
    adversary = RuleAdversary(
        0.4, **rules, price=[1, 2, 1, 0.5, 0.5, 0.5], categories=[[3, 4, 5]], explicit=explicit
    )
    return Game(LinearLearner(6, 0.5), adversary, form(x), y, kind=kind), x[y]


@pytest.mark.parametrize(
    ("form", "explicit", "solver"),
    [
        (np.asarray, True, "newton"),
        (sparse.csr_array, True, "relaxation"),
        (sparse.csr_array, False, "newton"),
    ],
)
def test_column_rules_against_cvxpy(form, explicit, solver):
    game, x = table_game(form, explicit=explicit)
    result = solve(game, solver, tol=1e-11)
    assert result.status == "converged"
    w, z = weights(game), cp.Variable(x.shape)
    rules = [z[:, 0] == x[:, 0], z[:, 1] <= x[:, 1], z[:, 1] >= x[:, 1] - 0.5, z[:, 1:] >= 0]
    rules += [z[:, 2] <= 1, cp.sum(z[:, 3:], axis=1) == 1]
    effort = cp.sum(cp.square(z - x) @ np.array([1, 2, 1, 0.5, 0.5, 0.5]))
    least = cp.Problem(
        cp.Minimize(cp.sum(cp.logistic(z @ w[:-1] + w[-1])) + 0.2 * effort), rules
    ).solve()
    assert result.certificate.adversary_cost == pytest.approx(least, rel=1e-6)
    np.testing.assert_allclose(moved(result), z.value, atol=2e-3)
    np.testing.assert_array_equal(moved(result)[:, 0], x[:, 0])
    assert result.steps[solver] > 0
    assert sum(result.steps.values()) < (20 if solver == "newton" else 60)


def test_column_rules_in_the_minimax_game_and_under_projection():
    game, x = table_game(np.asarray, "minimax")
    assert solve(game).status == "converged"
    action = game.adversary.project(torch.randn(x.size, dtype=torch.float64))
    rows = x + action.view(x.shape).numpy()
    np.testing.assert_allclose(rows[:, 3:].sum(1), 1)
    assert rows[:, 2:].min() >= 0
    torch.testing.assert_close(game.adversary.project(action), action)
