"""A fit that takes one step at a time, so that a `Trainer` can drive it."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import nn

from advgame.game.solvers.result import Result
from advgame.system.threads import leave_if_stopped


class StepwiseFit(ABC):
    """Call `start`, then `step` until it has `ended`, and then `finish`.

    Attributes:
        game: What it plays.
        learner: What Lightning holds as a submodule.
        max_steps: The limit that is in force.
    """

    game: Any
    learner: nn.Module
    max_steps: int

    def run_alone(self) -> Result:
        """Take all steps, without a `Trainer`."""
        while not self.ended:
            leave_if_stopped()
            self.step()
        return self.finish(is_interrupted=False)

    def set_up(self) -> None:  # noqa: B027
        """Prepare for a fit, before any state is loaded."""

    def start(self, rank: int, n_ranks: int, device: torch.device) -> None:  # noqa: B027
        """Begin, or go on from what has been loaded."""

    def tear_down(self) -> None:  # noqa: B027
        """Undo what `start` has done to the game."""

    @property
    @abstractmethod
    def ended(self) -> bool: ...

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def finish(self, is_interrupted: bool) -> Result:
        """Say how it has ended. A trainer's limits or a signal may have come before its own end."""

    @abstractmethod
    def share_done(self) -> float:
        """Return an estimate between 0 and 1."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return the hyperparameters, as plain values."""

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """Return what is logged after a step."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Return its part of a checkpoint, as tensors and plain values."""

    @abstractmethod
    def fits(self, state: dict[str, Any]) -> bool:
        """Whether a `state` comes from a game with these rows and settings."""

    @abstractmethod
    def load(self, state: dict[str, Any]) -> None:
        """Take a `state` that fits."""
