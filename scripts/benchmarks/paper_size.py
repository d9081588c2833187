"""The budget game, and minimax at λ+ = 10, on generated mail of the paper's size."""

from argparse import Namespace

from benchmarks import datasets, size


def run(options: Namespace) -> None:
    data = datasets.paper_mail(options)
    for adversary in ("budget", "scale"):
        size.measure("minimax", adversary, data, options)
