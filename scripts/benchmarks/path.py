"""A warm-started path of 20 values of λ− ÷ 20 cold fits, at λ+ = 1."""

from argparse import Namespace
from functools import partial

import numpy as np

from advgame import GameClassifier
from benchmarks import datasets
from benchmarks.timing import seconds


def run(options: Namespace) -> None:
    for name, data in datasets.real_mail(options):
        models = [GameClassifier(warm_start=warm, device=options.device) for warm in (True, False)]
        times, steps, certified = np.zeros(2), np.zeros(2, int), 0
        for reg in np.geomspace(5, 0.001, 20):
            for k, model in enumerate(models):
                times[k] += seconds(partial(model.set_params(adversary_reg=reg).fit, *data))
                steps[k] += model.n_iter_
                certified += model.certificate_.converged
        print(
            f"{name}: warm {times[0]:.1f} s and {steps[0]} steps, cold {times[1]:.1f} s and "
            f"{steps[1]} steps, ratio {times[0] / times[1]:.2f}; {certified} of 40 certified"
        )
