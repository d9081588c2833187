"""The antagonist's global best response, whose cost can have several local minima in t.

G(t) = t drop(t) − ‖a(t)‖²/2 is convex, with G′ = drop. On an interval from t₁ to t₂ its chord, of
slope s, lies above it. So no stationary point there costs less than

    −ℓ(m − s) − (G(t₁) − s t₁) / κ

for the clean margin m, and that bound is met at t = κ L′(m − s). If this t lies outside the
interval, the interval's ends are the best of it. Otherwise the interval is split at t.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.players.exact.path import PathMove
from advgame.game.players.exact.response import ResponseProblem

MAX_SPLITS = 200
# Each interval takes a copy of its row. So only a share of the rows is probed at a time.
PROBED_SHARE = 0.25
MIN_PROBED = 256


@dataclass(frozen=True)
class GlobalMinimum:
    """The best t of each row, and a proven lower bound on the row's cost."""

    t: Tensor
    lower_bounds: Tensor


@dataclass(frozen=True)
class _Intervals:
    """Intervals of t in the given `rows`. Each end is a knot: t, G(t) and G′(t) side by side."""

    rows: Tensor
    left: Tensor
    right: Tensor

    def split(self, chosen: Tensor, middle: Tensor) -> "_Intervals":
        """Return both halves of the indexed intervals, cut at the knots `middle`."""
        return _Intervals(
            rows=self.rows[chosen].repeat(2),
            left=torch.cat([self.left[chosen], middle]),
            right=torch.cat([middle, self.right[chosen]]),
        )


class _Incumbents:
    """The cheapest t that each row has seen so far."""

    def __init__(self, like: Tensor) -> None:
        self.t = torch.zeros_like(like)
        self.costs = torch.full_like(like, torch.inf)

    def offer(self, rows: Tensor, t: Tensor, costs: Tensor) -> None:
        self.costs.scatter_reduce_(0, rows, costs, "amin")
        is_best = costs == self.costs[rows]
        self.t.scatter_reduce_(0, rows[is_best], t[is_best], "amin", include_self=False)


def global_minimum(
    problem: ResponseProblem,
    known: PathMove,
    costs: Tensor,
    slack: float,
    rows: Tensor | None = None,
) -> GlobalMinimum:
    """Split intervals until each row's lower bound is within `slack` of its best cost.

    The search starts from the `known` moves and their `costs`. They are one for each row, unless
    `rows` says which row each belongs to.
    """
    incumbents = _Incumbents(problem.clean_margins)
    intervals = _first_intervals(problem, known, costs, rows, incumbents)
    lower_bounds = incumbents.costs.clone()
    for splits in range(MAX_SPLITS + 1):
        bounds, t = _chord_bounds(problem, intervals)
        is_open = (bounds < incumbents.costs[intervals.rows] - slack) & (splits < MAX_SPLITS)
        closed_bounds = torch.where(is_open, torch.inf, bounds)
        lower_bounds.scatter_reduce_(0, intervals.rows, closed_bounds, "amin")
        chosen = is_open.nonzero()[:, 0]
        if len(chosen) == 0:
            break
        middle, middle_costs = _probe_rows(problem, intervals.rows[chosen], t[chosen])
        incumbents.offer(intervals.rows[chosen], t[chosen], middle_costs)
        intervals = intervals.split(chosen, middle)
    return GlobalMinimum(incumbents.t, lower_bounds.minimum(incumbents.costs))


def _first_intervals(
    problem: ResponseProblem,
    known: PathMove,
    known_costs: Tensor,
    known_rows: Tensor | None,
    incumbents: _Incumbents,
) -> _Intervals:
    """Cut each row's range of t at its known moves, and offer all the ends to `incumbents`."""
    margins = problem.clean_margins
    all_rows = torch.arange(len(margins), device=margins.device)
    # T(t) is largest at the lowest margin that a row can reach, so no minimum lies beyond that.
    largest_drop = problem.path.at(torch.full_like(margins, torch.inf)).drop
    last_t, _ = problem.stationary_t(margins - largest_drop)
    last_knots, last_costs = _probe(problem, last_t)

    rows = torch.cat([all_rows, all_rows if known_rows is None else known_rows, all_rows])
    knots = torch.cat([torch.zeros_like(last_knots), _knots(known), last_knots])
    costs = torch.cat([-problem.loss.value(margins), known_costs, last_costs])
    t, _, _ = knots.T
    incumbents.offer(rows, t, costs)

    by_t = t.argsort()
    by_row_then_t = by_t[rows[by_t].argsort(stable=True)]
    rows = rows[by_row_then_t]
    knots = knots[by_row_then_t]
    starts = (rows[1:] == rows[:-1]).nonzero()[:, 0]
    return _Intervals(rows[starts], knots[starts], knots[starts + 1])


def _chord_bounds(problem: ResponseProblem, intervals: _Intervals) -> tuple[Tensor, Tensor]:
    """Return each interval's bound, infinite where its ends are best, and the t that meets it."""
    t1, g1, drop1 = intervals.left.T
    t2, g2, drop2 = intervals.right.T
    chord_slope = ((g2 - g1) / (t2 - t1)).clamp(drop1, drop2)  # against rounding
    margins = problem.clean_margins[intervals.rows] - chord_slope
    kappa = problem.kappa[intervals.rows]
    bounds = -problem.loss.value(margins) - (g1 - chord_slope * t1) / kappa
    t = kappa * problem.loss.slope(margins)
    ends_are_best = (t <= t1) | (t2 <= t) | (t1 == t2)  # a NaN proves nothing, and is passed on
    return bounds.masked_fill(ends_are_best, torch.inf), t


def _probe_rows(problem: ResponseProblem, rows: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
    """Probe the indexed rows, which may repeat, block by block."""
    block = max(int(PROBED_SHARE * len(problem.clean_margins)), MIN_PROBED)
    knots = []
    costs = []
    for block_rows, block_t in zip(rows.split(block), t.split(block), strict=True):
        block_knots, block_costs = _probe(problem.select(block_rows), block_t)
        knots.append(block_knots)
        costs.append(block_costs)
    return torch.cat(knots), torch.cat(costs)


def _probe(problem: ResponseProblem, t: Tensor) -> tuple[Tensor, Tensor]:
    """Return the knots and the costs at `t`."""
    move = problem.path.at(t)
    return _knots(move), problem.cost(move)


def _knots(move: PathMove) -> Tensor:
    return torch.stack([move.t, move.t * move.drop - move.penalty, move.drop], 1)
