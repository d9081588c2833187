"""The solvers against games that general-purpose optimisers have solved."""

import numpy as np
import pytest
from games import CASES, FORMS, case_game, case_names, weights

from advgame import solve

PURE = [name for name in case_names("minimax") if not CASES[name]["rows_that_mix"]]
BY_ALGORITHM_1 = ["provably unique", "signed features"]  # it stalls on the other Nash cases
STALLING = [name for name in case_names("nash") if name not in BY_ALGORITHM_1]
NASH_SOLVED = [(name, "newton") for name in case_names("nash")] + [
    (name, "relaxation") for name in BY_ALGORITHM_1
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("name", "solver"), NASH_SOLVED)
def test_nash_case(name, solver, form):
    game = case_game(name, form, explicit=solver != "newton")
    result = solve(game, solver, tol=1e-12, handover=False)
    assert result.status == "converged"
    w = weights(game)[:-1]
    nearest = min(CASES[name]["equilibria"], key=lambda e: np.abs(w - e["w"]).max())
    np.testing.assert_allclose(w, nearest["w"], atol=1e-4)
    assert result.certificate.learner_cost == pytest.approx(nearest["learner_cost"], abs=1e-4)
    assert result.certificate.adversary_cost == pytest.approx(nearest["adversary_cost"], abs=1e-4)
    assert result.certificate.unique == (name == "provably unique")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", PURE)
def test_algorithm_2_solves_a_pure_minimax_case_by_itself(name, form):
    game = case_game(name, form)
    result = solve(game, "danskin", tol=1e-9, handover=False)
    assert result.status == "converged"
    assert (
        result.certificate.lower - 1e-7 <= CASES[name]["value"] <= result.certificate.upper + 1e-7
    )
    np.testing.assert_allclose(weights(game)[:-1], CASES[name]["w"], atol=1e-3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("solver", ["newton", "danskin"])
@pytest.mark.parametrize("name", case_names("minimax"))
def test_minimax_case(name, solver, form):
    case, game = CASES[name], case_game(name, form, explicit=solver != "newton")
    start = game.certify()
    result = solve(game, solver, tol=1e-8)
    assert result.status == "converged"
    if solver == "danskin" and result.handover:  # it may stop at a kink, but only near the value
        alone = solve(case_game(name, form, explicit=True), solver, tol=1e-8, handover=False)
        assert alone.certificate.upper - case["value"] < 0.2 * (start.upper - case["value"])
    assert result.certificate.lower - 1e-7 <= case["value"] <= result.certificate.upper + 1e-7
    np.testing.assert_allclose(weights(game)[:-1], case["w"], atol=3e-3)
    assert result.strategy.mixing.tolist() == case["rows_that_mix"]
    assert result.certificate.pure == (not case["rows_that_mix"])
    totals = np.bincount(result.strategy.ids, result.strategy.weights)
    np.testing.assert_allclose(totals[result.strategy.ids], 1)


@pytest.mark.parametrize("name", STALLING)
def test_a_stall_of_algorithm_1_is_never_a_success(name):
    alone = solve(case_game(name), "relaxation", tol=1e-12, handover=False)
    assert alone.status == "stalled"
    assert not alone.certificate.converged
    assert alone.steps["relaxation"] > 0
    helped = solve(case_game(name), "relaxation", tol=1e-12)
    costs = [equilibrium["learner_cost"] for equilibrium in CASES[name]["equilibria"]]
    assert min(abs(helped.certificate.learner_cost - cost) for cost in costs) < 1e-4
    assert list(helped.steps) == ["relaxation", "newton"]
    assert helped.steps["relaxation"] == alone.steps["relaxation"]
    assert "newton" in helped.handover


def test_algorithm_2_alone_cannot_certify_a_game_without_a_pure_equilibrium():
    result = solve(case_game("no pure equilibrium"), "danskin", handover=False)
    assert result.status == "stalled"
    assert result.steps["danskin"] > 0
    assert (
        result.certificate.lower
        <= CASES["no pure equilibrium"]["value"]
        <= result.certificate.upper + 1e-7
    )
