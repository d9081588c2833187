"""One run, from its config to its folder. The stages are in `advgame.pipeline`."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig

from advgame.data.dealing import Readers
from advgame.data.options import Notes
from advgame.errors import InputError
from advgame.files import write_json
from advgame.filter.model import Filter
from advgame.jobs.datamodule import NetworkRun
from advgame.jobs.filter_run import FilterRun
from advgame.jobs.threads import few_threads
from advgame.jobs.upgrade import upgrade_run
from advgame.learners.trees import TreesSpec
from advgame.pipeline.choose import LINEAR_TARGET
from advgame.pipeline.given import Given
from advgame.pipeline.minibatch_recipe import MinibatchRecipe
from advgame.pipeline.prepare import Prepared, prepare
from advgame.solvers.result import Result
from advgame.team import ALONE, Team
from advgame.training import config_file
from advgame.training import folder as folders
from advgame.training.config_file import StoredConfig
from advgame.training.folder import Folder
from advgame.training.overrides import configure
from advgame.training.processes import Processes
from advgame.training.schema import RESUME_KEYS, Config, validate
from advgame.training.trainer import RunTrainer
from advgame.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """How a run has ended.

    Attributes:
        folder: Where its files are.
        result: That of the saved model's fit.
        record: The content of `result.json`.
        model: The filter. A run on a datamodule has none, nor has one that fell short. Of several
            processes, only the first has one.
    """

    folder: Path
    result: Result
    record: dict[str, Any]
    model: Filter | None
    is_first_process: bool


def train(*overrides: str) -> Outcome:
    """Do what `advgame train` does.

    Args:
        *overrides: Its arguments, such as "data.path=mail/".
    """
    return run_job(configure("train", overrides), overrides, Given())


def run_job(composed: DictConfig, overrides: Sequence[str], given: Given) -> Outcome:
    """Train as `composed` says. `overrides` are the arguments that it was composed from."""
    config = given.marked_in(validate(composed, Config))
    processes = Processes.of(config.trainer)
    if not processes.is_first:
        logging.getLogger("advgame").setLevel(logging.WARNING)
    stored = None
    if config.resume:
        folder, stored = _reopen(config, overrides)
        config = stored.resumed_as(config)
        processes = Processes.of(config.trainer)
    elif processes.is_first:
        folders.check_vacant(config)

    team = processes.launch() if processes.count > 1 and _shares_rows(config, given) else ALONE
    workers = Workers.for_jobs(config.jobs)
    # Under ranks, each has its part of the cores for reading.
    readers = Readers(team, workers if team is ALONE else Workers(workers.count // team.size))
    notes = Notes()
    with torch.random.fork_rng(devices=[]), ExitStack() as stack:  # every fit seeds the generator
        stack.callback(workers.stop_)
        plan = _plan(config, notes, processes, given, readers)  # a mistake leaves no folder
        on_minibatches = isinstance(plan, NetworkRun) or isinstance(plan.recipe, MinibatchRecipe)
        if isinstance(plan, Prepared) and plan.recipe.is_portable and not on_minibatches:
            stack.enter_context(few_threads(workers))
        if stored is None:
            folder = _new_folder(config, on_minibatches, processes, team)
        elif stored.format < config_file.FORMAT and processes.is_first:
            assert isinstance(plan, Prepared)
            upgrade_run(folder, stored.config, plan, notes)
        trainer = RunTrainer(processes, folder, config.seed)
        try:
            if isinstance(plan, NetworkRun):
                result, content = plan.train(trainer, folder)
                return Outcome(folder.path, result, content, None, processes.is_first)
            record = FilterRun(plan, trainer, workers, notes).run()
        except KeyboardInterrupt:
            if processes.is_first and not (folder.model.exists() and folder.result.exists()):
                content = {"status": "interrupted", "reason": "a signal stopped the run"}
                write_json(folder.result, content)
            raise
    return Outcome(folder.path, record.result, record.export(), record.model, processes.is_first)


def _shares_rows(config: Config, given: Given) -> bool:
    """Whether each rank reads only its share. With other learners, each reads all the data."""
    is_trees = TreesSpec.own_keys & config.learner.keys()
    is_linear = not is_trees and config.learner.get("_target_", LINEAR_TARGET) == LINEAR_TARGET
    is_on_all_rows = config.minibatch_setting is None
    return is_linear and is_on_all_rows and given.rows is None and config.begun_in_format is None


def _new_folder(config: Config, on_minibatches: bool, processes: Processes, team: Team) -> Folder:
    with team.agreeing():
        folder = (
            folders.begin(config, on_minibatches) if processes.is_first else folders.join(config)
        )
    return team.gathered(folder)[0]


def _reopen(asked: Config, overrides: Sequence[str]) -> tuple[Folder, StoredConfig]:
    has_typed_settings = any(not o.lstrip("+").startswith(RESUME_KEYS) for o in overrides)
    folder, stored = folders.reopen(asked, has_typed_settings)
    if folder.corrections.exists():
        raise InputError(
            f"{folder.path} has corrections, which resuming would leave out of its model: use "
            "advgame learn, or start a new run"
        )
    return folder, stored


def _plan(
    config: Config, notes: Notes, processes: Processes, given: Given, readers: Readers
) -> Prepared | NetworkRun:
    if config.datamodule is not None:
        processes.check_suits(uses_minibatches=True)
        return NetworkRun.from_config(config)
    try:
        return prepare(config, notes, processes, given, readers)
    except (InputError, OSError) as error:
        is_common = readers.team.have_all_failed()
        if readers.team.rank == 0:
            raise
        if not (is_common or isinstance(error, ConnectionError)):
            log.error("advgame: error on rank %d: %s", readers.team.rank, error)
        raise SystemExit(0) from None  # with another code, Lightning would kill the first rank
