"""Each game at λ+ = 10, on generated mail of the paper's size."""

from argparse import Namespace

from benchmarks import datasets, size

GAMES = (
    ("nash", "scale"),
    ("nash", "insert"),
    ("nash", "edit"),
    ("minimax", "scale"),
    ("minimax", "budget"),
)


def run(options: Namespace) -> None:
    data = datasets.paper_mail(options)
    for game, adversary in GAMES:
        size.measure(game, adversary, data, options)
