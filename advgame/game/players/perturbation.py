"""Adversaries who add a perturbation matrix, each entry of it within its own bounds."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.inheritance import is_unmodified
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import DenseMatrix, Matrix
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.binding import Binding, StoredBinding
from advgame.game.players.exact.oracle import PathOracle
from advgame.game.players.learner import Learner

MAX_FILL = 20_000_000  # entries that an adversary may add to sparse data
# A subclass may replace these and keep the oracle, which takes its box from `limits`.
OVERRIDABLE_METHODS = ("limits", "filled_columns", "clip_step", "randomise_")


class PerturbationAdversary(Adversary):
    """Plays x + a, with one parameter for each stored entry of the movable rows.

    A subclass defines `limits`. Against a linear learner the best response is exact.

    The constructor's arguments describe the adversary. What depends on a game's rows is the
    `binding`, and the parameter `perturbation`. A second game plays with a copy.

    Args:
        reg, loss, share, layer: As for `Adversary`.
        lower, upper: Further bounds on a, beside those of `limits`.
    """

    binding: Binding
    perturbation: nn.Parameter
    can_shard = True
    _has_a_game = False

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        """Return finite bounds lower ≤ 0 ≤ upper for the stored entries of `x`.

        The zeros of sparse rows are not stored, and stay 0 outside `filled_columns`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define limits(x)")

    def filled_columns(self, x: Matrix) -> Tensor:
        """Index the columns whose zeros may move, so that sparse rows must store them."""
        return torch.zeros(0, dtype=torch.long)

    # The cost and the best response.

    def forward(self, x: Any) -> Any:
        rows = as_matrix(x, self.perturbation.dtype)
        return self.binding.apply(self.perturbation, rows).operand

    def perturb(self, batch: Batch) -> Batch:
        if self.explicit:
            return super().perturb(batch)
        return batch.with_rows(self(batch.x))  # an operator, which has no entries to check

    def penalty(self) -> Tensor:
        return self.binding.penalty(self.perturbation)

    def project_(self) -> None:
        self.binding.project_(self.perturbation.data)

    def oracle(self, learner: Learner, batch: Batch) -> PathOracle | None:
        learner_oracle = learner.oracle()
        paid = batch.kind.adversary_loss(learner, self)
        loss = paid.loss.oracle()
        if learner_oracle is None or loss is None or not self._keeps_oracle():
            return None
        return PathOracle(self.binding, batch, learner_oracle, loss, paid.antagonistic, self.reg)

    def _keeps_oracle(self) -> bool:
        """Whether the binding's box and penalty are all that there is to this adversary."""
        return self.moves_rows_apart and is_unmodified(
            self, PerturbationAdversary, except_for=OVERRIDABLE_METHODS
        )

    @property
    def moves_rows_apart(self) -> bool:
        """Whether the perturbation is its only parameter, so that no two rows share one."""
        return all(
            name == "perturbation"
            for name, parameter in self.named_parameters()
            if parameter.requires_grad
        )

    # Joining a game.

    @property
    def explicit(self) -> bool:
        return isinstance(self.binding, StoredBinding)

    def specialised_for(self, learner: Learner | None) -> Adversary:
        if not self._has_a_game:
            self._has_a_game = True
            return self
        # The copy is about to be bound afresh, so it need not have the first game's rows.
        # `deepcopy` takes whatever its memo lists as already copied: here, to None.
        bound = (getattr(self, name, None) for name in ("binding", "perturbation"))
        return copy.deepcopy(self, {id(value): None for value in bound})

    def bind_(self, batch: Batch, learner: Learner | None) -> Batch:
        self._has_a_game = False  # and it stays free if its limits are refused
        explicit = self._needs_entries(batch, learner)
        self._filled = self._columns_to_fill(batch)
        if explicit:
            batch = _with_entries(batch, self._filled)
        self._attach(self._new_binding(batch, explicit))
        self.match_batch_(batch)
        self._has_a_game = True
        return batch

    def rebind_(self, batch: Batch, rows: Tensor | None = None) -> None:
        """Go on with the present action on `batch`: the bound rows, or the indexed ones."""
        action = self.perturbation.data
        if rows is not None:
            action = self.binding.keep_rows(action, rows)
        self.to(batch.y.device)
        self._attach(self._new_binding(batch, self.explicit))
        self.perturbation.data.copy_(action)

    def start_on_(self, batch: Batch) -> None:
        """Begin afresh on some of the rows that `bind_` has returned, which may repeat."""
        self._attach(self._new_binding(batch, explicit=True))

    def check_binding(self, batch: Batch) -> None:
        same_columns = torch.equal(self._columns_to_fill(batch), self._filled)
        now = self._new_binding(batch, self.explicit)
        if not (same_columns and now.allows_the_same(self.binding)):
            raise InputError(
                f"the limits of {type(self).__name__} have changed since its game was built: "
                "build a new Game"
            )

    def joined(self, states: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
        whole = self.binding.join([state["perturbation"] for state in states])
        return states[0] | {"perturbation": whole}

    def _columns_to_fill(self, batch: Batch) -> Tensor:
        if isinstance(batch.x, DenseMatrix):
            return torch.zeros(0, dtype=torch.long)
        return self.filled_columns(as_matrix(batch.x)).cpu()

    def _needs_entries(self, batch: Batch, learner: Learner | None) -> bool:
        """Whether the perturbation is to be stored entry by entry."""
        return True

    def _new_binding(self, batch: Batch, explicit: bool) -> Binding:
        x = as_matrix(batch.x)
        floor, ceiling = (torch.as_tensor(limit).to(x.values) for limit in self.limits(x))
        try:
            floor = floor.expand_as(x.values)
            ceiling = ceiling.expand_as(x.values)
        except RuntimeError as error:
            raise InputError(
                f"the limits of {type(self).__name__} must have the shape of x.values: "
                "x.by_column spreads one value a column over them"
            ) from error
        if self.lower is not None or self.upper is not None:
            lower, upper = self.bounds(x.values.new_zeros(x.shape[1]))
            floor = floor.maximum(x.by_column(lower))
            ceiling = ceiling.minimum(x.by_column(upper))
        return StoredBinding(x, batch.y, floor, ceiling)

    def _attach(self, binding: Binding) -> None:
        if binding.floor.numel():
            lowest, highest_floor = binding.floor.aminmax()
            lowest_ceiling, highest = binding.ceiling.aminmax()
            if not (highest_floor <= 0 <= lowest_ceiling and (highest - lowest).isfinite()):
                raise InputError(
                    f"the limits of {type(self).__name__} must be finite, with lower ≤ 0 ≤ upper"
                )
        self.binding = binding
        self.perturbation = nn.Parameter(binding.zero_action())

    # For a subclass with a penalty or a projection of its own, and for the minibatch search.

    @property
    def floor(self) -> Tensor:
        """The lower bounds from `limits`."""
        return self.binding.floor

    @property
    def ceiling(self) -> Tensor:
        """The upper bounds from `limits`."""
        return self.binding.ceiling

    @property
    def owners(self) -> Tensor:
        """The row that each chunk, or first index, of `perturbation` belongs to."""
        return self._stored().owners

    def row_sums(self, entries: Tensor) -> Tensor:
        """Add up a tensor of the perturbation's shape, row by row."""
        return self._stored().row_sums(entries)

    def clip_step(self, step: Tensor, size: float) -> Tensor:
        return self._stored().clip_step(step, size)

    def randomise_(self, generator: torch.Generator) -> None:
        shares = torch.empty_like(self.perturbation).uniform_(generator=generator)
        self.perturbation.data = self.floor.lerp(self.ceiling, shares)
        self.project_()

    def _stored(self) -> StoredBinding:
        if not isinstance(self.binding, StoredBinding):
            raise InputError("this needs the perturbation entry by entry: pass explicit=True")
        return self.binding


def _with_entries(batch: Batch, columns: Tensor) -> Batch:
    """Return the batch with an entry in every row for each of the indexed columns."""
    if len(columns) == 0:
        return batch
    if len(batch) * len(columns) > MAX_FILL:
        raise InputError(
            f"the adversary would store {len(batch):,} rows × {len(columns):,} columns of sparse "
            f"data, above the limit of {MAX_FILL:,}: let fewer columns move, or use the scale "
            "adversary"
        )
    return batch.with_rows(as_matrix(batch.x).with_explicit_columns(columns))
