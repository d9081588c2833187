"""How a solve ended."""

from dataclasses import dataclass
from typing import Literal

from advgame.game.certificate import Certificate
from advgame.game.strategy import Strategy

Status = Literal["converged", "finished", "stalled", "max_iter", "interrupted"]


@dataclass(frozen=True, kw_only=True)
class Result:
    """The outcome of a solve. The game's players hold the actions that it speaks of.

    Attributes:
        status: "converged" is certified. "finished" is the ordinary end for players that no
            certificate covers, such as networks and trees. "stalled", "max_iter" and
            "interrupted" fell short.
        reason: The status in a sentence.
        reached_limit: A limit on the steps or on the time ended it.
        steps: The number of steps of each solver that ran, in their order.
        handover: Why the first solver handed over to the fast one, if it did.
        strategy: The adversary's moves with their probabilities. None for trees.
    """

    status: Status
    reason: str
    reached_limit: bool
    certificate: Certificate
    steps: dict[str, int]
    handover: str | None
    strategy: Strategy | None

    @property
    def succeeded(self) -> bool:
        """Whether the status is "converged" or "finished"."""
        return self.status in ("converged", "finished")
