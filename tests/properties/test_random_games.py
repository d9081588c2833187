"""Random small games over every loss and box, checked without the package's own mathematics."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

from advgame import GameClassifier

LOSSES = {
    "logistic": lambda m: np.logaddexp(0, -m),
    "squared_hinge": lambda m: np.maximum(1 - m, 0) ** 2,
    "smooth_hinge": lambda m: np.where(m < 0, 0.5 - m, np.maximum(1 - m, 0) ** 2 / 2),
}
BOXES = {
    "scale": lambda x: (-abs(x) / 2, abs(x) / 2),
    "box": lambda x: (0 * x - [1, 0, 0.3], 0 * x + [0, 0, 2]),
}
DRAWS = list(itertools.product(["nash", "minimax"], LOSSES, BOXES, range(3)))


def least(cost, starts, bounds):
    options = {"ftol": 1e-14, "gtol": 1e-9}
    return min(minimize(cost, start, bounds=bounds, options=options).fun for start in starts)


@pytest.mark.parametrize("seed", range(len(DRAWS)))
def test_the_certificate_bounds_independent_best_responses(seed):
    (game, loss, box, turn), rng = DRAWS[seed], np.random.default_rng(seed)
    y = np.tile([1, -1], 5)
    x = rng.random((10, 3)) * (rng.random((10, 3)) < np.where(y[:, None] > 0, [1, 0.6, 0.2], 0.5))
    (plus, minus), (c_plus, c_minus) = 10 ** rng.uniform(-2, 0.5, 2), rng.uniform(0.3, 3, (2, 10))
    other, floor = [*LOSSES][turn], 0 if rng.random() < 0.3 else None
    settings = {"lower": [-1, 0, -0.3], "upper": [0, 0, 2]} if box == "box" else {}
    settings |= {"adversary_loss": other} if game == "nash" else {}
    model = GameClassifier(game, box, plus, minus, learner_lower=floor, loss=loss, **settings)
    model.fit(sparse.csr_array(x) if seed % 2 else x, y, c_plus, c_minus)
    certificate, strategy = model.certificate_, model.strategy_
    assert certificate.converged
    ids, chances = strategy.ids.numpy(), strategy.weights.numpy()
    moved = sparse.csr_array(strategy.rows.export()).toarray()
    action, (lower, upper) = np.append(model.coef_, model.intercept_), BOXES[box](x)
    assert (lower[ids] - 1e-12 <= moved - x[ids]).all()
    assert (moved - x[ids] <= upper[ids] + 1e-12).all()

    def learner_cost(u):
        fixed = c_plus[y < 0] @ LOSSES[loss](-x[y < 0] @ u[:3] - u[3])
        return (
            fixed + (chances * c_plus[ids]) @ LOSSES[loss](moved @ u[:3] + u[3]) + plus / 2 * u @ u
        )

    def row_cost(i, a):
        score = (x[i] + a) @ action[:3] + action[3]
        if game == "nash":
            return c_minus[i] * LOSSES[other](-score) + minus / 2 * a @ a
        return c_plus[i] * (minus / (2 * c_minus[i]) * a @ a - LOSSES[loss](score))

    def row_least(i):
        starts = [np.clip(-t * action[:3], lower[i], upper[i]) for t in (0, 0.1, 0.5, 2, 1e6)]
        return least(lambda a: row_cost(i, a), starts, [*zip(lower[i], upper[i], strict=True)])

    paid = sum(p * row_cost(i, row - x[i]) for i, p, row in zip(ids, chances, moved, strict=True))
    saving = learner_cost(action) - least(
        learner_cost, [action], [(floor, None)] * 3 + [(None, None)]
    )
    assert certificate.learner_cost == pytest.approx(learner_cost(action))
    assert certificate.adversary_cost == pytest.approx(paid, abs=1e-6)
    assert saving <= certificate.learner_regret + 1e-10
    assert paid - sum(map(row_least, set(ids))) <= certificate.adversary_regret + 1e-10
