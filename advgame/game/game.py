"""A prediction game."""

import math
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.certificate import Certificate
from advgame.game.rows import check_classes, divide, make_batch, movable_rows
from advgame.game.seats import seat, undisturbed
from advgame.game.strategy import Strategy
from advgame.linalg.operator import Reduce
from advgame.losses import Logistic
from advgame.players.adversary import Adversary
from advgame.players.batch import Batch
from advgame.players.learner import Learner
from advgame.players.perturbation import PerturbationAdversary
from advgame.players.player import Response

INNER_SHARE = 0.01  # the share of the tolerance that an inexact best response may use up


class Survey(NamedTuple):
    """Both best responses to the present actions, and the regrets that they show."""

    responses: tuple[Tensor, Tensor]
    certificate: Certificate


class Game(nn.Module):
    """A learner, an adversary, and the rows that they play on. Solving changes both players.

    Args:
        x: Dense rows of any shape, or a sparse matrix, from NumPy, SciPy or torch. The game runs
            on their device.
        y: Labels: ±1, 0 and 1, or booleans. Class numbers, if the learner's loss is `CrossEntropy`.
        kind: "nash" or "minimax". By default it is "nash", unless the adversary's loss is
            `Antagonistic`.
        learner_costs, adversary_costs: The cost factors c+ and c−, one a row. By default 1.
        movable: A mask of the rows that the adversary may change. By default the positive ones,
            or all if there are several classes.
    """

    def __init__(
        self,
        learner: Learner,
        adversary: Adversary,
        x: Any,
        y: Any,
        *,
        kind: str = "auto",
        learner_costs: Any = None,
        adversary_costs: Any = None,
        movable: Any = None,
    ) -> None:
        super().__init__()
        self.kind, self.learner, self.adversary = seat(learner, adversary, kind), learner, adversary
        rows = make_batch(x, y, learner_costs, adversary_costs, learner)
        check_classes(rows)
        self.fixed, self.movable = divide(rows, movable_rows(rows, movable, learner), adversary)
        if self.kind == "minimax":
            stakes = self.movable.learner_costs / self.movable.adversary_costs
            self.movable = replace(self.movable, stakes=stakes)
        learner.prepare_(rows)
        adversary.prepare_(self.movable)

    def move_to_(self, device: torch.device | str) -> Self:
        """Move the players and the rows to `device`."""
        self.fixed, self.movable = self.fixed.to(device), self.movable.to(device)
        self.adversary.follow_(self.movable)
        return self.to(device)

    def shard_(self, rank: int, count: int, reduce: Reduce) -> Tensor:
        """Keep one process's part of the rows, and return the index of its movable ones."""
        if not (self.is_exact and isinstance(self.adversary, PerturbationAdversary)):
            raise InputError(
                "only a linear learner against a shipped adversary can share its rows between "
                "processes: train other players with MinibatchModule, or on one device"
            )
        batches = (self.fixed, self.movable)
        own = [torch.arange(len(b), device=b.y.device).tensor_split(count)[rank] for b in batches]
        self.fixed, self.movable = (
            replace(batch.select(rows), reduce=reduce)
            for batch, rows in zip(batches, own, strict=True)
        )
        self.adversary.keep_(self.movable, own[1])
        return own[1]

    def playing(self) -> AbstractContextManager[None]:
        """Turn off gradients, and dropout and the like, for the length of a `with` block."""
        return undisturbed(self)

    @property
    def is_exact(self) -> bool:
        """Whether both best responses come with error bounds, as a certificate requires."""
        return self.adversary.is_exact_against(self.learner)

    @property
    def default_tol(self) -> float:
        """The largest relative gap that counts as an equilibrium, unless a user gives one."""
        return (1e-6 if self.kind == "nash" else 1e-4) if self.is_exact else 1e-3

    @property
    def is_unique(self) -> bool:
        """Whether the learner's equilibrium weights are proven unique. See docs/mathematics.md."""
        if not self.is_exact:
            return False
        coupling = self.coupling(self.movable)
        if self.kind == "minimax" or coupling == 0:  # one strongly convex problem
            return True
        losses = (self.learner.loss, self.adversary.loss_against(self.learner))
        logistic = all(type(loss) is Logistic for loss in losses)
        return logistic and self.learner.reg * self.adversary.reg >= coupling

    def coupling(self, batch: Batch) -> float:
        """Return Σ c+ c− / 4, which bounds −Σ c+ c− ℓ+′ ℓ−′ for the logistic losses."""
        return batch.total(batch.learner_costs * batch.adversary_costs).item() / 4

    def fingerprint(self) -> Tensor:
        """Return a few numbers that tell this game from one with other rows or settings."""
        numbers = [self.kind == "nash", self.learner.reg, self.adversary.reg, self.fixed.x.shape[1]]
        for batch in (self.fixed, self.movable):
            probe = torch.arange(batch.x.shape[1]).to(batch.y).cos() + 2
            rows = (
                batch.x.matvec(probe).abs(),
                batch.y,
                batch.learner_costs,
                batch.adversary_costs,
            )
            numbers += [batch.total(part * (batch.ids + 1)).item() for part in rows]
        return torch.tensor(numbers, dtype=torch.float64)

    def faced(self) -> list[Batch]:
        """Return the rows that the learner faces after the adversary's present action."""
        with torch.no_grad():
            return [self.fixed, self.adversary.perturb(self.movable)]

    def strategy(self) -> Strategy:
        """Return the adversary's present action as a strategy."""
        moved = self.faced()[1]
        return Strategy(moved.ids, torch.ones_like(moved.y), moved.x)

    @torch.no_grad()
    def costs(self) -> tuple[float, float]:
        """Return θ+ and θ− at the players' present actions."""
        learner_cost = self.learner.cost(self.faced())
        return learner_cost.item(), self.adversary.cost(self.learner, self.movable).item()

    @torch.no_grad()
    def effort(self) -> float:
        """Return the adversary's regulariser. The minimax game's joint cost is θ+ − effort."""
        return self.adversary.effort(self.movable).item()

    def adversary_response(self, tol: float) -> Response:
        """Return the adversary's best response to the learner's present action."""
        return self.adversary.best_response(self.learner, self.movable, INNER_SHARE * tol)

    def survey(self, tol: float) -> Survey:
        """Find both best responses to the players' present actions."""
        costs = self.costs()
        learner = self.learner.best_response(self.faced(), INNER_SHARE * tol)
        adversary = self.adversary_response(tol)
        regrets = (learner.regret(costs[0]), adversary.regret(costs[1]))
        certificate = self.certificate(tol, costs, regrets, self.effort())
        return Survey((learner.action, adversary.action), certificate)

    def certify(self, tol: float | None = None) -> Certificate:
        """Measure how far the players' present actions are from an equilibrium."""
        with self.playing():
            return self.survey(self.default_tol if tol is None else tol).certificate

    def certificate(
        self,
        tol: float,
        costs: tuple[float, float],
        regrets: tuple[float, float],
        effort: float,
        pure: bool = True,
    ) -> Certificate:
        """Judge bounds on the regrets of the learner and the adversary against `tol`."""
        lower = upper = None
        if self.kind == "nash":
            gap = max(r / max(1.0, abs(cost)) for r, cost in zip(regrets, costs, strict=True))
        else:
            lower, upper = costs[0] - effort - regrets[0], costs[0] - effort + regrets[1]
            gap = sum(regrets) / max(1.0, abs(upper))
        if not math.isfinite(sum(costs) + sum(regrets)):
            gap = math.inf
        exact = self.is_exact
        verdict = (exact and gap <= tol, gap, tol, not exact, self.is_unique, pure)
        return Certificate(*verdict, *costs, *regrets, effort, lower, upper)
