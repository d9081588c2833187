"""The bounds on the game's value. They hold whatever the candidates and the smoothing are."""

from dataclasses import dataclass, replace

from torch import Tensor

from advgame.game.certificate import Measurement
from advgame.game.linalg.groups import Groups
from advgame.game.players.batch import Batch
from advgame.game.players.exact.branch_and_bound import global_minimum
from advgame.game.players.exact.linear import LinearOracle
from advgame.game.solvers.minimax.smoothing import SmoothedPoint

MISSED_SLACKS = 2  # a row whose candidates are this many slacks above its bound lacks a move


@dataclass(frozen=True)
class WorstCase:
    """The adversary's global best response to a point, which gives the upper bound.

    Attributes:
        t: Each row's best move.
        least_cost: A proven lower bound on the adversary's cost.
        missed: A mask of the rows whose best move is none of their candidates.
        true_costs: What each candidate costs the adversary under the true loss.
    """

    t: Tensor
    least_cost: float
    missed: Tensor
    true_costs: Tensor


def find_worst_case(point: SmoothedPoint, groups: Groups, rows: Batch, slack: float) -> WorstCase:
    """Search by branch and bound from the candidates, to within `slack` per unit of c+."""
    move = point.profile.move
    true_costs = replace(point.profile.problem, loss=point.row_problem.loss).cost(move)
    minimum = global_minimum(point.row_problem, move, true_costs, slack, groups.membership)
    best_candidates = groups.min(point.candidate_costs)
    return WorstCase(
        t=minimum.t,
        least_cost=rows.total(rows.learner_costs * minimum.lower_bounds).item(),
        missed=best_candidates - minimum.lower_bounds > MISSED_SLACKS * slack,
        true_costs=true_costs,
    )


def measure(
    point: SmoothedPoint, worst_case: WorstCase, learner: LinearOracle, n_rows: float
) -> Measurement:
    """Bound both players' regrets against the mixture at `point`.

    The windowed losses lie below the true one. So the least θ+ under them, which strong convexity
    bounds, is a lower bound too, and what they understate at `point` counts as regret.
    """
    profile = point.profile
    adversary_cost = profile.adversary_total(worst_case.true_costs)
    # With 0 as its second argument, `max` passes a NaN on.
    understated = max(profile.adversary_total(point.candidate_costs) - adversary_cost, 0.0)
    return Measurement(
        learner_cost=profile.cost.value + understated,
        adversary_cost=adversary_cost,
        learner_regret=learner.regret_bound(point.position, profile.cost.gradient) + understated,
        adversary_regret=max(adversary_cost - worst_case.least_cost, 0.0),
        effort=profile.effort,
        pure=point.count_moves() <= n_rows,
    )
