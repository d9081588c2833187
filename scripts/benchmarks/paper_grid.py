"""The whole grid of both games on generated mail of the paper's size. It is meant for a GPU."""

from argparse import Namespace
from functools import partial
from itertools import product

from advgame import GameClassifier
from benchmarks import datasets, grid
from benchmarks.timing import seconds


def run(options: Namespace) -> None:
    if options.device == "cpu":
        print("skipped: it takes hours without --device cuda")
        return
    data = datasets.paper_mail(options)
    for game, plus, minus in product(grid.TOLERANCES, grid.LEARNER_REGS[::-1], grid.ADVERSARY_REGS):
        model = GameClassifier(game, "scale", plus, minus, device=options.device)
        time = seconds(partial(model.fit, *data))
        outcome = "certified" if model.certificate_.converged else "not certified"
        print(f"{game}, λ+ {plus:g}, λ− {minus:g}: {time:.1f} s, {model.n_iter_} steps", end=", ")
        print(f"gap {model.certificate_.gap:.1e}, {outcome}", flush=True)
