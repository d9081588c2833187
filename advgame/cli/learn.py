"""`advgame learn`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from advgame.cli.arguments import Parser, add_learner, learner_class
from advgame.cli.main import FELL_SHORT
from advgame.system.memory import configure_gc, freeze_new_imports
from advgame.system.terminal import show

if TYPE_CHECKING:
    from advgame.run.learn import Learnt

PATH_OPTIONS = {
    "spam": "files or folders of spam, or - for one message on standard input",
    "ham": "the same for legitimate mail",
    "forget": "messages whose corrections are to be taken back",
}


def run(arguments: Sequence[str]) -> int:
    args = _arguments(arguments)
    configure_gc()
    if args.undo:
        from advgame.filter.file import NAME, learning_folder
        from advgame.run.learn_history import undo_learning

        if undo_learning(args.run) or not (learning_folder(args.run) / NAME).exists():
            show("Undid the latest call of learn. Reports to a server stay: see --forget")
            return 0
    from advgame.run.learn import fold, learn  # --help need not wait for torch

    freeze_new_imports()
    sys.path.append(str(Path.cwd()))  # for the classes that the run's config names
    learner = learner_class(args.learner)
    if args.spam or args.ham:
        return _summarise(learn(args.run, args.spam, args.ham, learner), "Nothing is changed")
    learnt = fold(args.run, args.forget, args.forget_since, learner, after_undo=args.undo)
    return _summarise(learnt, "The old model stays")


def _arguments(arguments: Sequence[str]) -> Namespace:
    parser = Parser("advgame learn", description="Add corrected messages, and solve again.")
    parser.add_argument("run", metavar="RUN", help="the folder of a run, or an empty one")
    for name, meaning in PATH_OPTIONS.items():
        parser.add_argument(
            f"--{name}", nargs="+", action="extend", default=[], metavar="PATH", help=meaning
        )
    parser.add_argument(
        "--forget-since",
        type=datetime.fromisoformat,
        metavar="TIME",
        help="take back all corrections since a time such as 2027-01-31T14:00",
    )
    parser.add_argument("--undo", action="store_true", help="take the latest call of learn back")
    parser.add_argument("--fold", action="store_true", help="fit to what a server has stored")
    add_learner(parser)
    args = parser.parse_args(arguments)
    actions = (args.spam or args.ham, args.forget, args.forget_since, args.undo, args.fold)
    if sum(map(bool, actions)) != 1:
        parser.error("give one or more paths of --spam and --ham, or one other action")
    return args


def _summarise(learnt: "Learnt", if_refused: str) -> int:
    if learnt.shortfall is not None:
        show(f"{if_refused}, because {learnt.shortfall}")
        return FELL_SHORT
    if learnt.model is None:
        n_spam, n_ham = learnt.wanted
        show(f"Corrections so far: {learnt.n_corrections:,}")
        show(f"No model yet: it needs {n_spam} more spams and {n_ham} more legitimate messages")
        return 0
    made = "Replaced the model" if learnt.recalls else "Trained the first model"
    show(f"{made}. Corrections so far: {learnt.n_corrections:,}")
    if learnt.model.has_own_threshold:
        show(f"It keeps the threshold that you have set, {learnt.model.threshold:g}")
    if learnt.recalls:
        before, after = learnt.recalls
        show(f"It flags {after:.1%} of the run's own spam, and the one before flagged {before:.1%}")
    return 0
