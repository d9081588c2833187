"""Experts, matrix games and boosting."""

import json
import math

import numpy as np
import pytest
import torch
from samples import write
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from advgame import InputError
from advgame.zero_sum import BoostingClassifier, Experts, RandomHyperplane, Stump, solve

rng = np.random.default_rng(0)
GAMES = {
    "random": rng.random((12, 7)),
    "wide range": rng.normal(size=(5, 9)) * 1e4 - 1e7,
    "sparse": sparse.random_array((15, 20), density=0.4, rng=rng) * -3,
    "repeated": np.tile(rng.integers(3, size=(3, 3)), (2, 2)),
    "constant": np.full((3, 4), 7.0),
    "zero": sparse.csr_array((3, 2)),
    "one row": rng.random((1, 5)),
    "one column": rng.random((5, 1)),
    "saddle": np.array([[1, 2], [3, 4]]),
}


def value_of(a):
    """Solve the column player's side, which the package does not."""
    n, m = a.shape
    rules = (np.c_[-a, np.ones(n)], np.zeros(n), [[1] * m + [0]], [1])
    return -linprog([0] * m + [-1], *rules, [(0, None)] * m + [(None, None)]).fun


@pytest.mark.parametrize("method", ["auto", "optimistic", "average", "best_round", "both"])
@pytest.mark.parametrize("name", GAMES)
def test_the_bounds_hold_the_value_of_the_linear_program(name, method):
    a = sparse.csr_array(GAMES[name]).toarray()
    epsilon = (np.ptp(a) or 1) * (1e-5 if method in ("auto", "optimistic") else 0.04)
    found, rounding = solve(GAMES[name], epsilon, method, 30_000), 1e-9 * max(1, abs(a).max())
    assert found.lower - rounding <= value_of(a) <= found.upper + rounding
    assert found.converged
    assert (found.row @ a).max() - (a @ found.column).min() <= epsilon
    for strategy in (found.row, found.column):
        assert strategy.min() >= 0
        assert strategy.sum() == pytest.approx(1)
    if name == "repeated":
        np.testing.assert_allclose(found.row[:3], found.row[3:], atol=1e-12)


@pytest.mark.parametrize("method", ["average", "best_round"])
@pytest.mark.parametrize("seed", range(12))
def test_weights_against_best_response_need_no_more_rounds_than_proven(method, seed):
    own = np.random.default_rng(seed)
    n, epsilon = own.integers(2, 30), own.choice([0.5, 0.2, 0.05])
    a = own.random((n, 8)) ** own.choice([0.1, 5]) * own.random((n, 1))
    found = solve(a, 2 * epsilon, method, max_rounds=math.ceil(math.log(n) / epsilon**2))
    assert found.upper - found.lower <= 2 * epsilon


def test_bad_games_and_too_few_rounds():
    for a in ([[1, np.nan]], np.zeros((0, 2)), [1, 2], [["a"]]):
        with pytest.raises(InputError):
            solve(a)
    with pytest.warns(ConvergenceWarning):
        assert not solve(GAMES["random"], 1e-9, "both", max_rounds=3).converged


@pytest.mark.parametrize("seed", range(8))
def test_the_regret_bound(seed):
    own = np.random.default_rng(seed)
    n, epsilon = int(own.integers(2, 9)), own.uniform(0.02, 0.5)
    experts, paid, totals = Experts(n, epsilon), 0.0, np.zeros(n)
    for _ in range(400):
        p = experts.distribution.numpy()
        losses = own.random(n) ** np.arange(1, n + 1) if seed % 2 else 1.0 * (p == p.max())
        paid, totals = paid + p @ losses, totals + losses
        experts.update(losses)
    assert paid <= (1 + epsilon) * totals.min() + math.log(n) / epsilon


def test_an_expert_comes_back_from_millions_of_lost_rounds():
    experts = Experts(2, 0.5)
    for losses in ([5e6, 0], [0, 5e6 + 1]):
        experts.update(losses)
    torch.testing.assert_close(experts.distribution, torch.tensor([2 / 3, 1 / 3]).double())


@parametrize_with_checks([BoostingClassifier(n_rounds=30)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def majority_of_three():
    """Under any distribution one of the three columns is right with a chance of 2/3."""
    x = np.random.default_rng(0).choice([-1.0, 1.0], (200, 6))
    return x, x[:, :3].sum(1) > 0


@pytest.mark.parametrize("weak", [Stump(), DecisionTreeClassifier(max_depth=2)])
def test_an_edge_gives_the_promised_training_error(weak):
    x, y = majority_of_three()
    model = BoostingClassifier(weak, gamma=1 / 6, mu=0.01, random_state=0).fit(x, y)
    assert len(model.estimators_) == math.ceil(72 * math.log(100))
    assert model.guaranteed_
    assert 1 - model.score(x, y) <= 0.01


@pytest.mark.parametrize("weak", [RandomHyperplane(), KNeighborsClassifier()])
def test_a_smaller_edge_voids_the_guarantee_but_boosting_goes_on(weak):
    x, y = majority_of_three()
    model = BoostingClassifier(weak, gamma=0.45, n_rounds=25, random_state=0).fit(x, y)
    assert (len(model.estimators_), model.guaranteed_) == (25, False)
    assert "void" in model.reason_
    assert model.score(x, y) > 0.9


def test_boosting_stops_without_an_edge():
    model = BoostingClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert "no edge in round 1" in model.reason_


def test_the_stump_is_the_best_cut():
    own = np.random.default_rng(1)
    x, y, p = own.normal(size=(40, 3)).round(1), own.random(40) < 0.5, own.dirichlet(np.ones(40))
    cuts = [p @ ((column > t) == y) for column in x.T for t in column]
    assert p @ (Stump().prepare(x, y, None)(p).predict(x) == y) == pytest.approx(
        max(max(cuts), 1 - min(cuts))
    )


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("0,1,2\n2.5,0,1\n", ["1", "2"]),
        ("a,b,c\n0,1,2\n2.5,0,1\n", ["1", "2"]),
        ("up,0,1,2\ndown,2.5,0,1\n", ["up", "down"]),
        (",7,8,9\n5,0,1,2\n6,2.5,0,1\n", ["5", "6"]),
        ("My game\n\nwho;a;b;c\nup;0;1;2\n\ndown;2,5;0;1\n", ["up", "down"]),
    ],
)
def test_the_matrix_command(cli, content, names):
    found = json.loads(cli("matrix", write("a.csv", content), "--json")[1])
    assert found["upper"] == pytest.approx(value_of(np.array([[0, 1, 2], [2.5, 0, 1]])))
    assert [name for name, _ in found["row"]] == names


def test_a_gap_in_the_payoffs_is_named(cli):
    code, _, err = cli("matrix", write("a.csv", "1,2\n3,\n"))
    assert code == 3
    assert "a.csv:2" in err
