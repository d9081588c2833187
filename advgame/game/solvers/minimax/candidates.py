"""The few moves a row that the minimax adversary mixes."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.linalg.groups import Groups
from advgame.game.margin_loss import MarginLoss
from advgame.game.players.exact.path import PathMove
from advgame.game.players.exact.response import ResponseProblem
from advgame.game.solvers.minimax.windows import ConcaveWindows, WindowedLoss

NEAR = 0
FAR = 1
FIRST_EXTRA = 2
SLOTS = 5
# A candidate's loss is flattened where it undoes over this fraction of the problem's concavity.
MAX_CONVEXITY = 0.6
MIN_CONTRACTION = 0.3
SAME_MOVE = 0.01  # two t that differ by a smaller fraction are one move


@dataclass
class CandidateMoves:
    """A few local maxima a row, as tables of shape (rows, `SLOTS`).

    A row with one maximum has only a NEAR candidate. Otherwise NEAR barely moves and FAR goes
    towards the row's bounds. Local maxima appear and vanish as w changes, which would make the
    smoothed cost jump. So each of the two is confined to a window of margins in which its problem
    is concave, and waits at the window's edge while its maximum is gone. The slots from
    `FIRST_EXTRA` on take maxima that both have missed.

    Attributes:
        alive: Which slots hold a candidate. Vectors "for each candidate" list those, row by row.
        low, high, centre, contraction: The shape of each candidate's `WindowedLoss`.
        t: Its place on the row's path.
        prior: Its weight in the mixture that the next mixture is drawn towards.
        dual_estimate: The primal-dual estimate of its shifted weight, or 0 if there is none yet.
    """

    alive: Tensor
    low: Tensor
    high: Tensor
    centre: Tensor
    contraction: Tensor
    t: Tensor
    prior: Tensor
    dual_estimate: Tensor

    @classmethod
    def single(cls, t: Tensor) -> "CandidateMoves":
        """Start with one candidate a row, at `t`."""
        zeros = t.new_zeros(len(t), SLOTS)
        alive = (torch.arange(SLOTS, device=t.device) == NEAR).repeat(len(t), 1)
        return cls(
            alive=alive,
            low=zeros - torch.inf,
            high=zeros + torch.inf,
            centre=zeros,
            contraction=zeros + 1,
            t=t[:, None].repeat(1, SLOTS),
            prior=alive.to(t),
            dual_estimate=zeros,
        )

    @cached_property
    def groups(self) -> Groups:
        """The candidates, grouped by their rows."""
        return Groups(self.alive.nonzero()[:, 0], len(self.alive))

    def tables(self) -> dict[str, Tensor]:
        """Return the fields by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def updated(self, **vectors: Tensor) -> "CandidateMoves":
        """Return the candidates with new values in the named tables, one for each candidate."""
        tables = {
            name: getattr(self, name).masked_scatter(self.alive, vector)
            for name, vector in vectors.items()
        }
        return replace(self, **tables)

    def losses(self, loss: MarginLoss) -> WindowedLoss:
        """Return each candidate's copy of `loss`."""
        low = self.low[self.alive]
        high = self.high[self.alive]
        centre = self.centre[self.alive].clamp(low, high)
        return WindowedLoss(loss, low, high, centre, self.contraction[self.alive])

    def solve(self, row_problem: ResponseProblem, rtol: float) -> tuple[ResponseProblem, PathMove]:
        """Return each candidate's problem, and its best move there."""
        losses = self.losses(row_problem.loss)
        problem = replace(row_problem.select(self.groups.membership), loss=losses)
        least_t = _t_at_edge(problem, losses.high, losses.centre, if_open=0.0)
        most_t = _t_at_edge(problem, losses.low, losses.centre, if_open=torch.inf)
        return problem, problem.local_minimum(self.t[self.alive].clamp(least_t, most_t), rtol)

    def recentred(
        self, problem: ResponseProblem, move: PathMove, loss: MarginLoss
    ) -> "CandidateMoves":
        """Go on from what `solve` returned, for the true `loss`.

        Where a candidate's problem is barely concave, its move would race across the window and
        make a kink. A flatter loss holds it back, and is exact once the move has come to rest.
        """
        centre = self.losses(loss).anchors(problem.margins(move))
        _, curvature = loss.derivatives(centre)
        convexity = problem.kappa * curvature * move.drop_rate
        contraction = (MAX_CONVEXITY / convexity).clamp(MIN_CONTRACTION, 1)
        return self.updated(t=move.t, centre=centre, contraction=contraction)

    def within(self, windows: ConcaveWindows) -> "CandidateMoves":
        """Return the candidates in new windows. A row that needs a FAR one gets a copy of NEAR."""
        had_far = self.alive[:, FAR]
        new = self._copy()
        new.alive[windows.rows, FAR] = True
        # A row that has become concave again keeps both candidates, or the windows could cycle.
        new.low[:, NEAR] = self.high[:, FAR].where(had_far, -torch.inf)
        new.low[windows.rows, NEAR] = windows.near_low
        new.high[windows.rows, FAR] = windows.far_high
        is_new = new.alive[:, FAR] & ~had_far
        new.t[is_new, FAR] = self.t[is_new, NEAR]
        new.centre[is_new, FAR] = self.centre[is_new, NEAR]
        new.dual_estimate[is_new] = 0
        return new

    def with_extras(self, missed: Tensor, t: Tensor) -> "CandidateMoves":
        """Add a candidate at `t` to each row of the mask `missed`."""
        new = self._without_duplicate_extras()
        rows = missed.nonzero()[:, 0]
        is_free = ~new.alive[rows, FIRST_EXTRA:]
        usage = new.prior[rows, FIRST_EXTRA:].masked_fill(is_free, -torch.inf)
        slots = FIRST_EXTRA + usage.argmin(1)  # a free one, or else the least used
        new.alive[rows, slots] = True
        new.t[rows, slots] = t[rows]
        new.contraction[rows, slots] = 1
        new.dual_estimate[rows, slots] = 0
        return new

    def _without_duplicate_extras(self) -> "CandidateMoves":
        """Merge each extra candidate into the first earlier one that has the same move."""
        new = self._copy()
        for slot in range(FIRST_EXTRA, SLOTS):
            t = self.t[:, slot, None]
            is_same = ((self.t[:, :slot] - t).abs() <= SAME_MOVE * t) & new.alive[:, :slot]
            is_first_match = is_same & (is_same.cumsum(1) == 1) & new.alive[:, slot, None]
            new.prior[:, :slot] += is_first_match * new.prior[:, slot, None]
            is_merged = is_first_match.any(1)
            new.alive[:, slot] &= ~is_merged
            new.prior[:, slot].masked_fill_(is_merged, 0)
        return new

    def _copy(self) -> "CandidateMoves":
        return CandidateMoves(**{name: table.clone() for name, table in self.tables().items()})


def _t_at_edge(problem: ResponseProblem, edge: Tensor, inside: Tensor, if_open: float) -> Tensor:
    """Return the t that is stationary at a window's edge. A user's loss may overflow far out."""
    is_closed = edge.isfinite()
    t, _ = problem.stationary_t(edge.where(is_closed, inside))
    return t.where(is_closed, if_open)
