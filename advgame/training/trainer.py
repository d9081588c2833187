"""A solve under Lightning, with a run's checkpoint, progress bar and TensorBoard log."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities import rank_zero_only
from tqdm.contrib.logging import logging_redirect_tqdm

from advgame.constructor import check_keys
from advgame.errors import InputError
from advgame.training.callbacks import Checkpoints, GapBar, WeightHistogram
from advgame.training.checkpoint import AtomicCheckpointIO
from advgame.training.folder import Folder
from advgame.training.module import GameModule

DEFAULTS: dict[str, Any] = {
    "max_epochs": -1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}
RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


@dataclass(frozen=True)
class Processes:
    """The `trainer.*` `options` of a run, and the number of processes that they ask for."""

    options: dict[str, Any]
    count: int

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Processes":
        """Refuse options that Lightning would, before any work is done."""
        check_keys(options, Trainer, "trainer")
        if options.get("strategy", "auto") not in ("auto", "ddp"):
            raise InputError("trainer.strategy must be auto or ddp")
        with _as_rank_zero():
            trainer = _trial_trainer({"plugins": [LightningEnvironment()]} | options)
        count = trainer.num_devices * trainer.num_nodes
        if count > 1:
            _trial_trainer(options)  # which holds them against the cluster's own settings
        return cls(options, count)

    @property
    def is_first(self) -> bool:
        """Whether this process is rank 0, which alone writes files. No `Trainer` need exist yet.

        A run on one device is on its own, even as one of a cluster's many tasks.
        """
        return self.count == 1 or all(os.environ.get(name, "0") == "0" for name in RANK_VARIABLES)


class RunTrainer:
    """Fits the module of a run, going on from its folder's checkpoint if there is one."""

    def __init__(self, processes: Processes, folder: Folder) -> None:
        self.processes = processes
        self.folder = folder
        self.logger = TensorBoardLogger(
            folder.tensorboard, name="", version="", default_hp_metric=False
        )
        self.hyperparameters: dict[str, Any] = {}

    def fit(self, module: GameModule) -> None:
        """Take the solver's steps until it ends, or until a limit or a signal stops it."""
        options: dict[str, Any] = DEFAULTS | {
            "logger": self.logger,
            "callbacks": [Checkpoints(self.folder.checkpoint), GapBar(), WeightHistogram()],
            "plugins": [AtomicCheckpointIO()],
            "default_root_dir": self.folder.path,
        }
        checkpoint = self.folder.checkpoint if self.folder.checkpoint.exists() else None
        with _quiet(), logging_redirect_tqdm([logging.getLogger("advgame")]), _as_input_error():
            if self.processes.count > 1:
                Trainer(**options | self.processes.options).fit(module, ckpt_path=checkpoint)
            else:
                options["plugins"].append(LightningEnvironment())  # and no cluster's
                options |= self.processes.options | {"strategy": "auto"}
                with _as_rank_zero():
                    Trainer(**options).fit(module, ckpt_path=checkpoint)
        self.hyperparameters = dict(module.hparams)

    def close_log(self, scalars: dict[str, float], status: str) -> None:
        """Send the run's settings and its final figures to TensorBoard, from the first process."""
        with _as_rank_zero():
            self.logger.log_hyperparams(self.hyperparameters, scalars)
            self.logger.finalize(status)


def _trial_trainer(options: dict[str, Any]) -> Trainer:
    try:
        with _quiet():
            return Trainer(**(DEFAULTS | options))
    except (MisconfigurationException, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from error


@contextmanager
def _as_input_error() -> Iterator[None]:
    """Some options clash only with a checkpoint, such as fewer epochs than it has run."""
    try:
        yield
    except MisconfigurationException as error:
        raise InputError(f"trainer: {error}") from error


def _as_rank_zero() -> Any:
    """Lightning takes its rank from the environment as it is imported, and logs only on rank 0."""
    return patch.object(rank_zero_only, "rank", 0)


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide Lightning's adverts and hints, which speak of choices that are not the user's."""
    loggers = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"lightning\.")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
