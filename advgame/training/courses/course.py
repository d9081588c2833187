"""A fit, one step at a time."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import nn

from advgame.solvers.result import Result


class Course(ABC):
    """Call `start`, then `step` until it has `ended`, and then `finish`.

    Attributes:
        learner: What Lightning holds as a submodule.
        result: How it has ended, once it has finished.
    """

    learner: nn.Module
    result: Result

    @abstractmethod
    def run_alone(self) -> None:
        """Do all of it, without a `Trainer`."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return the hyperparameters, as plain values."""

    @abstractmethod
    def scores(self, x: Any) -> torch.Tensor:
        """Score rows with the learner as it is now."""

    @abstractmethod
    def start(self, rank: int, n_ranks: int, device: torch.device) -> None:
        """Begin, or go on from what has been loaded."""

    @property
    @abstractmethod
    def ended(self) -> bool: ...

    @property
    @abstractmethod
    def max_steps(self) -> int: ...

    @abstractmethod
    def share_done(self) -> float:
        """Return an estimate between 0 and 1."""

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """Return what is logged after a step."""

    @abstractmethod
    def interrupt(self) -> None:
        """Record that the fit was stopped from outside."""

    @abstractmethod
    def finish(self) -> None:
        """Set the `result`. A trainer's limits may have come before its own end."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Return a checkpoint's share, as tensors and plain values."""

    @abstractmethod
    def fits(self, state: dict[str, Any]) -> bool:
        """Whether a `state` comes from a game with these rows and settings."""

    @abstractmethod
    def load_(self, state: dict[str, Any]) -> None:
        """Take a `state` that fits."""

    def set_up(self) -> None:  # noqa: B027
        """Prepare for a fit, before any state is loaded."""

    def tear_down(self) -> None:  # noqa: B027
        """Undo what `start` has done to the game."""
