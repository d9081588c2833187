"""How far along its path each row should go."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.linalg.roots import fixed_points
from advgame.losses import ConvexLoss
from advgame.players.path import Move, Path

MAX_SPLITS = 200


@dataclass
class Reply:
    """The adversary's problem against a linear learner, one number t a row.

    A row minimises L(margin) + ‖a‖² / (2κ) with κ = c−/λ−, where L(m) is ℓ(−m), or −ℓ(m) for
    the antagonist. It is stationary where t = T(t), with T(t) = κ L′(margin at t).
    """

    path: Path
    margins: Tensor  # before any move
    kappa: Tensor
    loss: ConvexLoss
    antagonistic: bool

    def select(self, rows: Tensor) -> "Reply":
        """Return the problems of the indexed rows."""
        path, margins, kappa = self.path.select(rows), self.margins[rows], self.kappa[rows]
        return Reply(path, margins, kappa, self.loss.select(rows), self.antagonistic)

    def urge(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return κ L′ and κ L″."""
        pull, curvature = self.loss.derivatives(margins if self.antagonistic else -margins)
        return self.kappa * pull, self.kappa * (-curvature if self.antagonistic else curvature)

    def __call__(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """Return T(t) and T′(t)."""
        move = self.path.at(t)
        image, bend = self.urge(self.margins - move.drop)
        return image, -bend * move.rate

    def cost(self, move: Move) -> Tensor:
        """Return each row's cost, per unit of c−."""
        margins = self.margins - move.drop
        loss = -self.loss.value(margins) if self.antagonistic else self.loss.value(-margins)
        return loss + move.penalty / self.kappa

    def settle(self, start: Tensor | None = None, rtol: float = 1e-7) -> Move:
        """Find a local minimum near `start`. Only the antagonist can have several."""
        start = self.urge(self.margins)[0] if start is None else start
        return self.path.at(fixed_points(self, start, rtol))

    def best(self, slack: float, start: Tensor | None = None) -> tuple[Move, Tensor]:
        """Return the best move, and a bound on each row's error of about `slack` or less."""
        move = self.settle(start)
        if not self.antagonistic:
            return move, self.convex_error(move)
        rows = torch.arange(len(move.t), device=move.t.device)
        t, floor = self.search(rows, move, self.cost(move), slack)
        move = self.settle(t)
        return move, (self.cost(move) - floor).clamp(min=0)

    def convex_error(self, move: Move) -> Tensor:
        """Bound each row's cost above its minimum, for a convex loss.

        The move is optimal for the pull t, and the true pull is T(t). The cost is strongly convex,
        so that mismatch is worth at most (T − t)² ‖w‖² / (2κ).
        """
        mismatch = self.urge(self.margins - move.drop)[0] - move.t
        return mismatch.square() * self.path.squares.sum() / (2 * self.kappa)

    def search(
        self, rows: Tensor, known: Move, costs: Tensor, slack: float
    ) -> tuple[Tensor, Tensor]:
        """Find the antagonist's global minimum, by branch and bound over t.

        `known` holds moves of the given `rows`, at least one each, with their `costs`.
        Return the best t of each row, and a lower bound on its cost that is within `slack`.

        G(t) = t drop − ‖a‖²/2 is convex. On an interval its chord G₁ + s (t − t₁) lies above it, so
        no stationary point there costs less than −ℓ(m − s) − (G₁ − s t₁)/κ, a bound that is met at
        t = κ L′(m − s). If that t lies outside the interval, the ends are the best of it.
        """
        n = len(self.margins)
        block = max(n // 4, 256)
        every = torch.arange(n, device=rows.device)
        wall = self.path.at(torch.full_like(self.margins, torch.inf)).drop
        last, last_costs = self._probe(self.urge(self.margins - wall)[0])  # no T(t) is beyond it
        zero = torch.zeros_like(self.margins)
        owners = torch.cat([every, rows, every])
        knots = torch.cat([torch.stack([zero] * 3, 1), _knots(known), last])
        costs = torch.cat([-self.loss.value(self.margins), costs, last_costs])
        order = knots[:, 0].argsort()
        order = order[owners[order].argsort(stable=True)]
        owners, knots, costs = owners[order], knots[order], costs[order]
        best_t, lowest = zero.clone(), torch.full_like(zero, torch.inf)
        _keep_lowest(best_t, lowest, owners, knots[:, 0], costs)
        inner = (owners[1:] == owners[:-1]).nonzero()[:, 0]
        owners, left, right, floor = owners[inner], knots[inner], knots[inner + 1], lowest.clone()
        for count in range(MAX_SPLITS + 1):
            (t1, gain1, drop1), (t2, gain2, drop2) = left.T, right.T
            chord = ((gain2 - gain1) / (t2 - t1)).clamp(drop1, drop2)
            margins, kappa = self.margins[owners] - chord, self.kappa[owners]
            bound = -self.loss.value(margins) - (gain1 - chord * t1) / kappa
            t = kappa * self.loss.derivatives(margins)[0]
            bound = torch.where((t1 < t) & (t < t2), bound, torch.inf)
            split = (bound < lowest[owners] - slack) & (count < MAX_SPLITS)
            floor.scatter_reduce_(0, owners, torch.where(split, torch.inf, bound), "amin")
            live = split.nonzero()[:, 0]
            if len(live) == 0:
                break
            owners, t = owners[live], t[live]
            # Each interval takes a copy of its row, so only some are probed at a time.
            blocks = zip(owners.split(block), t.split(block), strict=True)
            probes = [self.select(some)._probe(efforts) for some, efforts in blocks]
            middle, costs = (torch.cat(parts) for parts in zip(*probes, strict=True))
            _keep_lowest(best_t, lowest, owners, t, costs)
            owners = owners.repeat(2)
            left, right = torch.cat([left[live], middle]), torch.cat([middle, right[live]])
        return best_t, floor.minimum(lowest)

    def _probe(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """Return the knots and the costs at the efforts `t`."""
        move = self.path.at(t)
        return _knots(move), self.cost(move)


def _knots(move: Move) -> Tensor:
    """Return t, G(t) and G′(t), side by side."""
    return torch.stack([move.t, move.t * move.drop - move.penalty, move.drop], 1)


def _keep_lowest(best_t: Tensor, lowest: Tensor, rows: Tensor, t: Tensor, costs: Tensor) -> None:
    """Record, in place, the t of each row that is the cheapest so far."""
    lowest.scatter_reduce_(0, rows, costs, "amin")
    won = costs == lowest[rows]
    best_t.scatter_reduce_(0, rows[won], t[won], "amin", include_self=False)
