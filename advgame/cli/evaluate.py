"""`advgame evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from advgame.cli.arguments import data_options, learner_class, model_parser
from advgame.cli.main import FELL_SHORT
from advgame.errors import InputError
from advgame.system.terminal import show


def run(arguments: Sequence[str]) -> int:
    parser = model_parser(
        "evaluate",
        "Attack a filter on labelled data, and write report.html and report.json.",
        "labelled files or folders that the model has not seen",
    )
    parser.add_argument("--out", type=Path, default=Path("report"), metavar="DIR")
    parser.add_argument(
        "--budgets", type=whole_numbers, metavar="0,10,20", help="the attacks' sizes"
    )
    parser.add_argument(
        "--train",
        action="append",
        metavar="PATH",
        help="the training data, to fit the baselines on",
    )
    parser.add_argument(
        "--min-recall",
        type=float,
        metavar="R",
        help="exit with 1 if the recall at the saved threshold is below R at any budget",
    )
    parser.add_argument(
        "--jobs", type=int, default=-1, metavar="N", help="processes for --train; -1 is every core"
    )
    args = parser.parse_intermixed_args(arguments)
    if args.min_recall is not None and not 0 <= args.min_recall <= 1:
        raise InputError(f"--min-recall must lie between 0 and 1, not {args.min_recall}")
    from advgame.cli.summary import summarise_report
    from advgame.run.evaluate import evaluate  # --help need not wait for torch

    options = data_options(args.paths)
    learner = learner_class(args.learner)
    report = evaluate(
        args.model, options, args.out, args.budgets, args.train, learner, jobs=args.jobs
    )
    show(f"{summarise_report(report)}\n\nReport: {args.out / 'report.html'}")
    if args.min_recall is not None and report["lowest_recall"] < args.min_recall:
        show(
            f"Failed: the recall falls to {report['lowest_recall']:.3f}, below {args.min_recall:g}"
        )
        return FELL_SHORT
    return 0


def whole_numbers(text: str) -> list[int]:
    """Read a list such as 0,1,all. argparse names this function in its error."""
    from advgame.attacks.attack import budget_of  # --help need not wait for SciPy

    return [budget_of(part.strip()) for part in text.strip("[]").split(",")]
