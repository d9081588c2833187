"""Time advgame beside its peers, in turns within one run. See docs/benchmarks.md."""

import argparse
import importlib
import os
import platform
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

SECTIONS = (
    "grid",
    "path",
    "paper",
    "size",
    "budget",
    "paper_size",
    "paper_grid",
    "games",
    "runs",
    "growth",
    "ranks",
    "scoring",
    "serving",
    "corrections",
    "corpora",
    "recalls",
    "raw_attacks",
    "attachments",
    "trees",
    "actions",
    "tree_speed",
    "networks",
    "encoder",
    "zero_sum",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="svmlight files, stacked as one set")
    parser.add_argument("--only", type=lambda s: s.split(","), help=",".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="smaller problems, and fewer")
    parser.add_argument("--mail", type=Path, help="folders of raw spam and ham, for scoring")
    parser.add_argument("--checkout", type=Path, help="another version, to time a run beside")
    parser.add_argument("--messages", type=int, default=200_000, help="generated ones, for ranks")
    parser.add_argument("--table", type=Path, help="a labelled table, for boosting")
    parser.add_argument("--tables", type=Path, help="the folder of tables: see docs/results.md")
    parser.add_argument("--positive", help="the table's positive class")
    parser.add_argument("--plot", type=Path, help="where to draw the zero-sum methods' gaps")
    parser.add_argument("--texts", type=Path, nargs="+", default=[], help="more data, for recalls")
    parser.add_argument(
        "--corpora",
        type=Path,
        nargs="+",
        default=[],
        help="*train* files, each beside its *test* file",
    )
    parser.add_argument("--recall-plot", type=Path, help="where to draw the recalls on --mail")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if unknown := set(options.only or ()) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    if missing := [path for path in options.files if not path.is_file()]:
        parser.error(f"there is no file {missing[0]}")

    torch.set_num_threads(options.threads)
    print(f"{platform.machine()}, {os.cpu_count()} cores, {options.threads} threads, ", end="")
    print(f"{options.device}, torch {torch.__version__}")
    with threadpool_limits(options.threads):
        for name in options.only or SECTIONS:
            section = importlib.import_module(f"benchmarks.{name}")
            print(f"\n== {name}: {section.__doc__.splitlines()[0]}", flush=True)
            section.run(options)


if __name__ == "__main__":
    main()
