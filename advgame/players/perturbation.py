"""Adversaries who add a perturbation matrix, each entry of it within its own bounds."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.linalg.convert import as_matrix, as_tensor
from advgame.linalg.matrix import DenseMatrix, Matrix
from advgame.losses import ConvexLoss, Loss
from advgame.players.adversary import Adversary
from advgame.players.batch import Batch
from advgame.players.learner import Learner
from advgame.players.linear import LinearLearner
from advgame.players.path import Move, Path
from advgame.players.player import Response
from advgame.players.reply import Reply

MAX_FILL = 20_000_000  # entries that a `box` adversary may add to sparse data


def filled(batch: Batch, columns: Tensor) -> Batch:
    """Return the batch with an entry in every row for each of the indexed columns."""
    if not isinstance(batch.x, DenseMatrix) and len(batch) * len(columns) > MAX_FILL:
        raise InputError(
            f"the adversary would store {len(batch):,} rows × {len(columns):,} columns of sparse "
            f"data, above the limit of {MAX_FILL:,}: let fewer columns move, or use the scale "
            "adversary"
        )
    return batch.with_rows(as_matrix(batch.x).storing(columns))


class PerturbationAdversary(Adversary):
    """Plays x + a, with one parameter for each stored entry of the movable rows.

    A subclass defines `limits`. Against a linear learner the best response is exact.
    """

    floor: Tensor
    ceiling: Tensor
    owners: Tensor  # the row of each line of entries

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        """Return finite bounds lower ≤ 0 ≤ upper for the stored entries of `x`."""
        raise NotImplementedError(f"{type(self).__name__} must define limits(x)")

    def prepare_(self, batch: Batch) -> None:
        x = as_matrix(batch.x)
        self.perturbation = nn.Parameter(torch.zeros_like(x.values))
        self.n_rows = len(batch)
        owners = x.by_row(torch.arange(len(batch), device=batch.y.device))[:, 0]
        buffers = (*self.limits(x), owners)
        for name, buffer in zip(("floor", "ceiling", "owners"), buffers, strict=True):
            self.register_buffer(name, buffer, persistent=False)
        super().prepare_(batch)

    def forward(self, x: Any) -> Any:
        x = as_matrix(x, self.perturbation.dtype)
        return x.like(x.values + self.perturbation).operand

    def penalty(self) -> Tensor:
        return self.row_sums(self.perturbation.square()) / 2

    def row_sums(self, entries: Tensor) -> Tensor:
        """Add up a tensor of the perturbation's shape, row by row."""
        lines = entries.sum(1)
        return lines.new_zeros(self.n_rows).index_add(0, self.owners, lines)

    def project_(self) -> None:
        self.perturbation.data.clamp_(self.floor, self.ceiling)

    def trust(self, step: Tensor, size: float) -> Tensor:
        reach = torch.maximum(-self.floor, self.ceiling).view(-1).mul_(size)
        return step.clamp(-reach, reach)

    def scatter_(self, generator: torch.Generator) -> None:
        shares = torch.empty_like(self.perturbation).uniform_(generator=generator)
        self.perturbation.data = self.floor.lerp(self.ceiling, shares)
        self.project_()

    def keep_(self, part: Batch, rows: Tensor) -> None:
        """Keep only the indexed rows, which follow one another and make up `part`."""
        own = self.perturbation.data[torch.isin(self.owners, rows)]
        self.prepare_(part)
        self.perturbation.data.copy_(own)

    def joined(self, states: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
        """Return the `state_dict` of all rows, from those of each process's rows."""
        return {"perturbation": torch.cat([state["perturbation"] for state in states])}

    def is_exact_against(self, learner: Learner) -> bool:
        methods = ("forward", "penalty", "project_", "cost")
        convex = isinstance(self.loss_against(learner), ConvexLoss)
        return learner.is_exact and convex and self.keeps(self._exact_class(), *methods)

    def _exact_class(self) -> type:
        """The class whose methods the exact best response assumes."""
        return PerturbationAdversary

    def path(self, w: Tensor, batch: Batch) -> Path:
        """Return the moves that can be a best response to the weights `w`."""
        return Path.through(as_matrix(batch.x), batch.y, self.floor, self.ceiling, w)

    def reply(self, learner: LinearLearner, action: Tensor, batch: Batch) -> Reply:
        """Return the adversary's problem if the linear learner plays `action`."""
        loss = self.loss_against(learner)
        assert isinstance(loss, ConvexLoss)
        path, margins = self.path(action[:-1], batch), learner.margins(action, batch)
        return Reply(path, margins, batch.adversary_costs / self.reg, loss, self.antagonistic)

    def action_of(self, move: Move) -> Tensor:
        """Return the action that makes `move`."""
        return move.entries().clamp_(self.floor, self.ceiling).view(-1)

    def make_(self, move: Move) -> None:
        """Play `move`."""
        self.play_(self.action_of(move))

    def best_response(self, learner: Learner, batch: Batch, tol: float) -> Response:
        if not self.is_exact_against(learner):
            return super().best_response(learner, batch, tol)
        assert isinstance(learner, LinearLearner)
        reply = self.reply(learner, learner.action(), batch)
        weights = batch.stakes * batch.adversary_costs
        move, errors = reply.best(slack=tol / max(1.0, batch.total(weights).item()))
        cost, error = (batch.total(weights * part).item() for part in (reply.cost(move), errors))
        return Response(self.action_of(move), cost, error)


class ScaleAdversary(PerturbationAdversary):
    """The paper's adversary: |a| ≤ `radius` × |x|. It rescales features, and cannot add any.

    For centred features, `origin` holds what each one is where the raw value is 0.
    """

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        radius: float = 0.5,
        share: float = 1.0,
        origin: Any = None,
    ) -> None:
        super().__init__(reg, loss, share=share)
        self.radius, self.origin = radius, origin

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        if not (isinstance(self.radius, Real) and 0 <= self.radius < math.inf):
            raise InputError(
                f"the adversary's box is empty: radius must be 0 or more, not {self.radius!r}"
            )
        raw = x.values
        if self.origin is not None:
            raw = raw - x.by_column(as_tensor(self.origin, "origin", raw.device))
        reach = raw.abs().mul_(self.radius)
        return -reach, reach


class BoxAdversary(PerturbationAdversary):
    """Moves each feature by `lower` ≤ a ≤ `upper`, given as a number or one per feature.

    A side left at None is 0. Zeros move too, so on sparse data the perturbation takes movable
    rows × movable columns of memory.
    """

    def arrange(self, batch: Batch) -> Batch:
        lower, upper = self._column_limits(as_matrix(batch.x))
        return filled(batch, (lower < upper).nonzero()[:, 0])

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        lower, upper = self._column_limits(x)
        return x.by_column(lower), x.by_column(upper)

    def _column_limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        if self.lower is None and self.upper is None:
            raise InputError("the box adversary needs a lower or an upper bound")
        zero = x.values.new_zeros(x.shape[1])
        lower, upper = self.bounds(zero)
        lower, upper = zero if self.lower is None else lower, zero if self.upper is None else upper
        if not ((lower <= 0) & (upper >= 0) & (upper - lower).isfinite()).all():
            raise InputError(
                "the adversary's bounds limit the change of a feature, so they must be finite "
                "with lower ≤ 0 ≤ upper"
            )
        return lower, upper
