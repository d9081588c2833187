"""The config's settings for minibatches: their size, the optimizer and the scheduler."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from advgame.constructor import import_target, instantiated
from advgame.errors import InputError
from advgame.players.adversary import Adversary
from advgame.players.learner import Learner
from advgame.training.minibatch import MinibatchModule
from advgame.training.schema import Config

DEFAULT_BATCH_SIZE = 128
DEFAULT_EPOCHS = 20
MIN_DEFAULT_STEPS = 300  # few rows get more epochs
PLATEAU_MONITOR = "validation/robust_loss"
LIGHTNINGS_SCHEDULER_KEYS = ("interval", "frequency", "monitor")
LIMITS = ("max_epochs", "max_steps")


@dataclass(frozen=True, kw_only=True)
class Batching:
    """`limits` are those of the `Trainer`. docs/networks.md explains the other fields."""

    batch_size: int
    num_workers: int
    attack_steps: int
    optimizer: dict[str, Any]
    scheduler: dict[str, Any] | None
    limits: dict[str, Any]

    @classmethod
    def from_config(cls, config: Config, n_rows: int | None = None) -> "Batching":
        """`n_rows` is about the number of training rows, if that is known."""
        for key, is_set in (("solver", config.solver != "auto"), ("tol", config.tol is not None)):
            if is_set:
                raise InputError(
                    f"{key} is for a solve on all rows: leave it out, or give batch_size=all"
                )
        limits = {} if config.max_steps is None else {"max_steps": config.max_steps}
        limits |= {
            key: config.trainer[key] for key in LIMITS if config.trainer.get(key) is not None
        }
        batch_size = DEFAULT_BATCH_SIZE if config.batch_size == "auto" else config.batch_size
        epochs = DEFAULT_EPOCHS
        if n_rows is not None:
            epochs = max(epochs, MIN_DEFAULT_STEPS // math.ceil(n_rows / batch_size))
        interval = config.trainer.get("val_check_interval")
        if n_rows is not None and isinstance(interval, int) and interval > n_rows / batch_size:
            raise InputError(
                f"trainer.val_check_interval={interval} is more than an epoch's batches"
            )
        batching = cls(
            batch_size=batch_size,
            num_workers=config.num_workers,
            attack_steps=config.attack_steps,
            optimizer=config.optimizer,
            scheduler=config.scheduler,
            limits={"max_epochs": -1 if limits else epochs} | limits,
        )
        optimizer = batching.make_optimizer([torch.zeros(1, 1, requires_grad=True)])
        batching.make_scheduler(optimizer)  # so that a mistake shows before any work
        return batching

    def module(self, learner: Learner, adversary: Adversary, game: str) -> MinibatchModule:
        return MinibatchModule(
            learner, adversary, game, self.make_optimizer, self.make_scheduler, self.attack_steps
        )

    def make_optimizer(self, parameters: Iterable[Tensor]) -> Optimizer:
        return _built(self.optimizer, "optimizer", parameters)

    def make_scheduler(self, optimizer: Optimizer) -> dict[str, Any]:
        """Return Lightning's description of the scheduler."""
        if self.scheduler is None:
            return self._cosine(optimizer)
        config = dict(self.scheduler)
        described = {key: config.pop(key) for key in LIGHTNINGS_SCHEDULER_KEYS if key in config}
        if described.get("interval", "epoch") not in ("epoch", "step"):
            raise InputError("scheduler.interval must be epoch or step")
        scheduler = _built(config, "scheduler", optimizer)
        if isinstance(scheduler, ReduceLROnPlateau):
            described.setdefault("monitor", PLATEAU_MONITOR)
        return described | {"scheduler": scheduler}

    def _cosine(self, optimizer: Optimizer) -> dict[str, Any]:
        """Lower the rate to 0 at the end of the fit, if there is one.

        Torch's own class would store that end, and rise again in a run that is resumed for longer.
        """
        interval = "epoch" if self.limits["max_epochs"] > 0 else "step"
        length = self.limits.get(f"max_{interval}s", -1)

        def factor(count: int) -> float:
            return (1 + math.cos(math.pi * count / length)) / 2 if length > 0 else 1.0

        return {"scheduler": LambdaLR(optimizer, factor), "interval": interval}


def _target(config: dict[str, Any], group: str) -> Any:
    if "_target_" not in config:
        raise InputError(f"{group} needs a _target_: choose one of its configs, or name a class")
    return import_target(config["_target_"], group)


def _built(config: dict[str, Any], group: str, first_argument: Any) -> Any:
    target = _target(config, group)
    arguments = {
        key: instantiated(value, f"{group}.{key}")
        for key, value in config.items()
        if key not in ("_target_", "_partial_")
    }
    try:
        return target(first_argument, **arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"{group}: {error}") from error
