"""The pieces of the certificate and of Newton's method, away from any equilibrium."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from games import mail
from samples import load, mail_folders
from scipy import sparse

from advgame import EditAdversary, Game, LinearLearner, ScaleAdversary, solve
from advgame.data.costs import Costs
from advgame.game.linalg import system
from advgame.game.linalg.box import Box
from advgame.game.players.exact.branch_and_bound import global_minimum
from advgame.game.players.exact.response import ResponseProblem
from advgame.game.solvers.jacobian import jacobian
from advgame.game.solvers.minimax.bounds import measure
from advgame.game.solvers.minimax.solver import MinimaxNewton
from advgame.game.solvers.nash_newton import NashNewton


def problem_of(kind, reg):
    game = Game(LinearLearner(25), ScaleAdversary(reg), *mail(), kind=kind)
    return game.adversary.oracle(game.learner, game.movable).problem(torch.randn(26).double())


def least_on_a_grid(problem):
    places = torch.logspace(-5, 3, 1500).double()
    return torch.stack([problem.cost(problem.path.at(t.expand(30))) for t in places]).amin(0)


def test_the_excess_is_exact_for_a_quadratic_in_a_box():
    u, centre = torch.rand(9).double(), 2 * torch.randn(9).double()
    least = 1.5 * (centre.clamp(0, 1) - centre).square().sum()
    excess = Box(0 * u, 0 * u + 1).suboptimality(u, 3 * (u - centre), 3)
    assert excess == pytest.approx(1.5 * (u - centre).square().sum() - least)


def test_the_error_of_a_rough_move_is_bounded():
    problem = problem_of("nash", 50.0)
    rough = problem.path.at(3 * problem.local_minimum().t)
    shortfall = problem.cost(rough) - least_on_a_grid(problem)
    assert shortfall.max() > 1e-3
    assert (shortfall <= problem.convex_error(rough)).all()


def test_a_search_that_stops_early_still_bounds_the_worst_case():
    problem = problem_of("minimax", 0.3)
    still = problem.path.at(torch.zeros(30).double())
    minimum = global_minimum(problem, still, problem.cost(still), slack=10.0)
    assert (problem.cost(problem.path.at(minimum.t)) - least_on_a_grid(problem)).max() > 1e-3
    assert (minimum.lower_bounds <= least_on_a_grid(problem) + 1e-12).all()


@pytest.mark.parametrize("adversary", [ScaleAdversary(0.5), EditAdversary(0.5, explicit=False)])
def test_the_jacobian_matches_finite_differences(adversary, monkeypatch):
    monkeypatch.setattr(system, "NEGLIGIBLE_SHARE", 0.0)
    x, y = mail()
    game = Game(LinearLearner(25), adversary, sparse.csr_array(x), y)

    def at(action):
        game.learner.play_(action)
        solver = NashNewton(game, 1e-6)
        solver.start()
        return solver

    w, v = torch.randn(2, 26).double()
    slope = (at(w + 1e-6 * v).profile.gradient - at(w - 1e-6 * v).profile.gradient) / 2e-6
    solver = at(w)
    solver.profile.gradient = 0 * w  # which turns off the guard against overshooting
    torch.testing.assert_close(
        jacobian(game.learner.oracle(), game.fixed, solver.profile).product(v),
        slope,
        atol=1e-5,
        rtol=1e-5,
    )


def test_the_minimax_bounds_hold_far_from_the_solution():
    game = Game(LinearLearner(25), ScaleAdversary(), *mail(), kind="minimax")
    game.learner.play_(torch.randn(26).double())
    far = game.certify()
    assert far.lower < solve(game).certificate.lower < far.upper


def test_cost_factors_by_rule_have_mean_1():
    data = load(mail_folders(n=9))[0]
    costs = Costs("size", "balanced")
    by_size, balanced = costs.learner_factors(data), costs.adversary_factors(data)
    np.testing.assert_allclose(by_size, data.extras["size"] / data.extras["size"].mean())
    assert balanced[data.labels].sum() == pytest.approx(4.5)
    assert balanced[~data.labels].sum() == pytest.approx(4.5)


def test_what_the_windowed_losses_understate_does_not_raise_the_lower_bound():
    game = Game(LinearLearner(25), ScaleAdversary(), *mail(), kind="minimax")
    solver = MinimaxNewton(game, 1e-6)
    solver.start()
    higher_losses = replace(solver.worst_case, true_costs=solver.worst_case.true_costs - 0.1)
    before, after = (
        solver.certifier.certificate(measure(solver.point, case, game.learner.oracle(), 30))
        for case in (solver.worst_case, higher_losses)
    )
    assert after.learner_cost > before.learner_cost + 1
    assert after.lower == pytest.approx(before.lower)


def test_a_rough_best_response_owns_up_to_its_error(monkeypatch):
    game = Game(LinearLearner(25), ScaleAdversary(0.3), *mail(), kind="minimax")
    oracle = game.adversary.oracle(game.learner, game.movable)
    action = torch.tensor(np.random.default_rng(0).normal(size=26))
    best = oracle.best_response(action, tol=1e-9)
    still = torch.zeros(30).double()
    monkeypatch.setattr(ResponseProblem, "local_minimum", lambda self, *_: self.path.at(still))
    rough = oracle.best_response(action, tol=1e6)
    assert rough.cost - rough.error <= best.cost < rough.cost - 1e-3
