"""The smoothed worst case, and how it is brought closer to the true one."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.players.batch import Batch
from advgame.game.players.exact.response import ResponseProblem
from advgame.game.solvers.minimax.candidates import CandidateMoves
from advgame.game.solvers.minimax.mixture import Mixture
from advgame.game.solvers.profile import Profile

FIRST_BARRIER = 0.002  # μ, per unit of c+
FIRST_WIDTH = 1.0  # of a kink, in margins
BARRIER_FACTOR = 0.1
WIDTH_FACTOR = 0.8
MIN_WIDTH = 0.3  # sharper kinks cost more in the linear systems than they save in steps
MIN_BARRIER_ERROR_FRACTION = 0.2  # the barrier is lowered first if it explains this much
MIN_SLOPE = 1e-4


@dataclass
class SmoothedPoint:
    """The smoothed game at one action of the learner.

    Attributes:
        row_problem: The adversary's true problem, with one line a row.
        profile: The mixture's moves, with one line a candidate.
        candidate_costs: What each candidate costs the adversary under its windowed loss.
        value: The smoothed worst case, whose gradient is that of θ0 against the mixture.
        smoothing_error: How far the mixture falls short of each row's best candidate, in all.
    """

    row_problem: ResponseProblem
    profile: Profile
    mixture: Mixture
    candidate_costs: Tensor
    value: float
    smoothing_error: float

    @property
    def position(self) -> Tensor:
        return self.profile.position

    @property
    def gradient(self) -> Tensor:
        return self.profile.gradient

    def count_moves(self) -> float:
        """Return the number of candidates that are played, over all processes."""
        return self.profile.moved.total((self.mixture.weights > 0).double()).item()


@dataclass
class Smoothing:
    """The parameters of every row's `Mixture`.

    Attributes:
        barrier: μ.
        width: The range of margins over which a kink is rounded.
        slopes: The largest −ℓ′ among each row's candidates.
    """

    barrier: float
    width: float
    slopes: Tensor

    @classmethod
    def first(cls, rows: Batch) -> "Smoothing":
        """Return the smoothing that a solve on these movable rows starts with."""
        barrier = FIRST_BARRIER * total_learner_cost(rows) / max(1.0, rows.count())
        return cls(barrier, FIRST_WIDTH, slopes=torch.ones_like(rows.y))

    def proximal_weights(self, rows: Batch, candidates: CandidateMoves) -> Tensor:
        """Return each candidate's ρ. The cost's slope jumps by about c+ × −ℓ′ at a kink."""
        jumps = rows.learner_costs * self.slopes
        return self.width * jumps[candidates.groups.membership]

    def update_slopes_(self, point: SmoothedPoint, candidates: CandidateMoves) -> None:
        """Take the slopes from the moves at `point`, where t = κ × −ℓ′."""
        largest_t = -candidates.groups.min(-point.profile.move.t)
        self.slopes = (largest_t / point.row_problem.kappa).clamp(min=MIN_SLOPE)

    def tighten_(
        self, point: SmoothedPoint, n_rows: float, after_full_step: bool, is_cycling: bool
    ) -> None:
        """Lower whichever of the barrier and the width causes the smoothing's error."""
        # The barrier costs about μ for each move beyond a row's first.
        barrier_error = self.barrier * (point.count_moves() - n_rows)
        if barrier_error > MIN_BARRIER_ERROR_FRACTION * point.smoothing_error:
            self.barrier *= BARRIER_FACTOR
        elif after_full_step:  # a shortened step says that the kinks are sharp enough already
            least_width = 0.0 if is_cycling else MIN_WIDTH  # a hinge loss may need sharper ones
            self.width = max(WIDTH_FACTOR * self.width, least_width)


def total_learner_cost(rows: Batch) -> float:
    """Return Σ c+, or 1 if there are no rows."""
    return rows.total(rows.learner_costs).item() if rows.count() else 1.0
