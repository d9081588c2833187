"""A certified fit ÷ the fastest logistic regression of the same accuracy."""

from argparse import Namespace
from functools import partial
from statistics import geometric_mean

from advgame import GameClassifier
from benchmarks import baseline, datasets
from benchmarks.timing import in_turns

LEARNER_REGS, ADVERSARY_REGS = (0.01, 1, 10), (0.001, 0.005, 0.1, 5)
TOLERANCES = {"nash": 1e-6, "minimax": 1e-4}


def run(options: Namespace) -> None:
    dense = ("table", datasets.table(2000 if options.quick else 100_000))
    for name, data in (*datasets.real_mail(options), dense):
        for game in TOLERANCES:
            compare(name, data, game, options)


def compare(name: str, data: datasets.Data, game: str, options: Namespace) -> None:
    """Print one line for each cell of the grid, and their summary."""
    print(f"\n{game} on {name}, {data[0].shape[0]:,} × {data[0].shape[1]:,}")
    print("    λ+     λ−  steps      gap  seconds  baseline            ratio")
    ratios, certified = [], 0
    for plus in LEARNER_REGS[1:2] if options.quick else LEARNER_REGS:
        solver, plain = baseline.fastest(data, plus, TOLERANCES[game])
        for minus in ADVERSARY_REGS[1::2] if options.quick else ADVERSARY_REGS:
            model = GameClassifier(game, "scale", plus, minus, device=options.device)
            theirs, ours = in_turns(plain, partial(model.fit, *data))
            ratios.append(ours / theirs)
            certified += model.certificate_.converged
            print(
                f"{plus:6g} {minus:6g} {model.n_iter_:6} {model.certificate_.gap:8.1e} "
                f"{ours:8.2f}  {theirs:8.2f} {solver:<10} {ratios[-1]:5.1f}",
                flush=True,
            )
    print(
        f"ratio: geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.1f}; "
        f"{certified} of {len(ratios)} certified"
    )
