"""One run, from its config to its folder. `prepare` and `FilterRun` have the stages."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig

from advgame.data.options import RunLog
from advgame.data.sharding import Readers
from advgame.errors import InputError
from advgame.filter.model import Filter
from advgame.game.solvers.result import Result
from advgame.methods.trees.spec import TreesSpec
from advgame.run import folder as folders
from advgame.run.choose import LINEAR_TARGET
from advgame.run.config import RESUME_KEYS, Config, fixed_settings, validate
from advgame.run.config_file import StoredConfig
from advgame.run.datamodule import NetworkRun, scalars_of
from advgame.run.filter_run import FilterRun
from advgame.run.folder import Folder
from advgame.run.in_memory import InMemoryInputs
from advgame.run.migration import upgrade_run
from advgame.run.overrides import configure
from advgame.run.prepare import Prepared, prepare
from advgame.run.threads import few_threads, workers_for
from advgame.system.process_group import ALONE, ProcessGroup
from advgame.system.workers import Workers
from advgame.training.processes import Processes, quiet
from advgame.training.trainer import RunTrainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """How a run has ended.

    Attributes:
        folder: Where its files are.
        result: That of the saved model's fit.
        record: The content of `result.json`.
        model: The filter. A run on a datamodule has none, nor has one that fell short. Of several
            processes, only the first has one.
        figures: The final ones, by their tags in TensorBoard.
    """

    folder: Path
    result: Result
    record: dict[str, Any]
    model: Filter | None
    is_first_process: bool
    figures: dict[str, float]


def train(*overrides: str) -> Outcome:
    """Train a filter, as the command `advgame train` does.

    Args:
        *overrides: Its arguments, such as "data.path=mail/".
    """
    return run_job(configure("train", overrides), overrides, InMemoryInputs())


def run_job(
    composed: DictConfig,
    overrides: Sequence[str],
    given: InMemoryInputs,
    swept: dict[str, Any] | None = None,
) -> Outcome:
    """Train as `composed` says. `overrides` are the arguments that it was composed from.

    In a sweep, `swept` has this run's values of the keys that vary.
    """
    config = given.marked_in(validate(composed, Config))
    processes = Processes.of(config.trainer)
    if not processes.is_first:
        logging.getLogger("advgame").setLevel(logging.ERROR)
    stored = None
    if config.resume:
        folder, stored = _reopen(config, overrides)
        config = stored.resumed_as(config)
        processes = Processes.of(config.trainer)
    elif processes.is_first:
        folders.check_vacant(config)

    identity = fixed_settings(asdict(config)) if stored is None else stored.identity
    needs_upgrade = stored is not None and stored.format == 1
    is_sharded = processes.count > 1 and _shares_rows(config, given) and not needs_upgrade
    ranks = processes.launch() if is_sharded else ALONE
    workers = Workers.for_jobs(config.jobs)
    # Under ranks, each has its part of the cores for reading.
    readers = Readers(ranks, workers if ranks is ALONE else Workers(workers.count // ranks.size))
    log = RunLog()
    with torch.random.fork_rng(devices=[]), ExitStack() as stack:  # every fit seeds the generator
        stack.enter_context(workers)
        plan = _plan(config, identity, log, processes, given, readers)  # a mistake leaves no folder
        on_minibatches = isinstance(plan, NetworkRun) or plan.method.uses_minibatches
        if isinstance(plan, Prepared) and plan.method.is_portable and not on_minibatches:
            stack.enter_context(few_threads(workers))
        if stored is None:
            folder = _new_folder(config, on_minibatches, processes, ranks)
        elif needs_upgrade and processes.is_first:
            assert isinstance(plan, Prepared)
            upgrade_run(folder, stored.config, plan, log)
        trainer = RunTrainer(
            processes, folder.checkpoint, folder.tensorboard, config.seed, swept or {}
        )
        try:
            if isinstance(plan, NetworkRun):
                result, content = plan.train(trainer, folder)
                return Outcome(
                    folder.path, result, content, None, processes.is_first, scalars_of(content)
                )
            # A thread that leaves `catch_warnings` puts back the filters that it found.
            with quiet(), workers_for(plan.method, workers) as fitters:
                record = FilterRun(plan, folder, trainer, fitters, log).run()
        except KeyboardInterrupt:
            if processes.is_first and not (folder.model.exists() and folder.result.exists()):
                content = {"status": "interrupted", "reason": "a signal stopped the run"}
                folder.write_result(content)
            raise
    return Outcome(
        folder.path,
        record.result,
        record.export(),
        record.model,
        processes.is_first,
        record.scalars(),
    )


def _shares_rows(config: Config, given: InMemoryInputs) -> bool:
    """Whether each rank reads only its share. With other learners, each reads all the data."""
    is_trees = TreesSpec.own_keys & config.learner.keys()
    is_linear = not is_trees and config.learner.get("_target_", LINEAR_TARGET) == LINEAR_TARGET
    is_on_all_rows = config.minibatch_setting is None
    return is_linear and is_on_all_rows and given.rows is None


def _new_folder(
    config: Config, on_minibatches: bool, processes: Processes, ranks: ProcessGroup
) -> Folder:
    with ranks.sync_errors():
        folder = (
            folders.begin(config, on_minibatches) if processes.is_first else folders.join(config)
        )
    return ranks.gathered(folder)[0]


def _reopen(asked: Config, overrides: Sequence[str]) -> tuple[Folder, StoredConfig]:
    has_typed_settings = any(not o.lstrip("+").startswith(RESUME_KEYS) for o in overrides)
    folder, stored = folders.reopen(asked, has_typed_settings)
    if folder.has_corrections():
        raise InputError(
            f"{folder.path} has corrections, which resuming would leave out of its model: use "
            "advgame learn, or start a new run"
        )
    return folder, stored


def _plan(
    config: Config,
    identity: dict[str, Any],
    log: RunLog,
    processes: Processes,
    given: InMemoryInputs,
    readers: Readers,
) -> Prepared | NetworkRun:
    if config.datamodule is not None:
        processes.check_suits(uses_minibatches=True)
        return NetworkRun.from_config(config)
    try:
        return prepare(config, identity, log, processes, given, readers)
    except (InputError, OSError) as error:
        is_common = readers.ranks.have_all_failed()
        if readers.ranks.rank == 0:
            raise
        if not (is_common or isinstance(error, ConnectionError)):
            logger.error("advgame: error on rank %d: %s", readers.ranks.rank, error)
        raise SystemExit(0) from None  # with another code, Lightning would kill the first rank
