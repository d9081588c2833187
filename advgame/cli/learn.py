"""`advgame learn`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from advgame.cli.arguments import Parser, add_learner, learner_class
from advgame.cli.main import FELL_SHORT
from advgame.data.options import shortened
from advgame.run.learn_history import undo_learning
from advgame.system.memory import configure_gc, freeze_new_imports
from advgame.system.terminal import show


def run(arguments: Sequence[str]) -> int:
    parser = Parser("advgame learn", description="Add corrected messages, and solve again.")
    parser.add_argument("run", metavar="RUN", help="the folder of a run")
    for label in ("spam", "ham"):
        parser.add_argument(
            f"--{label}",
            nargs="+",
            action="extend",
            default=[],
            metavar="PATH",
            help=f"files or folders of {label}, or - for one message on standard input",
        )
    parser.add_argument("--undo", action="store_true", help="take the latest call back")
    add_learner(parser)
    args = parser.parse_args(arguments)
    if args.undo:
        if args.spam or args.ham:
            parser.error("--undo takes no messages")
        undo_learning(args.run)
        show("The model and the corrections are as they were before the latest call")
        return 0
    configure_gc()
    from advgame.run.learn import learn  # --help need not wait for torch

    freeze_new_imports()
    sys.path.append(str(Path.cwd()))  # for the classes that the run's config names
    learnt = learn(args.run, args.spam, args.ham, learner_class(args.learner))
    if learnt.shortfall is not None:
        show(f"Nothing is changed, because the solve fell short: {learnt.shortfall}")
        return FELL_SHORT
    show(f"Replaced the model. Corrections so far: {learnt.n_corrections:,}")
    if learnt.model.has_own_threshold:
        show(f"It keeps the threshold that you have set, {learnt.model.threshold:g}")
    before, after = learnt.recalls
    show(f"It flags {after:.1%} of the run's own spam, where the one before flagged {before:.1%}")
    if learnt.stubborn:
        show(
            f"Still wrong: {shortened(learnt.stubborn)}. The model may hold only words that two "
            "messages share, and too few of those tell these apart"
        )
        return FELL_SHORT
    return 0
