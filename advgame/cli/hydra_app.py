"""Runs a function as a Hydra application, with `--multirun`, `--config-dir` and `--help`."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn
from unittest.mock import patch

import hydra
from hydra.conf import RuntimeConf
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from advgame.errors import InputError
from advgame.run.overrides import CONF, translate

SWEEP_ARGUMENTS = {"-m", "--multirun", "hydra.mode=MULTIRUN"}


class FellShort(Exception):
    """A job ended without a result, and has said why. Hydra passes on only exceptions."""

    def __init__(self, exit_code: int) -> None:
        super().__init__(exit_code)
        self.exit_code = exit_code


def launch(
    name: str, job: Callable[[DictConfig, list[str]], None], arguments: Sequence[str]
) -> int:
    """Call `job` with `conf/<name>.yaml` and its overrides, once for each run of a sweep."""
    here = str(Path.cwd())
    sweep = not SWEEP_ARGUMENTS.isdisjoint(argument.lstrip("+") for argument in arguments)
    failures: list[Exception] = []

    def task(config: DictConfig) -> None:
        if here not in sys.path:
            sys.path.append(here)  # for the classes that `_target_` names
        runtime = HydraConfig.get()
        if runtime.mode == RunMode.MULTIRUN:
            config.output_dir = runtime.runtime.output_dir
        try:
            _refuse_hidden_configs(runtime.runtime)
            job(config, list(runtime.overrides.task))
        except Exception as error:
            # In a sweep Hydra prints the job's arguments, and brings the error back from a worker.
            if runtime.mode == RunMode.MULTIRUN:
                raise
            failures.append(error)  # raised below, where Hydra adds no noise to it

    # Hydra reads its arguments from sys.argv. So does Lightning, to start the other ranks, and it
    # needs them as they were typed.
    task_with_typed_argv = patch("sys.argv", sys.argv)(task)
    application = hydra.main(str(CONF), name, version_base="1.3")(task_with_typed_argv)
    hydra_argv = [f"advgame {name}", *(translate(argument, sweep) for argument in arguments)]
    try:
        with (
            patch("sys.argv", hydra_argv),
            patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
            patch.object(argparse.ArgumentParser, "error", _refuse_flag),  # which would exit with 2
        ):
            application()
        if failures:
            raise failures[0]
    except FellShort as short:
        return short.exit_code
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_one_line(error)) from error
    return 0


def _refuse_hidden_configs(runtime: RuntimeConf) -> None:
    """Hydra takes a shipped file before the user's own of the same name, and does not say so."""
    folders = [Path(source.path) for source in runtime.config_sources if source.schema == "file"]
    for group, option in runtime.choices.items():
        name = f"{group.partition('@')[0]}/{option}.yaml"
        files = [folder / name for folder in folders if (folder / name).is_file()]
        for hidden in files[1:]:
            if hidden.read_bytes() != files[0].read_bytes():
                raise InputError(f"{hidden} is hidden by {files[0]}: give it another name")


def _refuse_flag(parser: argparse.ArgumentParser, message: str) -> NoReturn:
    raise InputError(f"{message}. Settings are written as key=value (see {parser.prog} --help)")


def _one_line(error: Exception) -> str:
    text = str(error).partition("Config search path")[0].partition("See https://")[0]
    if "To append to your config" in text:
        quoted_key = text.split("'")[1]
        return f"unknown config key {quoted_key!r}"
    override = getattr(error, "override", None)
    if override and "=" not in override:
        example = override if Path(override).exists() else "mail/"
        return f"{override!r} is no key=value, as data.path={example} would be"
    return f"cannot read {override!r}: {text}" if override else text
