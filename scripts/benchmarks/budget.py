"""A certified solve of the budget game ÷ the fastest logistic regression, and its memory."""

from argparse import Namespace

from advgame import GameClassifier
from benchmarks import baseline, datasets
from benchmarks.timing import isolated_fit, seconds

REG = 5.0
TOL = 1e-3


def run(options: Namespace) -> None:
    for name, data in datasets.real_mail(options):
        model = GameClassifier(adversary="budget", learner_reg=REG, device=options.device)
        model, time, peak = isolated_fit(model, data)
        solver, fit = baseline.fastest(data, REG, TOL)
        rival = min(seconds(fit) for _ in range(3))
        print(
            f"{name}: {time:.1f} s, {model.n_iter_} steps, gap {model.certificate_.gap:.1e}, "
            f"{time / rival:.0f} times {solver}, {peak / data[0].nnz:.0f} bytes a non-zero",
            flush=True,
        )
