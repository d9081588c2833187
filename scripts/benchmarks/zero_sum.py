"""A dense matrix game beside SciPy's highs-ipm, and boosted stumps beside AdaBoost."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linprog
from sklearn.ensemble import AdaBoostClassifier

from advgame.data.encoder import Encoder
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
from advgame.data.split import hold_out
from advgame.report.pages import chart, picture, style
from advgame.zero_sum import BoostingClassifier, solve
from benchmarks import datasets
from benchmarks.timing import in_turns

# The plain methods need about 1/ε² rounds, so they get a looser ε.
PLOTTED_EPSILONS = {"optimistic": 1e-4, "average": 0.01, "best_round": 0.01, "both": 0.01}
SMALL_GAME = 200  # rows and columns, for the plot and for a quick run
LARGE_GAME = 2000


def run(options: Namespace) -> None:
    n = SMALL_GAME if options.quick else LARGE_GAME
    payoffs = np.random.default_rng(0).random((n, n))
    _time_matrix_game(payoffs)
    _time_boosting(options)
    if options.plot:
        _plot_gaps(payoffs[:SMALL_GAME, :SMALL_GAME], options.plot)


def _time_matrix_game(payoffs: np.ndarray) -> None:
    n = len(payoffs)
    # Minimise v over (x, v) ≥ 0 with xᵀA ≤ v and Σ x = 1.
    program = {
        "c": np.append(np.zeros(n), 1),
        "A_ub": np.column_stack([payoffs.T, -np.ones(n)]),
        "b_ub": np.zeros(n),
        "A_eq": [np.append(np.ones(n), 0)],
        "b_eq": [1],
    }
    solutions = []
    highs_results = []
    our_seconds, highs_seconds = in_turns(
        lambda: solutions.append(solve(payoffs, epsilon=1e-3)),
        lambda: highs_results.append(linprog(**program, method="highs-ipm")),
    )
    solution = solutions[0]
    print(
        f"{n:,} × {n:,}: advgame {our_seconds:.2f} s and {solution.rounds} rounds for "
        f"[{solution.lower:.5f}, {solution.upper:.5f}], highs-ipm {highs_seconds:.1f} s for "
        f"{highs_results[0].fun:.5f}, {highs_seconds / our_seconds:.0f} times faster"
    )


def _time_boosting(options: Namespace) -> None:
    x, y, train, test = _table(options)
    models = (BoostingClassifier(), AdaBoostClassifier())
    fits = [partial(model.fit, x[train], y[train]) for model in models]
    for model, seconds in zip(models, in_turns(*fits, rounds=5), strict=True):
        accuracy = model.score(x[test], y[test])
        print(
            f"{type(model).__name__}: {len(model.estimators_)} stumps, {seconds:.3f} s, "
            f"test accuracy {accuracy:.4f}"
        )


def _plot_gaps(payoffs: np.ndarray, file: Path) -> None:
    figure, axes = chart("Round", "upper − lower", size=(6, 3.6))
    for k, (method, epsilon) in enumerate(PLOTTED_EPSILONS.items()):
        gaps = solve(payoffs, epsilon, method).gaps
        axes.loglog(np.arange(len(gaps)) + 1, gaps, label=method, color=style(k)["color"])
    axes.legend(frameon=False)
    file.write_bytes(picture(figure, "png"))


def _table(options: Namespace) -> tuple[np.ndarray, ...]:
    """Return features, labels, and the indices of the training and the test rows."""
    if options.table is None:
        x, y = datasets.table(4000, 20)
        return x, y, np.arange(3000), np.arange(3000, 4000)
    data_options = DataOptions(str(options.table), positive=options.positive)
    data = read(data_options, RunLog())
    x = Encoder.fit(data.records).transform(data.records)
    train, test = hold_out(data, data_options, 0, RunLog())
    return x, data.labels, train, test
