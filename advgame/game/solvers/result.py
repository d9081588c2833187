"""How a solve ended."""

import math
from dataclasses import dataclass
from typing import Literal

from advgame.game.certificate import Certificate
from advgame.game.strategy import Strategy

BOOSTING = "boosting"  # a fit whose steps have this name claims no equilibrium
MINIBATCHES = "minibatches"  # nor does this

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
        certificate: What is proven, or estimated, of the players' actions.
        steps: The number of steps of each solver that ran, in their order.
        handover: Why the first solver handed over to the fast one, if it did.
        strategy: The adversary's moves with their probabilities. None for trees and minibatches.
    """

    status: Status
    reason: str
    reached_limit: bool
    certificate: Certificate
    steps: dict[str, int]
    handover: str | None
    strategy: Strategy | None

    @classmethod
    def of_plain_fit(
        cls, method: str, n_steps: int, cost: float, reason: str, is_interrupted: bool
    ) -> "Result":
        """Return the result of trees or minibatches, which have no gap to measure."""
        no_certificate = Certificate(
            converged=False,
            gap=math.inf,
            tol=0.0,
            local=True,
            unique=False,
            pure=True,
            learner_cost=cost,
            adversary_cost=math.nan,
            learner_regret=math.inf,
            adversary_regret=math.inf,
            effort=math.nan,
        )
        status: Status = "finished"
        if is_interrupted:
            status, reason = "interrupted", "a signal stopped the run"
        elif not math.isfinite(cost):
            status, reason = "stalled", "the cost is NaN or infinite"
        return cls(
            status=status,
            reason=reason,
            reached_limit=not is_interrupted,
            certificate=no_certificate,
            steps={method: n_steps},
            handover=None,
            strategy=None,
        )

    @property
    def succeeded(self) -> bool:
        """Whether the status is "converged" or "finished"."""
        return self.status in ("converged", "finished")
