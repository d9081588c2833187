"""Picks the command, and turns its failures into one line and an exit code."""

import importlib
import logging
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor

from advgame.data.questions import AmbiguousDataError
from advgame.errors import InputError
from advgame.system.terminal import PrintableFormatter, printable

COMMANDS = {
    "train": "solve a game on your data or the shipped sample, and save the filter",
    "predict": "score mail or a table with a saved filter",
    "serve": "score mail for spamc, Exim and milters, as spamd does",
    "learn": "add corrected messages to a run, and solve it again",
    "evaluate": "attack a saved filter, and write a report",
    "reproduce": "run the paper's study",
    "matrix": "solve a zero-sum game from a table of payoffs",
}
USAGE = "\n".join(
    [
        "usage: advgame COMMAND [ARGUMENTS]\n",
        *(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items()),
        "\nadvgame COMMAND --help lists a command's arguments, and advgame --version the release.",
    ]
)
FELL_SHORT = 1  # of a solver's tolerance, or of --min-recall
FAILURE = 3  # 0, 1 and 2 are the verdicts of `predict --exit-code`
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the `advgame` command, and return its exit code."""
    if arguments is None:
        arguments = sys.argv[1:]
    name = arguments[0] if arguments else ""
    command_arguments = arguments[1:]
    if name in ("-h", "--help"):
        print(USAGE)
        return 0
    if name == "--version":
        from importlib.metadata import version  # which no other command need wait for

        print(f"advgame {version('advgame')}")
        return 0
    if name not in COMMANDS:
        print(USAGE, file=sys.stderr)
        return FAILURE
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger = _log_to_stderr()
    try:
        code = importlib.import_module(f"advgame.cli.{name}").run(command_arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILURE
    except AmbiguousDataError as ambiguity:
        print(f"advgame: error: {_questions_and_command(ambiguity, arguments)}", file=sys.stderr)
        return FAILURE
    except (InputError, OSError) as error:
        print(f"advgame: error: {_one_line(error)}", file=sys.stderr)
        return FAILURE
    except ModuleNotFoundError as error:
        cause = f"this needs {error.name}, which an install for scoring alone lacks"
        print(f"advgame: error: {cause}", file=sys.stderr)
        return FAILURE
    except BrokenExecutor:
        cause = "a worker was killed, most likely for lack of memory: try again with fewer jobs"
        print(f"advgame: error: {cause}", file=sys.stderr)
        return FAILURE
    except KeyboardInterrupt:
        print("advgame: interrupted", file=sys.stderr)
        return FAILURE if "--exit-code" in command_arguments else INTERRUPTED
    except Exception:
        logger.exception("advgame: unexpected error")
        return FAILURE
    return code


def _log_to_stderr() -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    logger = logging.getLogger("advgame")
    logger.handlers = [handler]
    logger.propagate = False
    logger.setLevel(logging.INFO)
    return logger


def _questions_and_command(ambiguity: AmbiguousDataError, arguments: Sequence[str]) -> str:
    command = shlex.join(["advgame", *ambiguity.completed(arguments)])
    lines = [*ambiguity.lines(), "With the likely answers, which you should check:", f"  {command}"]
    return "\n".join(map(printable, lines))


def _one_line(error: Exception) -> str:
    cause = str(error)
    if isinstance(error, OSError) and error.filename:
        name = "the current folder" if str(error.filename) == "." else error.filename
        cause = f"{name}: {error.strerror}"
    return printable(" ".join(cause.split()))
