"""How far a pair of strategies is from an equilibrium."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """The players' costs, and bounds on their regrets. `Certificate` explains the fields."""

    learner_cost: float
    adversary_cost: float
    learner_regret: float
    adversary_regret: float
    effort: float
    pure: bool = True


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """Bounds on what either player could still gain.

    Attributes:
        converged: The bounds are proven, and `gap` is at most `tol`.
        gap: In the Nash game, the larger of regret / max(1, |cost|) over the two players. In the
            minimax game, (upper − lower) / max(1, |upper|). It is infinite if an action lies
            outside its player's action space.
        local: The figures are estimates from local searches, because a player has no oracle.
        unique: The learner's weights are proven to be the same in every equilibrium.
        pure: The adversary makes one move a row, and does not mix.
        learner_regret, adversary_regret: The most that the player could save by moving alone.
        effort: The regulariser's part of the adversary's cost.
        lower, upper: Bounds on the value of the minimax game. None in the Nash game.
    """

    converged: bool
    gap: float
    tol: float
    local: bool
    unique: bool
    pure: bool
    learner_cost: float
    adversary_cost: float
    learner_regret: float
    adversary_regret: float
    effort: float
    lower: float | None = None
    upper: float | None = None
