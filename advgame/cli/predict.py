"""`advgame predict`."""

import io
import logging
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from advgame.cli.arguments import data_options, learner_class, model_parser
from advgame.cli.main import FAILURE
from advgame.errors import InputError
from advgame.spreadsheet import write_rows

log = logging.getLogger(__name__)


def run(arguments: Sequence[str]) -> int:
    parser = model_parser(
        "predict",
        "Score mail or a table, and write id,score,label as CSV.",
        "files or folders, or - for one message on standard input",
    )
    parser.add_argument(
        "--explain", action="store_true", help="add the words or columns that decided"
    )
    parser.add_argument(
        "--exit-code", action="store_true", help="for one message: 0 spam, 1 ham, 3 any failure"
    )
    args = parser.parse_intermixed_args(arguments)
    from advgame.filter.file import load  # --help need not wait for SciPy
    from advgame.filter.stream import score_files

    options, model = data_options(args.paths), load(args.model, learner_class(args.learner))
    verdicts, counts = (
        score_files(model, options.path, args.explain, options),
        Counter[bool | None](),
    )

    def rows() -> Iterator[list]:
        header = ["id", "score", "label", *["explanation"] * args.explain]
        for verdict in verdicts:
            if not counts:  # so that input that is refused leaves no output
                yield header
            counts[verdict.flagged] += 1
            if verdict.problem:
                log.warning("advgame: %s: %s", verdict.id, verdict.problem)
            label = "error" if verdict.flagged is None else model.classes[verdict.flagged]
            why = verdict.problem or "; ".join(f"{n} ({v:+.3g})" for n, v in verdict.reasons)
            yield [verdict.id, verdict.score, label, *[why] * args.explain]
        if not counts:
            yield header

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    write_rows(sys.stdout, rows())
    if args.exit_code and counts.total() != 1:
        raise InputError(f"--exit-code judges one message, and there were {counts.total():,}")
    return FAILURE if counts[None] else int(args.exit_code and not counts[True])
