"""What every solver offers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from advgame.game.certificate import Certificate
from advgame.game.certifier import Certifier
from advgame.game.game import Game
from advgame.game.kind import GameKind
from advgame.game.strategy import MixedAction, Strategy

SolverState = dict[str, Any]
"""Plain values, as a checkpoint stores them. Tensors with a line a movable row go under "rows"."""


class Solver(ABC):
    """One algorithm at work on one game.

    Between steps the players hold its present iterate, and `certificate` measures that iterate.
    A solver never decides that it is done.
    """

    name: ClassVar[str]
    kind: ClassVar[
        GameKind | None
    ]  # the one kind of game that it solves, or None for any without a leader
    patience: ClassVar[int]  # it crawls if this many steps fail to halve the gap

    certificate: Certificate

    def __init__(self, game: Game, tol: float) -> None:
        self.game = game
        self.tol = tol
        self.certifier = Certifier(game, tol)
        self.step_size = 0.0

    @classmethod
    def unmet_need(cls, game: Game) -> str | None:
        """Say what the solver needs of a player that the player lacks, if there is anything."""
        if game.adversary.explicit:
            return None
        return (
            f"it needs the perturbation entry by entry, which {type(game.adversary).__name__} "
            "keeps only for small problems, or with explicit=true. The newton solver takes a "
            "linear learner at any size"
        )

    @abstractmethod
    def start(self, state: SolverState | None = None) -> None:
        """Begin at the players' present actions, or go on from a `state()` saved with them.

        The game may have changed since. So a state only guides the search, and no bound comes
        from it.
        """

    @abstractmethod
    def step(self) -> bool:
        """Take one step. Return False, with the players unchanged, if there is none to take."""

    def state(self) -> SolverState:
        """Return what `start` needs besides the players' parameters."""
        return {}

    def strategy(self) -> Strategy:
        """Return what the adversary plays."""
        return self.game.strategy()

    def mixed_action(self) -> MixedAction | None:
        """Return the mixture that `certificate` speaks of, if not of the adversary's own action."""
        return None
