"""`advgame predict`."""

import gc
import io
import logging
import os
import sys
import textwrap
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from advgame.cli.arguments import (
    Parser,
    add_rates,
    add_senders,
    data_options,
    learner_class,
    model_parser,
)
from advgame.cli.main import FAILURE
from advgame.cli.passthrough import pass_through
from advgame.errors import InputError
from advgame.system.spreadsheet import write_rows
from advgame.system.startup import start_quickly

if TYPE_CHECKING:
    from advgame.filter.decision_rule import DecisionRule
    from advgame.filter.stream import Verdict

MAX_DEFAULT_JOBS = 4
MAX_PASSAGE_CHARACTERS = 200
SPELLINGS = {True: "true", False: "false", None: None}

logger = logging.getLogger(__name__)


@dataclass
class _Tally:
    rows: int = 0
    errors: int = 0
    last_exit_code: int = FAILURE


def run(arguments: Sequence[str]) -> int:
    start_quickly()
    parser = _parser()
    may_be_shortened = (word for word in arguments if word.startswith("--p"))  # as argparse allows
    if any(may_be_shortened) and not {"-h", "--help"} & set(arguments):
        return pass_through(lambda: parser.parse_intermixed_args(arguments))
    args = parser.parse_intermixed_args(arguments)
    from advgame.filter.decision_rule import DecisionRule
    from advgame.filter.file import load  # --help need not wait for SciPy
    from advgame.filter.senders import SenderLists
    from advgame.filter.stream import score_files

    options = data_options(args.paths)
    rule = DecisionRule.of(load(args.model, learner_class(args.learner)), args.fpr, args.unsure_fpr)
    assert rule.model is not None
    senders = SenderLists.read(args.allow, args.block)
    gc.freeze()  # or the collector walks the libraries and the model again and again
    verdicts = score_files(
        rule.model, options.path, args.explain, options, args.jobs, args.guarantee, senders
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    tally = _Tally()
    write_rows(sys.stdout, _table(verdicts, rule, args, tally))
    if args.exit_code and tally.rows != 1:
        raise InputError(f"--exit-code judges one message, and there were {tally.rows:,}")
    if tally.errors:
        return FAILURE
    return tally.last_exit_code if args.exit_code else 0


def _parser() -> Parser:
    parser = model_parser(
        "predict",
        "Score mail or a table, and write id,score,label as CSV.",
        "files or folders, or - for one message on standard input",
    )
    parser.add_argument(
        "--explain",
        action="store_true",
        help="add the member, and the words or columns, that decided",
    )
    parser.add_argument(
        "--guarantee", action="store_true", help="add what each row provably withstands"
    )
    parser.add_argument(
        "--exit-code",
        action="store_true",
        help="for one message: 0 spam, 1 ham, 2 unsure, 3 any failure",
    )
    parser.add_argument(
        "--passthrough", action="store_true", help="write the message back, with the verdict in it"
    )
    add_rates(parser)
    add_senders(parser)
    parser.add_argument(
        "--jobs",
        type=int,
        default=min(os.cpu_count() or 1, MAX_DEFAULT_JOBS),
        metavar="N",
        help="processes that read a large folder of mail (default: %(default)s)",
    )
    return parser


def _table(
    verdicts: Iterable["Verdict"], rule: "DecisionRule", args: Namespace, tally: _Tally
) -> Iterator[list[Any]]:
    """Yield the header and one row for each verdict, and count those in `tally`."""
    model = rule.model
    assert model is not None
    negative_class, positive_class = model.classes
    labels = {"SPAM": positive_class, "HAM": negative_class, "UNSURE": "unsure"}
    has_pasting = args.guarantee and model.encoder.has_word_presence
    header = ["id", "score", "label"]
    if args.guarantee:
        header.append("safe_edits")
    if has_pasting:
        header.append("safe_pasting")
    if args.explain:
        header.append("explanation")
    for verdict in verdicts:
        if tally.rows == 0:  # only now, so that input that is refused leaves no output
            yield header
        tally.rows += 1
        if verdict.score is None:
            logger.warning("advgame: %s: %s", verdict.id, verdict.problem)
            tally.errors += 1
            label = "error"
            explanation = verdict.problem
        else:
            outcome = rule.outcome(verdict.score, verdict.member)
            tally.last_exit_code = outcome.value
            label = labels[outcome.name]
            explanation = _explanation(verdict) if args.explain else None
        row: list[Any] = [verdict.id, verdict.score, label]
        if args.guarantee:
            row.append(verdict.safe_edits)
        if has_pasting:
            row.append(SPELLINGS[verdict.safe_pasting])
        yield [*row, explanation] if args.explain else row
    if tally.rows == 0:
        yield header


def _explanation(verdict: "Verdict") -> str:
    parts = [*verdict.reasons, ("the rest", verdict.rest)]
    listed = "; ".join(f"{name} ({part:+.3g})" for name, part in parts)
    if verdict.passage is None:
        return f"{verdict.member}: {listed}"
    passage = textwrap.shorten(verdict.passage, MAX_PASSAGE_CHARACTERS, placeholder=" …")
    return f"{verdict.member} “{passage}”: {listed}"
