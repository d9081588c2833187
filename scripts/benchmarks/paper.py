"""The paper's two algorithms, and cvxpy, beside the Newton solvers."""

from argparse import Namespace
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy.special import entr, expit

from advgame import GameClassifier
from benchmarks import datasets
from benchmarks.timing import in_turns

GAMES = (("nash", "relaxation", 10, 5), ("minimax", "danskin", 100, 0.5))


def run(options: Namespace) -> None:
    name, data = next(datasets.real_mail(options))
    for game, solver, plus, minus in GAMES:
        slow, fast = (
            GameClassifier(game, "scale", plus, minus, solver=s) for s in (solver, "newton")
        )
        times = in_turns(partial(slow.fit, *data), partial(fast.fit, *data))
        print(
            f"{game} on {name}, λ+ {plus}, λ− {minus}: {solver} {times[0]:.2f} s and "
            f"{slow.n_iter_} steps, newton {times[1]:.2f} s and {fast.n_iter_} steps, "
            f"ratio {times[0] / times[1]:.1f}"
        )
    if find_spec("cvxpy") is None:
        print("cvxpy is not installed")
        return
    x, y = datasets.table(10 if options.quick else 40, 10)
    model, values = GameClassifier("minimax", fit_intercept=False), []
    times = in_turns(lambda: values.append(_by_cvxpy(x, y)), partial(model.fit, x, y))
    print(
        f"minimax on {len(y)} × 10: cvxpy {times[0]:.2f} s for the value {values[0]:.4f}, newton "
        f"{times[1]:.2f} s for {model.certificate_.upper:.4f}, ratio {times[0] / times[1]:.0f}"
    )


def _by_cvxpy(x: np.ndarray, y: np.ndarray) -> float:
    """Solve the game at λ± = 1, with each row's maximum taken over a grid of pulls p."""
    import cvxpy as cp

    pulls = expit(np.linspace(-6, 4, 40))
    w = cp.Variable(x.shape[1])
    cost = cp.sum(cp.logistic(x[~y] @ w)) + cp.sum_squares(w) / 2
    for row in x[y]:
        # The best change of a feature gains a Huber function of p w.
        gains = sum(cp.huber(pulls * w[j], abs(value) / 2) / 2 for j, value in enumerate(row))
        cost += cp.max(entr(pulls) + entr(1 - pulls) - pulls * (row @ w) + gains)
    return cp.Problem(cp.Minimize(cost)).solve()
