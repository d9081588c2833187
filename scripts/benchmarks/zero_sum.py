"""A dense matrix game beside SciPy's highs-ipm, and boosted stumps beside AdaBoost."""

from argparse import Namespace
from functools import partial

import numpy as np
from scipy.optimize import linprog
from sklearn.ensemble import AdaBoostClassifier

from advgame.data.encoder import Encoder
from advgame.data.options import DataOptions, Notes
from advgame.data.read import read
from advgame.data.split import hold_out
from advgame.pages import chart, picture, style
from advgame.zero_sum import BoostingClassifier, solve
from benchmarks import datasets
from benchmarks.timing import in_turns

PLOTTED = ("optimistic", "average", "best_round", "both")


def run(options: Namespace) -> None:
    n = 200 if options.quick else 2000
    a, found = np.random.default_rng(0).random((n, n)), []
    program = (np.eye(1, n + 1, n)[0], np.c_[a.T, -np.ones(n)], np.zeros(n), [[1] * n + [0]], [1])
    ours, theirs = in_turns(
        lambda: found.append(solve(a, 1e-3)),
        lambda: found.append(linprog(*program, method="highs-ipm")),
    )
    print(
        f"{n:,} × {n:,}: advgame {ours:.2f} s and {found[0].rounds} rounds for "
        f"[{found[0].lower:.5f}, {found[0].upper:.5f}], highs-ipm {theirs:.1f} s for "
        f"{found[1].fun:.5f}, {theirs / ours:.0f} times faster"
    )
    x, y, train, test = _table(options)
    models = (BoostingClassifier(), AdaBoostClassifier())
    times = in_turns(*(partial(model.fit, x[train], y[train]) for model in models), rounds=5)
    for model, time in zip(models, times, strict=True):
        name, accuracy = type(model).__name__, model.score(x[test], y[test])
        print(
            f"{name}: {len(model.estimators_)} stumps, {time:.3f} s, test accuracy {accuracy:.4f}"
        )
    if options.plot:
        figure, axes = chart("Round", "upper − lower", (6, 3.6))
        for k, method in enumerate(PLOTTED):
            gaps = solve(a[:200, :200], 1e-4 if k == 0 else 0.01, method).gaps
            axes.loglog(np.arange(len(gaps)) + 1, gaps, label=method, color=style(k)["color"])
        axes.legend(frameon=False)
        options.plot.write_bytes(picture(figure, "png"))


def _table(options: Namespace) -> tuple[np.ndarray, ...]:
    if options.table is None:
        return *datasets.table(4000, 20), np.arange(3000), np.arange(3000, 4000)
    given = DataOptions(str(options.table), positive=options.positive)
    data = read(given, Notes())
    x = Encoder.fit(data.records).transform(data.records)
    return x, data.labels, *hold_out(data, given, 0, Notes())
