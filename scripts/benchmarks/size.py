"""Peak memory on real mail."""

from argparse import Namespace

from advgame import GameClassifier
from benchmarks import datasets, grid
from benchmarks.timing import isolated_fit


def run(options: Namespace) -> None:
    for _, data in datasets.real_mail(options):
        for game in grid.TOLERANCES:
            measure(game, "scale", data, options)


def measure(game: str, adversary: str, data: datasets.Data, options: Namespace) -> None:
    """Print the time and the peak memory of one fit."""
    model = GameClassifier(game, adversary, 10, 0.1, device=options.device)
    model, time, peak = isolated_fit(model, data)
    x = data[0]
    print(
        f"{game}, {adversary}, λ+ 10, λ− 0.1, {x.shape[0]:,} rows, {x.nnz:,} non-zeros: "
        f"{time:.1f} s, {model.n_iter_} steps, gap {model.certificate_.gap:.1e}, "
        f"peak {peak / 1e6:,.0f} MB = {peak / x.nnz:.0f} bytes a non-zero",
        flush=True,
    )
