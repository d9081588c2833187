"""The config's settings for minibatches: their size, the optimizer and the scheduler."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from advgame.constructor import import_target, instantiated
from advgame.errors import InputError
from advgame.players.adversary import Adversary
from advgame.players.learner import Learner
from advgame.training.minibatch import MinibatchModule
from advgame.training.schema import Config

DEFAULT_BATCH_SIZE = 128
DEFAULT_EPOCHS = 20
PLATEAU_MONITOR = "validation/robust_loss"
LIGHTNINGS_SCHEDULER_KEYS = ("interval", "frequency", "monitor")
LIMITS = ("max_epochs", "max_steps", "max_time")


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
    def from_config(cls, config: Config) -> "Batching":
        for key, is_set in (("solver", config.solver != "auto"), ("tol", config.tol is not None)):
            if is_set:
                raise InputError(
                    f"{key} is for a solve on all rows: leave it out, or give batch_size=all"
                )
        limits = {} if config.max_steps is None else {"max_steps": config.max_steps}
        limits |= {
            key: config.trainer[key] for key in LIMITS if config.trainer.get(key) is not None
        }
        batching = cls(
            batch_size=DEFAULT_BATCH_SIZE if config.batch_size == "auto" else config.batch_size,
            num_workers=config.num_workers,
            attack_steps=config.attack_steps,
            optimizer=config.optimizer,
            scheduler=config.scheduler,
            limits={"max_epochs": -1 if limits else DEFAULT_EPOCHS} | limits,
        )
        optimizer = batching.make_optimizer([torch.zeros(1, 1, requires_grad=True)])
        if batching.scheduler is not None:
            batching.make_scheduler(optimizer)  # so that a mistake shows before any work
        return batching

    def module(self, learner: Learner, adversary: Adversary, game: str) -> MinibatchModule:
        scheduler = None if self.scheduler is None else self.make_scheduler
        return MinibatchModule(
            learner, adversary, game, self.make_optimizer, scheduler, self.attack_steps
        )

    def make_optimizer(self, parameters: Iterable[Tensor]) -> Optimizer:
        return _built(self.optimizer, "optimizer", parameters)

    def make_scheduler(self, optimizer: Optimizer) -> dict[str, Any]:
        """Return Lightning's description of the scheduler."""
        config = dict(self.scheduler or {})
        described = {key: config.pop(key) for key in LIGHTNINGS_SCHEDULER_KEYS if key in config}
        if described.get("interval", "epoch") not in ("epoch", "step"):
            raise InputError("scheduler.interval must be epoch or step")
        target = _target(config, "scheduler")
        if "T_max" in inspect.signature(target).parameters and "T_max" not in config:
            config["T_max"] = self._length(described)
        scheduler = _built(config, "scheduler", optimizer)
        if isinstance(scheduler, ReduceLROnPlateau):
            described.setdefault("monitor", PLATEAU_MONITOR)
        return described | {"scheduler": scheduler}

    def _length(self, described: dict[str, Any]) -> int:
        """Return the number of a scheduler's steps. Under a limit on steps, it counts those."""
        if self.limits["max_epochs"] > 0 and described.get("interval") != "step":
            return self.limits["max_epochs"]
        if self.limits.get("max_steps", -1) > 0 and described.get("interval") != "epoch":
            described["interval"] = "step"
            return self.limits["max_steps"]
        raise InputError("the length of the fit is not known beforehand: give scheduler.T_max")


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
