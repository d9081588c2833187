"""Picks the command, and turns its failures into one line and an exit code."""

import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from advgame.errors import InputError

COMMANDS = {
    "train": "solve a game on your data or the shipped sample, and save the filter",
    "predict": "score mail or a table with a saved filter",
    "evaluate": "attack a saved filter, and write a report",
    "reproduce": "run the paper's study",
    "matrix": "solve a zero-sum game from a table of payoffs",
}
USAGE = "\n".join(
    [
        "usage: advgame COMMAND [ARGUMENTS]\n",
        *(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items()),
        "\nadvgame COMMAND --help lists a command's arguments.",
    ]
)
FAILURE = 3  # 0 and 1 are the verdicts of `predict --exit-code`
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the `advgame` command, and return its exit code."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if name not in COMMANDS:
        asked = name in ("-h", "--help")
        print(USAGE, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else FAILURE
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = logging.getLogger("advgame")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        code = importlib.import_module(f"advgame.cli.{name}").run(rest)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILURE
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        cause = f"{error.filename}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
        print(f"advgame: error: {' '.join(cause.split())}", file=sys.stderr)
        return FAILURE
    except KeyboardInterrupt:
        print("advgame: interrupted", file=sys.stderr)
        return FAILURE if "--exit-code" in rest else INTERRUPTED
    except Exception:
        log.exception("advgame: unexpected error")
        return FAILURE
    return code
