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
        gap: In the minimax game, (upper − lower) / max(1, |upper|). In the others, the larger of
            regret / max(1, |cost|) over the two players. It is infinite if an action lies outside
            its player's action space.
        tol: The largest gap that counts as a solution.
        local: The learner's regret is an estimate from a local search, because it moves first or
            because a player has no oracle. In the latter case the adversary's is one too.
        reply_certified: The adversary's regret is a proven bound, and is within `tol`.
        unique: The learner's weights are proven to be the same in every equilibrium.
        pure: The adversary makes one move a row, and does not mix.
        learner_cost, adversary_cost: θ+ and θ−.
        learner_regret, adversary_regret: The most that the player could save by moving alone.
        effort: The regulariser's part of the adversary's cost.
        lower, upper: Bounds on the value of the minimax game. None in the others.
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
    reply_certified: bool = False

    @property
    def is_claim(self) -> bool:
        """Whether a solve that ends here says that it has proven something."""
        return self.converged or (self.local and self.reply_certified)
