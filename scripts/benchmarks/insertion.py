"""The adversaries who add words, beside the paper's, at the paper's size."""

from argparse import Namespace

from benchmarks import datasets
from benchmarks.size import measure


def run(options: Namespace) -> None:
    data = datasets.paper_mail(options)
    scale = measure("nash", "scale", data, options)[0]
    for name in ("insert", "edit"):
        print(f"{name} ÷ scale: {measure('nash', name, data, options)[0] / scale:.1f} in time")
