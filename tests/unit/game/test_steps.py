"""One step of each of the paper's algorithms, worked by hand.

The game has one spam with x = 1 and one empty ham, no intercept, and |a| ≤ ½.
"""

import math

import pytest
import torch
from scipy.optimize import brentq
from scipy.special import expit

from advgame import Game, LinearLearner, ScaleAdversary, solve


def one_spam(kind, w=0.0, learner_reg=1.0, adversary_reg=4.0):
    learner = LinearLearner(1, learner_reg, intercept=False)
    learner.play_(torch.tensor([w, 0.0]))
    return Game(learner, ScaleAdversary(adversary_reg), [[1.0], [0.0]], [1, -1], kind=kind)


def test_algorithm_1_steps_to_both_best_responses_at_once():
    game = one_spam("nash", w=1.0)
    solve(game, "relaxation", max_steps=1)
    # The learner answers a = 0, and the adversary answers the old w = 1.
    assert game.learner.weight.item() == pytest.approx(
        brentq(lambda w: w - expit(-w), 0, 1), abs=1e-4
    )
    assert game.adversary.action().item() == pytest.approx(
        brentq(lambda a: 4 * a + expit(1 + a), -1, 0)
    )


def test_r_is_the_midpoint_of_inequality_11():
    plus, minus, b = 10.0, 5.0, -2 / 4
    root = math.sqrt(b * b - plus * minus * b)
    start = ((plus + minus) * minus - 2 * b + 2 * root) / ((plus + minus) ** 2 - 4 * b)
    game = one_spam("nash", learner_reg=plus, adversary_reg=minus)
    r, rest = game.kind.regret_weights(game)
    assert r + rest == pytest.approx(1)
    assert r == pytest.approx((start + 1) / 2)


def test_algorithm_2_steps_along_the_gradient_at_the_worst_case():
    game = one_spam("minimax")
    solve(game, "danskin", max_steps=1)
    # At w = 0 the gradient is −½. The full step to w = ½ lowers the worst case, so it is taken.
    assert game.learner.weight.item() == pytest.approx(0.5)
    worst = brentq(lambda a: 4 * a + 0.5 * expit(-0.5 * (1 + a)), -0.5, 0)
    assert game.adversary.action().item() == pytest.approx(worst)


def test_algorithm_2_tests_its_step_on_the_true_maximum():
    game = one_spam("minimax", learner_reg=1.5, adversary_reg=0.001)
    solve(game, "danskin", max_steps=1)
    # With a held at 0, w = ½ would pass: log(1 + e^−½) + 1.5/8 < log 2. Against a = −½ it fails.
    assert game.learner.weight.item() == pytest.approx(0.25)
