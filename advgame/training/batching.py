"""The settings for minibatches: their size, the optimizer and the scheduler."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from advgame.errors import InputError
from advgame.game.minibatch.evaluation import EvaluationAttack
from advgame.game.players.adversary import Adversary
from advgame.game.players.learner import Learner
from advgame.system.constructor import import_target, instantiated
from advgame.training.minibatch import MinibatchModule

PLATEAU_MONITOR = "validation/robust_loss"
LIGHTNINGS_SCHEDULER_KEYS = ("interval", "frequency", "monitor")


@dataclass(frozen=True, kw_only=True)
class Batching:
    """`limits` are those of the `Trainer`. docs/reference/networks.md explains the other fields."""

    batch_size: int
    num_workers: int
    attack_steps: int
    evaluation: EvaluationAttack
    optimizer: dict[str, Any]
    scheduler: dict[str, Any] | None
    limits: dict[str, Any]

    def __post_init__(self) -> None:
        """Build the optimizer and the scheduler once, so that a mistake shows before any work."""
        self.make_scheduler(self.make_optimizer([torch.zeros(1, 1, requires_grad=True)]))

    def module(self, learner: Learner, adversary: Adversary, game: str) -> MinibatchModule:
        return MinibatchModule(
            learner,
            adversary,
            game,
            self.make_optimizer,
            self.make_scheduler,
            self.attack_steps,
            evaluation=self.evaluation,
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
