"""Ranges of margins in which a row's problem has a single maximum, and a loss confined to them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.margin_loss import MarginLoss
from advgame.game.players.exact.response import ResponseProblem

# Concavity is probed at the margins where the loss's slope is the sigmoid of each of these.
PROBE_LOGITS = (5, 3, 2, 1, 0, -1, -2, -3, -4, -5, -6, -8, -10, -13)
PROBE_RANGE = 40.0  # those margins lie within ± this
PROBE_BISECTIONS = 40
# More probes below the first, for a loss whose slope goes on rising by more than STILL_RISING.
EXTRA_PROBES = (30, 8, 2, 0.5)
STILL_RISING = 1.1
LAST_PROBE = 1e-3  # one more just beyond the last, where a hinge has gone flat
EDGE_BISECTIONS = 4


@dataclass(frozen=True)
class WindowedLoss(MarginLoss):
    """A flatter copy of a loss, with one shape for each candidate. It is never above the loss.

    A margin m is drawn towards `centre`, to centre + `contraction` × (m − centre), and then kept
    between `low` and `high`. The slope at m is the loss's own slope at that point, the anchor. So
    the copy touches the loss at `centre`, which must lie in the window.
    """

    loss: MarginLoss
    low: Tensor
    high: Tensor
    centre: Tensor
    contraction: Tensor

    def anchors(self, margins: Tensor) -> Tensor:
        """Return the margins whose slopes stand in for those at `margins`."""
        return self._contracted(margins).clamp(self.low, self.high)

    def value(self, margins: Tensor) -> Tensor:
        contracted = self._contracted(margins)
        anchors = contracted.clamp(self.low, self.high)
        tangent = self.loss.value(anchors) - self.loss.slope(anchors) * (contracted - anchors)
        return self.loss.value(self.centre).lerp(tangent, 1 / self.contraction)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        contracted = self._contracted(margins)
        anchors = contracted.clamp(self.low, self.high)
        slope, curvature = self.loss.derivatives(anchors)
        is_inside = anchors == contracted
        return slope, curvature * self.contraction * is_inside

    def select(self, rows: Tensor) -> "WindowedLoss":
        return WindowedLoss(
            self.loss, self.low[rows], self.high[rows], self.centre[rows], self.contraction[rows]
        )

    def _contracted(self, margins: Tensor) -> Tensor:
        return self.centre.lerp(margins, self.contraction)


@dataclass(frozen=True)
class ConcaveWindows:
    """The `rows` whose problems are not concave, and where each is concave after all.

    That is at margins up to `far_high`, and at margins from `near_low` on.
    """

    rows: Tensor
    far_high: Tensor
    near_low: Tensor


def find_windows(problem: ResponseProblem, probes: Tensor) -> ConcaveWindows:
    """Test each row's problem for concavity between the margins `probes`.

    A move that ends at the margin s is stationary for the row whose clean margin is
    M(s) = s + drop(κ slope(s)). The row's problem is concave where M rises.
    """
    slopes = problem.loss.slope(probes)
    drops = torch.stack([problem.path.at(problem.kappa * slope).drop for slope in slopes], 1)
    falls = ((drops + probes).diff() < 0).int()  # one for each row and interval between probes
    rows = falls.any(1).nonzero()[:, 0]
    not_concave = problem.select(rows)
    return ConcaveWindows(
        rows=rows,
        far_high=_end_of_concavity(not_concave, probes, falls[rows]),
        near_low=_end_of_concavity(not_concave, probes.flip(0), falls[rows].flip(1)),
    )


def probe_margins(loss: MarginLoss) -> Tensor:
    """Return the margins, in rising order, between which `find_windows` tests concavity."""
    wanted_slopes = torch.tensor(PROBE_LOGITS, dtype=torch.float64).sigmoid()
    low = torch.full_like(wanted_slopes, -PROBE_RANGE)
    high = torch.full_like(wanted_slopes, PROBE_RANGE)
    for _ in range(PROBE_BISECTIONS):
        middle = (low + high) / 2
        is_too_steep = loss.slope(middle) > wanted_slopes
        low = middle.where(is_too_steep, low)
        high = high.where(is_too_steep, middle)
    extra = low[0] - low.new_tensor(EXTRA_PROBES)  # the lowest margin first
    # Where the slope has levelled off there is nothing to find, so one probe there will do.
    steepest = loss.slope(extra[:1])
    while len(extra) > 1 and steepest < STILL_RISING * loss.slope(extra[1:2]):
        extra = extra[1:]
    return torch.cat([extra, low, low[-1:] + LAST_PROBE])


def _end_of_concavity(problem: ResponseProblem, probes: Tensor, falls: Tensor) -> Tensor:
    """Bisect for the margin at which M turns, around the first interval in which it falls."""
    first_fall = falls.argmax(1)
    concave = probes[(first_fall - 1).clamp(min=0)]
    convex = probes[first_fall + 1]
    for _ in range(EDGE_BISECTIONS):
        middle = (concave + convex) / 2
        t, t_slope = problem.stationary_t(middle)
        rises = 1 + t_slope * problem.path.at(t).drop_rate > 0  # M′ > 0
        concave = middle.where(rises, concave)
        convex = convex.where(rises, middle)
    return concave
