"""What every solver offers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from advgame.game.certificate import Certificate
from advgame.game.game import Game
from advgame.game.strategy import Strategy


class Solver(ABC):
    """One algorithm at work on one game.

    Between steps the players hold its present iterate, and `certificate` measures that iterate.
    A solver never decides that it is done.
    """

    name: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]]  # the games that it solves
    patience: ClassVar[int]  # it crawls if this many steps fail to halve the gap

    certificate: Certificate

    def __init__(self, game: Game, tol: float) -> None:
        self.game = game
        self.tol = tol
        self.step_size = 0.0

    @classmethod
    def obstacle(cls, game: Game) -> str | None:
        """Return why the solver does not apply to a game of its kind, or None if it does."""
        if game.adversary.explicit:
            return None
        return (
            "it needs the perturbation entry by entry, which the adversary keeps only for small "
            "problems, or with explicit=true. The newton solver takes a linear learner at any size"
        )

    @abstractmethod
    def start(self, state: dict[str, Any] | None = None) -> None:
        """Begin at the players' present actions, or go on from a `state()` saved with them."""

    @abstractmethod
    def step(self) -> bool:
        """Take one step. Return False, with the players unchanged, if there is none to take."""

    def state(self) -> dict[str, Any]:
        """Return the tensors and numbers that `start` needs besides the players' parameters."""
        return {}

    def strategy(self) -> Strategy:
        """Return what the adversary plays."""
        return self.game.strategy()
