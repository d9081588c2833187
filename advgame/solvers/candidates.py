"""The few moves a row that the minimax adversary mixes."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import torch
from torch import Tensor

from advgame.linalg.groups import Groups
from advgame.losses import ConvexLoss
from advgame.players.path import Move
from advgame.players.reply import Reply

NEAR, FAR, EXTRA = range(3)
SLOTS = 5
PULL_LOGITS = (5, 3, 2, 1, 0, -1, -2, -3, -4, -5, -6, -8, -10, -13)
BISECTIONS = 4
CONVEXITY = 0.6  # a candidate is held back where its loss undoes more than this of its concavity
LEAST_GIVE = 0.3
SAME = 0.01  # efforts this close, relative to their size, are one move


class Windowed(ConvexLoss):
    """A flatter copy of a loss, with one shape a line. It touches the loss, and is never above it.

    A margin m is drawn towards `centre`, to the anchor centre + `give` × (m − centre), which is
    then kept between `low` and `high`. The slope at m is the loss's own slope at that anchor.
    """

    def __init__(
        self, loss: ConvexLoss, low: Tensor, high: Tensor, centre: Tensor, give: Tensor
    ) -> None:
        super().__init__()
        self.loss, self.low, self.high, self.give = loss, low, high, give
        self.centre = centre.clamp(low, high)

    def anchors(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return the anchors after and before they are kept in the window."""
        drawn = self.centre.lerp(margins, self.give)
        return drawn.clamp(self.low, self.high), drawn

    def value(self, margins: Tensor) -> Tensor:
        anchors, drawn = self.anchors(margins)
        tangent = self.loss.value(anchors) - self.loss.derivatives(anchors)[0] * (drawn - anchors)
        return self.loss.value(self.centre).lerp(tangent, 1 / self.give)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        anchors, drawn = self.anchors(margins)
        pull, curvature = self.loss.derivatives(anchors)
        return pull, curvature * self.give * (anchors == drawn)

    def select(self, rows: Tensor) -> "Windowed":
        return Windowed(
            self.loss, self.low[rows], self.high[rows], self.centre[rows], self.give[rows]
        )


@dataclass
class Candidates:
    """A few local maxima a row, as tables of shape (rows, `SLOTS`).

    A row with one maximum has only a NEAR candidate. Otherwise NEAR barely moves and FAR goes
    towards the wall. Local maxima appear and vanish as w changes, which would make the smoothed
    cost jump. So each of the two is confined to a window of margins, from `low` to `high`, in
    which its problem is concave, and waits at the window's edge while its maximum is gone.
    The slots from EXTRA on take maxima that both have missed.
    """

    alive: Tensor
    low: Tensor
    high: Tensor
    centre: Tensor
    give: Tensor
    t: Tensor
    prior: Tensor  # the mixture that the next one is drawn towards
    estimate: Tensor  # the primal-dual estimate of the weights; 0 where there is none

    @classmethod
    def single(cls, t: Tensor) -> "Candidates":
        """Start with one candidate a row, at the efforts `t`."""
        zeros = t.new_zeros(len(t), SLOTS)
        alive = (torch.arange(SLOTS, device=t.device) == NEAR).repeat(len(t), 1)
        efforts = t[:, None].repeat(1, SLOTS)
        return cls(
            alive,
            zeros - torch.inf,
            zeros + torch.inf,
            zeros,
            zeros + 1,
            efforts,
            alive.to(t),
            zeros,
        )

    @cached_property
    def groups(self) -> Groups:
        """The row of each live candidate."""
        return Groups(self.alive.nonzero()[:, 0], len(self.alive))

    def updated(self, **columns: Tensor) -> "Candidates":
        """Return the candidates with new values, given one for each live candidate."""
        tables = {
            name: getattr(self, name).masked_scatter(self.alive, v) for name, v in columns.items()
        }
        return replace(self, **tables)

    def settle(self, whole: Reply, rtol: float) -> tuple[Reply, Move]:
        """Return the live candidates' problems, one a line, and the best move within each."""
        low, high = self.low[self.alive], self.high[self.alive]
        loss = Windowed(whole.loss, low, high, self.centre[self.alive], self.give[self.alive])
        reply = replace(whole.select(self.groups.membership), loss=loss)
        least, most = (
            reply.urge(edge.nan_to_num(posinf=1e30, neginf=-1e30))[0] for edge in (high, low)
        )
        return reply, reply.settle(self.t[self.alive].clamp(least, most), rtol)

    def centred(self, reply: Reply, move: Move) -> "Candidates":
        """Go on from the moves that `settle` returned.

        Where a candidate's problem is barely concave, its move would race across the window and
        make a kink. A flatter loss holds it back, and is exact once the move has come to rest.
        """
        assert isinstance(reply.loss, Windowed)
        centre = reply.loss.anchors(reply.margins - move.drop)[0]
        convexity = reply.kappa * reply.loss.loss.derivatives(centre)[1] * move.rate
        give = (CONVEXITY / convexity).clamp(LEAST_GIVE, 1)
        return self.updated(t=move.t, centre=centre, give=give)

    def windowed(self, whole: Reply) -> "Candidates":
        """Find the windows afresh.

        A move that ends at margin s is stationary for the row whose clean margin is
        M(s) = s + drop(κ pull(s)). The row's problem is concave where M rises.
        """
        anchors = _anchors(whole.loss).to(self.t)
        pulls = whole.loss.derivatives(anchors)[0]
        drops = torch.stack([whole.path.at(whole.kappa * pull).drop for pull in pulls], 1)
        falls = ((drops + anchors).diff() < 0).int()
        split = falls.any(1)
        born = split & ~self.alive[:, FAR]
        new = Candidates(*(table.clone() for table in self.tables().values()))
        new.alive[:, FAR] |= split
        rows = split.nonzero()[:, 0]
        part, falls = whole.select(rows), falls[rows]
        # A row that has become concave again keeps both candidates, or the windows could cycle.
        new.low[:, NEAR] = self.high[:, FAR].where(self.alive[:, FAR], -torch.inf)
        new.high[rows, FAR] = _first_fold(part, anchors, falls)
        new.low[rows, NEAR] = _first_fold(part, anchors.flip(0), falls.flip(1))
        new.t[:, FAR] = self.t[:, NEAR].where(born, self.t[:, FAR])
        new.centre[:, FAR] = self.centre[:, NEAR].where(born, self.centre[:, FAR])
        new.estimate[born] = 0
        return new

    def with_extras(self, missed: Tensor, t: Tensor) -> "Candidates":
        """Add the efforts `t` of the `missed` rows, and drop extras that have met a candidate."""
        new = Candidates(*(table.clone() for table in self.tables().values()))
        for slot in range(EXTRA, SLOTS):
            own = self.t[:, slot, None]
            met = ((self.t[:, :slot] - own).abs() <= SAME * own) & new.alive[:, :slot]
            met &= (met.cumsum(1) == 1) & new.alive[:, slot, None]
            new.prior[:, :slot] += met * new.prior[:, slot, None]
            new.alive[:, slot] &= ~met.any(1)
            new.prior[:, slot] *= ~met.any(1)
        rows = missed.nonzero()[:, 0]
        use = new.prior[rows, EXTRA:].where(new.alive[rows, EXTRA:], -1)
        places = (rows, EXTRA + use.argmin(1))  # a free slot, or else the least used
        new.alive[places], new.t[places] = True, t[rows]
        new.give[places], new.estimate[places] = 1, 0
        return new

    def tables(self) -> dict[str, Tensor]:
        """Return the fields by name."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _first_fold(reply: Reply, anchors: Tensor, falls: Tensor) -> Tensor:
    """Bisect for the margin, just before the first interval in which M falls, where it turns."""
    index = falls.argmax(1)
    concave, convex = anchors[(index - 1).clamp(min=0)], anchors[index + 1]
    for _ in range(BISECTIONS):
        middle = (concave + convex) / 2
        t, bend = reply.urge(middle)
        rises = 1 + bend * reply.path.at(t).rate > 0
        concave, convex = middle.where(rises, concave), convex.where(rises, middle)
    return concave


@lru_cache(maxsize=8)
def _anchors(loss: ConvexLoss) -> Tensor:
    """Return the margins, in rising order, at which the loss pulls as `PULL_LOGITS` say."""
    pulls = torch.tensor(PULL_LOGITS, dtype=torch.float64).sigmoid()
    low, high = torch.full_like(pulls, -40), torch.full_like(pulls, 40)
    for _ in range(40):
        middle = (low + high) / 2
        beyond = loss.derivatives(middle)[0] > pulls
        low, high = middle.where(beyond, low), high.where(beyond, middle)
    outer = torch.cat([low[0] - low.new_tensor([30, 8, 2, 0.5]), low, low[-1:] + 1e-3])
    pulls = loss.derivatives(outer)[0]  # only a loss without a greatest slope needs them all
    return outer[int((pulls[0] < 1.1 * pulls[:4]).sum()) - 1 :]
