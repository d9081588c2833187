"""A prediction game."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.certificate import Certificate
from advgame.game.certifier import Certifier
from advgame.game.cuda import in_a_fixed_order
from advgame.game.linalg.operator import Reduce
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.checks import check_can_search
from advgame.game.players.learner import Learner
from advgame.game.players.player import Response
from advgame.game.precision import Precision
from advgame.game.rows import check_classes, divide, make_batch, movable_rows
from advgame.game.setup import check_players, choose_kind, evaluation_mode
from advgame.game.strategy import MixedAction, Strategy
from advgame.system.process_group import EVERYTHING, Shard

LOCAL_TOL = 1e-3  # the default tolerance where the regrets are local estimates


@dataclass(frozen=True)
class _HeldMixture:
    """A mixture that a solve ended with, and the single action that it left the adversary at."""

    mixture: MixedAction
    action: Tensor


class Game(nn.Module):
    """A learner, an adversary, and the rows that they play on. Solving changes both players.

    It computes in float64, and the players keep their own number types between its steps.

    An adversary with a perturbation for each row plays in one game. If it is given to another,
    that game's `adversary` is a copy.

    Args:
        learner, adversary: A `Learner` and an `Adversary`.
        x: Dense rows of any shape, or a sparse matrix, from NumPy, SciPy or torch. The game runs
            on their device.
        y: Labels: ±1, 0 and 1, or booleans. Class numbers, if the learner's loss is `CrossEntropy`.
        kind: "nash", "minimax", or "stackelberg", in which the learner moves first. By default it
            is "nash", unless the adversary's loss is `Antagonistic`.
        learner_costs, adversary_costs: The cost factors c+ and c−, one a row. By default 1.
        movable: The rows that the adversary may change: a mask, "all" or "positive". By default
            the positive ones, or all if there are several classes.
        shard: Where ranks have each read a part of the rows, which part these are.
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
        shard: Shard = EVERYTHING,
    ) -> None:
        super().__init__()
        self.kind = choose_kind(kind, adversary)
        check_players(learner, adversary, self.kind)
        if adversary.layer is not None or isinstance(x, Mapping):
            raise InputError(
                "a Game takes rows of numbers, and an adversary who perturbs those: for a layer or "
                "a dictionary of inputs, train on minibatches"
            )
        rows = make_batch(x, y, learner_costs, adversary_costs, learner, self.kind, shard=shard)
        check_classes(rows, shard.ranks)
        self.learner = learner
        self.adversary = adversary
        self.precision = Precision(self)
        with self.precision.widened():
            self._bind(rows, movable)
        self._held: _HeldMixture | None = None
        self.is_shared = shard.ranks.size > 1
        if self.is_shared:
            self._check_can_shard()
        if len(self.movable) and not self.is_exact:
            with self.evaluating():
                check_can_search(learner, self.adversary, self.movable)

    def _bind(self, rows: Batch, movable: Any) -> None:
        self.learner.prepare_(rows)
        self._share = self.adversary.share
        self.fixed, moving = divide(rows, movable_rows(rows, movable, self.learner), self._share)
        moving = replace(moving, cost_scales=self.kind.cost_scales(moving))
        self.adversary = self.adversary.specialised_for(self.learner)
        self.movable = self.adversary.bind_(moving, self.learner)

    @property
    def is_exact(self) -> bool:
        """Whether both players have oracles, as a certificate requires."""
        if self.learner.oracle() is None:
            return False
        return self.adversary.oracle(self.learner, self.movable) is not None

    @property
    def default_tol(self) -> float:
        """The largest relative gap that counts as an equilibrium, unless a user gives one."""
        if not self.is_exact:
            return LOCAL_TOL
        return self.adversary.default_tol or self.kind.default_tol

    def check(self) -> None:
        """Refuse players whose settings have been changed to ones that this game cannot follow."""
        check_players(self.learner, self.adversary, self.kind)
        if self.adversary.share != self._share:
            raise InputError(
                "the adversary's share has changed since its game was built: build a new Game"
            )
        if self.is_exact:
            self.adversary.check_binding(self.movable)

    # The present strategies.

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Work in float64, without gradients, dropout and the like, within a `with` block."""
        ordered = in_a_fixed_order() if self.movable.y.is_cuda else nullcontext()
        with evaluation_mode(self), self.precision.widened(), ordered:
            yield

    @torch.no_grad()
    def faced(self) -> list[Batch]:
        """Return the fixed rows, and the movable ones after the adversary's present action."""
        with self.precision.widened():
            return [self.fixed, self.adversary.perturb(self.movable)]

    def strategy(self) -> Strategy:
        """Return the adversary's present action as a strategy."""
        _, moved = self.faced()
        chances = torch.full_like(moved.y, 1 / self.adversary.moves_per_row)
        return Strategy(moved.ids, chances, moved.x)

    @torch.no_grad()
    def costs(self) -> tuple[float, float]:
        """Return θ+ and θ− at the players' present actions."""
        with self.precision.widened():
            learner_cost = self.learner.cost(self.faced())
            adversary_cost = self.adversary.cost(self.learner, self.movable)
        return learner_cost.item(), adversary_cost.item()

    @torch.no_grad()
    def effort(self) -> float:
        """Return the adversary's regulariser. The minimax game's joint cost is θ+ − effort."""
        return self.adversary.effort(self.movable).item()

    def adversary_response(self, tol: float) -> Response:
        """Return the adversary's best response to the learner's present action."""
        with self.evaluating():
            return Certifier(self, tol).adversary_response()

    def set_mixture_(self, mixture: MixedAction | None) -> None:
        """Let `mixture` be the adversary's strategy, for as long as it keeps its present action."""
        self._held = None if mixture is None else _HeldMixture(mixture, self.adversary.action())

    def certify(self, tol: float | None = None) -> Certificate:
        """Measure how far the players' present strategies are from an equilibrium.

        After a solve in which the adversary mixes, that mixture is its strategy until it is given
        another action.
        """
        self.check()
        mixture = None
        if self._held is not None and torch.equal(self._held.action, self.adversary.action()):
            mixture = self._held.mixture
        with self.evaluating():
            return Certifier(self, self.default_tol if tol is None else tol).certify(mixture)

    # Devices, processes and checkpoints.

    def move_to_(self, device: torch.device | str) -> Self:
        """Move the players and the rows to `device`."""
        if torch.device(device) != self.fixed.y.device:
            self.fixed = self.fixed.to(device)
            self.movable = self.movable.to(device)
            self.adversary.rebind_(self.movable)
            if self._held is not None:
                self._held = _HeldMixture(
                    self._held.mixture.to(device), self._held.action.to(device)
                )
        return self.to(device)

    def shard_(self, rank: int, count: int, reduce: Reduce) -> Tensor:
        """Keep the rows of one of `count` processes, and return the index of its movable ones."""
        self._check_can_shard()

        def rows_of_rank(batch: Batch) -> Tensor:
            return torch.arange(len(batch), device=batch.y.device).tensor_split(count)[rank]

        kept_movable = rows_of_rank(self.movable)
        self.fixed = replace(self.fixed.select(rows_of_rank(self.fixed)), reduce=reduce)
        self.movable = replace(self.movable.select(kept_movable), reduce=reduce)
        self.adversary.rebind_(self.movable, kept_movable)
        self._held = None
        return kept_movable

    def _check_can_shard(self) -> None:
        if not (self.is_exact and self.adversary.can_shard):
            raise InputError(
                "only a linear learner against a shipped adversary can share its rows between "
                "processes: train other players on minibatches, or on one device"
            )

    def fingerprint(self) -> Tensor:
        """Return a few numbers that tell this game from one with other rows or regularisers.

        Checkpoints store them. They catch a mix-up, and no certificate rests on them.
        """
        n_columns = self.fixed.x.shape[1]
        numbers = [self.kind.number, self.learner.reg, self.adversary.reg, n_columns]
        for batch in (self.fixed, self.movable):
            column_weights = torch.arange(n_columns).to(batch.y).cos() + 2  # distinct, and above 0
            row_weights = batch.ids + 1
            row_hashes = batch.x.matvec(column_weights).abs()
            for per_row in (row_hashes, batch.y, batch.learner_costs, batch.adversary_costs):
                numbers.append(batch.total(per_row * row_weights).item())
        return torch.tensor(numbers, dtype=torch.float64)
