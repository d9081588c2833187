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
from advgame.zero_sum import (
    BoostingClassifier,
    Experts,
    RandomHyperplane,
    Stump,
    solve,
    solve_oracle,
)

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
    result = linprog(
        c=[0] * m + [-1],
        A_ub=np.column_stack([-a, np.ones(n)]),
        b_ub=np.zeros(n),
        A_eq=[[1] * m + [0]],
        b_eq=[1],
        bounds=[(0, None)] * m + [(None, None)],
    )
    return -result.fun


@pytest.mark.parametrize("method", ["auto", "optimistic", "average", "best_round", "both"])
@pytest.mark.parametrize("name", GAMES)
def test_the_bounds_hold_the_value_of_the_linear_program(name, method):
    a = sparse.csr_array(GAMES[name]).toarray()
    span = 1 if name in ("constant", "zero") else np.ptp(a)
    epsilon = span * (1e-5 if method in ("auto", "optimistic") else 0.04)
    solution = solve(GAMES[name], epsilon, method, max_rounds=30_000)
    rounding = 1e-9 * max(1, abs(a).max())
    assert solution.lower - rounding <= value_of(a) <= solution.upper + rounding
    assert solution.converged
    assert (solution.row @ a).max() - (a @ solution.column).min() <= epsilon
    for strategy in (solution.row, solution.column):
        assert strategy.min() >= 0
        assert strategy.sum() == pytest.approx(1)
    if name == "repeated":
        np.testing.assert_allclose(solution.row[:3], solution.row[3:], atol=1e-12)


@pytest.mark.parametrize("method", ["average", "best_round"])
@pytest.mark.parametrize("seed", range(12))
def test_weights_against_best_response_need_no_more_rounds_than_proven(method, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 30)
    epsilon = rng.choice([0.5, 0.2, 0.05])
    a = rng.random((n, 8)) ** rng.choice([0.1, 5]) * rng.random((n, 1))
    solution = solve(a, 2 * epsilon, method, max_rounds=math.ceil(math.log(n) / epsilon**2))
    assert solution.upper - solution.lower <= 2 * epsilon


def test_bad_games_and_too_few_rounds():
    for a in ([[1, np.nan]], np.zeros((0, 2)), [1, 2], [["a"]], [[[1, 2], [3, 4]]]):
        with pytest.raises(InputError):
            solve(a)
    with pytest.warns(ConvergenceWarning):
        assert not solve(GAMES["random"], 1e-9, "both", max_rounds=3).converged


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_sparse_payoffs_without_a_zero_stay_on_the_gpu():
    assert solve(torch.tensor(GAMES["random"], device="cuda").to_sparse()).converged


@pytest.mark.parametrize("seed", range(8))
def test_the_regret_bound(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 9))
    epsilon = rng.uniform(0.02, 0.5)
    experts = Experts(n, epsilon)
    paid = 0.0
    totals = np.zeros(n)
    for _ in range(400):
        p = experts.distribution.numpy()
        # Odd seeds draw the losses, and even seeds punish whichever expert leads.
        losses = rng.random(n) ** np.arange(1, n + 1) if seed % 2 else (p == p.max()).astype(float)
        paid += p @ losses
        totals += losses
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


def test_the_global_random_state_is_left_alone():
    numpy_state = np.random.get_state()
    torch_state = torch.get_rng_state()
    a = GAMES["random"]
    for method in ("lp", "optimistic", "average", "best_round", "both"):
        solve(a, 0.1, method)
    solve_oracle(lambda x: ((x @ a).argmax(), a[:, (x @ a).argmax()]), len(a), 0.1)
    for weak in (Stump(), RandomHyperplane(), DecisionTreeClassifier(), KNeighborsClassifier()):
        BoostingClassifier(weak, n_rounds=3).fit(*majority_of_three())
    np.testing.assert_equal(np.random.get_state(), numpy_state)
    assert torch.equal(torch.get_rng_state(), torch_state)


def test_boosting_stops_without_an_edge():
    model = BoostingClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert "no edge in round 1" in model.reason_


def test_the_stump_is_the_best_cut():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(40, 3)).round(1)
    y = rng.random(40) < 0.5
    weights = rng.dirichlet(np.ones(40))
    accuracies = [weights @ ((column > t) == y) for column in x.T for t in column]
    best_accuracy = max(max(accuracies), 1 - min(accuracies))
    cut = Stump().prepare(x, y, None)(weights)
    assert weights @ (cut.predict(x) == y) == pytest.approx(best_accuracy)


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
    solution = json.loads(cli("matrix", write("a.csv", content), "--json")[1])
    assert solution["upper"] == pytest.approx(value_of(np.array([[0, 1, 2], [2.5, 0, 1]])))
    assert [name for name, _ in solution["row"]] == names


def test_a_gap_in_the_payoffs_is_named(cli):
    code, _, err = cli("matrix", write("a.csv", "1,2\n3,\n"))
    assert code == 3
    assert "a.csv:2" in err
