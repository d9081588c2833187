"""One fit under Lightning, with a run's checkpoint, progress bar and TensorBoard log."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lightning import LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import TensorBoardLogger
from tqdm.contrib.logging import logging_redirect_tqdm

from advgame.errors import InputError
from advgame.training.callbacks import Checkpoints, GapBar, WeightHistogram
from advgame.training.checkpoint import AtomicCheckpointIO
from advgame.training.folder import Folder
from advgame.training.players import check_keys

DEFAULTS: dict[str, Any] = {
    "max_epochs": -1,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


def check_trainer(options: dict[str, Any]) -> None:
    """Refuse `trainer.*` settings that Lightning would, before any work is done."""
    check_keys(options, Trainer, "trainer")
    if options.get("strategy", "auto") not in ("auto", "ddp"):
        raise InputError("trainer.strategy must be auto or ddp")
    try:
        with _quiet():
            Trainer(**{**DEFAULTS, "logger": False, **options})
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from error


def fit(module: LightningModule, options: dict[str, Any], folder: Folder) -> TensorBoardLogger:
    """Fit `module`, going on from the folder's checkpoint if there is one."""
    logger = TensorBoardLogger(folder.tensorboard, name="", version="", default_hp_metric=False)
    own: dict[str, Any] = {
        "logger": logger,
        "callbacks": [Checkpoints(folder.checkpoint), GapBar(), WeightHistogram()],
        "plugins": [AtomicCheckpointIO()],
        "default_root_dir": folder.path,
    }
    with _quiet(), logging_redirect_tqdm([logging.getLogger("advgame")]):
        saved = folder.checkpoint if folder.checkpoint.exists() else None
        Trainer(**(DEFAULTS | own | options)).fit(module, ckpt_path=saved)
    return logger


def log_figures(
    logger: TensorBoardLogger, settings: dict[str, Any], figures: dict[str, float], status: str
) -> None:
    """Send a run's settings and its final figures to TensorBoard."""
    logger.log_hyperparams(settings, figures)
    logger.finalize(status)


def is_first_process() -> bool:
    """Whether this process is rank 0, which alone writes files. No `Trainer` need exist yet."""
    ranks = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in ranks)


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
