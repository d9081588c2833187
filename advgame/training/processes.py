"""A run's `trainer.*` settings: which of them can be honoured, and the objects that they name."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from lightning import Callback, Fabric, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.callbacks import Checkpoint, ProgressBar, Timer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities import rank_zero_only

from advgame.errors import InputError
from advgame.system.constructor import check_keys, instantiated
from advgame.system.process_group import ProcessGroup
from advgame.training.checkpoint import AtomicCheckpointIO
from advgame.training.ranks import DistributedGroup

RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
DEVICE_OPTIONS = ("accelerator", "devices", "num_nodes")
LOGGED_PREFIXES = ("gap", "learner/", "adversary/", "solver/", "validation/", "step", "epoch")

# The values that an argument may have, and why it may have no others.
_LEAVES_NO_MODEL = "a run needs its checkpoint and all of its steps"
ALLOWED_ALWAYS = {
    "barebones": ((False,), _LEAVES_NO_MODEL),
    "fast_dev_run": ((False,), f"{_LEAVES_NO_MODEL}: give trainer.max_steps=1 instead"),
    "overfit_batches": ((0,), "it would validate on training rows: give limit_train_batches"),
    "strategy": (("auto", "ddp"), "it must be auto or ddp"),
    "model_registry": ((), "a run's files hold its training rows, and stay in its folder"),
}
_IS_FOR_MINIBATCHES = "a solver takes exact steps on all rows: give a batch_size, or leave it out"
_STOPS_BY_ITSELF = "a solver stops by itself: lower tol, or raise max_steps"
ALLOWED_ON_ALL_ROWS = {
    "precision": ((32, "32", "32-true", 64, "64", "64-true"), "a solver works in float64"),
    "gradient_clip_val": ((0,), _IS_FOR_MINIBATCHES),
    "gradient_clip_algorithm": ((), _IS_FOR_MINIBATCHES),
    "accumulate_grad_batches": ((1,), _IS_FOR_MINIBATCHES),
    "limit_train_batches": ((1,), _IS_FOR_MINIBATCHES),
    "val_check_interval": ((1,), _IS_FOR_MINIBATCHES),
    "min_epochs": ((0, 1), _STOPS_BY_ITSELF),
    "min_steps": ((0,), _STOPS_BY_ITSELF),
}
HALF_PRECISIONS = ("16-true", "bf16-true")
MUST_NOT_BE_ZERO = ("max_epochs", "max_steps", "limit_train_batches")


@dataclass(frozen=True)
class Processes:
    """The `trainer.*` `options` of a run, and the number of processes that they ask for."""

    options: dict[str, Any]
    count: int

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Processes":
        """Refuse options that no run could honour, before any work is done."""
        check_keys(options, Trainer, "trainer")
        _check_values(options, ALLOWED_ALWAYS)
        for key in MUST_NOT_BE_ZERO:
            if options.get(key) == 0:
                raise InputError(f"trainer.{key}=0 would train nothing")
        with as_rank_zero():
            trainer = _trial_trainer(options, [LightningEnvironment()])
        if isinstance(trainer.accelerator, MPSAccelerator):
            raise InputError("trainer.accelerator: MPS has no float64 and no sparse rows: give cpu")
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        _check_monitors(callbacks)
        if any(isinstance(each, Timer) and each.time_remaining() == 0 for each in callbacks):
            raise InputError("trainer.max_time=0 would train nothing")
        count = trainer.num_devices * trainer.num_nodes
        if count > 1:
            _trial_trainer(options, [])  # which holds them against the cluster's own settings
        return cls(options, count)

    def check_suits(self, uses_minibatches: bool) -> None:
        """Refuse options that this way of training could not honour."""
        if not uses_minibatches:
            _check_values(self.options, ALLOWED_ON_ALL_ROWS)
        elif self.options.get("precision") in HALF_PRECISIONS:
            raise InputError(
                f"trainer.precision={self.options['precision']} would round the adversary's small "
                "changes away: give bf16-mixed"
            )

    @property
    def is_first(self) -> bool:
        """Whether this process is rank 0, which alone writes files. No `Trainer` need exist yet.

        A run on one device is on its own, even as one of a cluster's many tasks.
        """
        return self.count == 1 or all(os.environ.get(name, "0") == "0" for name in RANK_VARIABLES)

    def launch(self) -> ProcessGroup:
        """Start the other processes now, before the data is read. The `Trainer` will find them."""
        devices = {key: self.options[key] for key in DEVICE_OPTIONS if key in self.options}
        with quiet():
            Fabric(strategy="ddp", **devices).launch()
        return DistributedGroup()


def trainer_arguments(
    options: dict[str, Any], callbacks: list[Callback], loggers: list[Logger], plugins: list[Any]
) -> dict[str, Any]:
    """Build the objects that `options` name, and add them to ours. `logger=false` drops all."""
    built = {key: instantiated(value, f"trainer.{key}") for key, value in options.items()}
    callbacks = callbacks + _listed(built, "callbacks", Callback)
    if not isinstance(options.get("logger"), bool):
        loggers = loggers + _listed(built, "logger", Logger)
    defaults = {
        "max_epochs": -1,
        "log_every_n_steps": 1,
        "num_sanity_val_steps": 0,
        "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
        "enable_progress_bar": any(isinstance(each, ProgressBar) for each in callbacks),
        "enable_model_summary": False,
    }
    combined = {
        "callbacks": callbacks,
        "logger": loggers if loggers and options.get("logger") is not False else False,
        "plugins": [AtomicCheckpointIO(), *plugins, *_listed(built, "plugins", object)],
    }
    return defaults | {key: value for key, value in built.items() if value is not None} | combined


def as_rank_zero() -> Any:
    """Lightning takes its rank from the environment as it is imported, and logs only on rank 0."""
    return patch.object(rank_zero_only, "rank", 0)


@contextmanager
def quiet() -> Iterator[None]:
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


def _check_values(options: dict[str, Any], allowed: dict[str, Any]) -> None:
    for key, (values, reason) in allowed.items():
        if options.get(key) not in (None, *values):
            raise InputError(f"trainer.{key} cannot be {options[key]}: {reason}")


def _listed(built: dict[str, Any], key: str, base: type) -> list[Any]:
    """Take one object, a list of them, or a mapping from any names to them."""
    given = built.get(key)
    if isinstance(given, dict):
        given = list(given.values())
    items = [item for item in (given if isinstance(given, list) else [given]) if item is not None]
    for item in items:
        if not isinstance(item, base):
            raise InputError(
                f"trainer.{key} has {item!r}, where a _target_ should name a {base.__name__}"
            )
    return items


def _check_monitors(callbacks: list[Callback]) -> None:
    """Lightning would notice only after tuning. A callback of a user's own may log anything."""
    if not all(type(each).__module__.startswith("lightning.") for each in callbacks):
        return
    for callback in callbacks:
        monitor = getattr(callback, "monitor", None)
        if monitor is not None and not monitor.startswith(LOGGED_PREFIXES):
            raise InputError(
                f"trainer.callbacks: nothing logs {monitor!r}. Monitor a tag of TensorBoard, such "
                "as learner/cost or validation/auc"
            )


def _trial_trainer(options: dict[str, Any], plugins: list[Any]) -> Trainer:
    try:
        with quiet():
            return Trainer(**trainer_arguments(options, [], [], plugins))
    except InputError:
        raise
    except (MisconfigurationException, ImportError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from error
