"""The arguments that several commands share."""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from advgame.data.options import DataOptions, typed_value
from advgame.errors import InputError, choose

BOOLEANS = {"true": True, "false": False}
FIRST_INDICES = {"0": 0, "1": 1}
SETTINGS = {f"data.{f.name}": f.name for f in fields(DataOptions) if not f.name.endswith("path")}


class Parser(argparse.ArgumentParser):
    """Raises `InputError` for a usage error, so that it gets our exit code and not 2."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def model_parser(command: str, description: str, paths: str) -> Parser:
    """Return a parser that takes a model, and paths with `data.*` settings."""
    parser = Parser(f"advgame {command}", description=description)
    parser.add_argument("model", metavar="MODEL", help="a model file, or the folder of a run")
    parser.add_argument(
        "paths", metavar="PATH", nargs="+", help=f"{paths}; data.KEY=VALUE works as in training"
    )
    add_learner(parser)
    return parser


def add_learner(parser: Parser) -> None:
    """Add the option that supplies the code of a model of the user's own class."""
    meaning = "the model's class, if it is yours, or the run's config.yaml"
    parser.add_argument("--learner", metavar="MODULE.CLASS", help=meaning)


def add_rates(parser: Parser) -> None:
    """Add the options that choose the operating point."""
    parser.add_argument(
        "--fpr", type=float, metavar="R", help="flag at this false-positive rate, not the saved one"
    )
    parser.add_argument(
        "--unsure-fpr", type=float, metavar="R", help="a higher rate; what lies between is unsure"
    )


def add_senders(parser: Parser) -> None:
    """Add the options that overrule the model for some senders."""
    lines = "addresses and domains, one a line"
    parser.add_argument(
        "--allow", type=Path, metavar="FILE", help=f"{lines}: ham, if your server authenticates it"
    )
    parser.add_argument("--block", type=Path, metavar="FILE", help=f"{lines}: spam")


def data_options(arguments: Sequence[str]) -> DataOptions:
    """Sort arguments into paths and `data.*` settings."""
    options = DataOptions(path=[])
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not (equals and key.startswith("data.")) or Path(argument).exists():
            options.path.append(argument)
        elif key == "data.day_first":
            options.day_first = choose(BOOLEANS, value.lower(), key)
        elif key == "data.first_index":
            options.first_index = choose(FIRST_INDICES, value, key)
        else:
            setattr(options, choose(SETTINGS, key, "a setting"), typed_value(value))
    if not options.path:
        raise InputError("give at least one PATH")
    return options


def learner_class(name: str | None) -> Any:
    """Import the class that the user has named, also from the current folder. Pass a config on."""
    if name is None:
        return None
    sys.path.append(str(Path.cwd()))
    if name.endswith((".yaml", ".yml")):
        return name
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {name}: {error}") from error
