"""`advgame predict --passthrough`. Whatever fails, the message comes back whole."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from advgame.cli.arguments import learner_class
from advgame.errors import InputError
from advgame.serving.headers import stamped

MAX_HELD_BYTES = 65 * 2**20  # above any message that can be scored. The rest is only copied


def pass_through(parse_arguments: Callable[[], Namespace]) -> int:
    """Copy a message from standard input to standard output, with its verdict if it gets one."""
    raw = sys.stdin.buffer.read(MAX_HELD_BYTES)
    headers = []
    try:
        args = parse_arguments()
        if args.paths != ["-"] or args.explain or args.guarantee:
            raise InputError("--passthrough takes only -, and neither --explain nor --guarantee")
        from advgame.filter.decision_rule import DecisionRule
        from advgame.filter.file import load
        from advgame.filter.senders import SenderLists
        from advgame.serving.ruling import Ruling

        model = load(args.model, learner_class(args.learner))
        model.schema.check_takes("mail")
        rule = DecisionRule.of(model, args.fpr, args.unsure_fpr)
        rule = replace(rule, senders=SenderLists.read(args.allow, args.block))
        ruling = Ruling.on(raw, rule, explain=False)
        headers = ruling.headers()
    finally:
        sys.stdout.buffer.write(stamped(raw, headers))
        shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    return int(ruling.outcome.value) if args.exit_code else 0
