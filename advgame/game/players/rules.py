"""Adversaries who follow rules for each column, and may fill a row's zeros."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.inheritance import is_unmodified
from advgame.game.linalg.convert import as_matrix, per_column
from advgame.game.linalg.implicit import Block
from advgame.game.linalg.matrix import DenseMatrix, Matrix
from advgame.game.losses import Loss
from advgame.game.players.batch import Batch
from advgame.game.players.binding import Binding, ColumnTerms, ImplicitBinding, StoredBinding
from advgame.game.players.learner import Learner
from advgame.game.players.perturbation import PerturbationAdversary

MAX_STORED = 100_000  # movable rows × movable columns up to which every entry is stored
MAX_STORED_UNASKED = 1_000_000  # the same, where there is no other way


@dataclass(frozen=True)
class _Rules:
    """The adversary's arguments, with one value a column."""

    down: Tensor
    up: Tensor
    low: Tensor
    high: Tensor
    price: Tensor


class RuleAdversary(PerturbationAdversary):
    """Moves each feature by its own rule.

    Args:
        reg, loss, share, layer: As for `Adversary`.
        down, up: The most that a feature may fall and rise. These and the next three are each a
            number, or one per feature.
        low, high: The range that it must stay in.
        price: The penalty is ½ Σ price a². An infinite price freezes a feature.
        categories: Lists of indicator columns, which move freely as long as they keep their sum.
        explicit: Whether to store the perturbation entry by entry. By default that is not done on
            large sparse data, where only the newton solver can then work with it.
    """

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        down: Any = 0.0,
        up: Any = 0.0,
        low: Any = -math.inf,
        high: Any = math.inf,
        price: Any = 1.0,
        categories: Sequence[Sequence[int]] = (),
        share: float = 1.0,
        explicit: bool | None = None,
        layer: str | None = None,
    ) -> None:
        super().__init__(reg, loss, share=share, layer=layer)
        self.down = down
        self.up = up
        self.low = low
        self.high = high
        self.price = price
        self.categories = [list(columns) for columns in categories]
        self.wants_explicit = explicit

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        rules = self._rules(x)
        floor = torch.maximum(x.by_column(-rules.down), x.by_column(rules.low) - x.values)
        ceiling = torch.minimum(x.by_column(rules.up), x.by_column(rules.high) - x.values)
        return floor.clamp_(max=0), ceiling.clamp_(min=0)

    def filled_columns(self, x: Matrix) -> Tensor:
        rules = self._rules(x)
        moves = rules.down + rules.up > 0
        for columns in self.categories:
            moves[columns] = True
        return moves.nonzero()[:, 0]

    def check_rows(self, x: Matrix, movable_columns: Tensor) -> None:
        """Refuse rows that the rules make no sense for. `movable_columns` is a mask."""

    def _keeps_oracle(self) -> bool:
        # The zeros follow the rules themselves, so here `limits` is not free.
        overridable = ("check_rows", "clip_step", "randomise_")
        return self.moves_rows_apart and is_unmodified(self, RuleAdversary, overridable)

    def _needs_entries(self, batch: Batch, learner: Learner | None) -> bool:
        x = as_matrix(batch.x)
        if learner is None or isinstance(x, DenseMatrix) or self.wants_explicit:
            return True
        n_entries = int(batch.count()) * len(self.filled_columns(x))
        if self._can_be_implicit(batch, learner):
            return self.wants_explicit is None and n_entries <= MAX_STORED
        if n_entries > MAX_STORED_UNASKED:
            raise InputError(
                f"against this learner {type(self).__name__} would store {n_entries:,} entries, "
                f"above the limit of {MAX_STORED_UNASKED:,}: choose the budget adversary, train on "
                "minibatches, or allow it with explicit=true"
            )
        return True

    def _can_be_implicit(self, batch: Batch, learner: Learner) -> bool:
        loss = batch.kind.adversary_loss(learner, self).loss
        if not self._keeps_oracle() or learner.oracle() is None or loss.oracle() is None:
            return False
        n_positive = batch.total((batch.y > 0).to(batch.y)).item()
        return n_positive in (0, batch.count())  # two classes' zeros would move in opposite ways

    def _new_binding(self, batch: Batch, explicit: bool) -> Binding:
        x = as_matrix(batch.x)
        rules = self._rules(x)
        self.check_rows(x, rules.price.isfinite())
        floor, ceiling = self.limits(x)
        terms = ColumnTerms(
            inverse_price=1 / rules.price,
            zero_fall=torch.minimum(rules.down, -rules.low).clamp(min=0),
            zero_rise=torch.minimum(rules.up, rules.high).clamp(min=0),
        )
        categories = [_indicators(x, columns) for columns in self.categories]
        majority_label = -1.0 if batch.total(batch.y) < 0 else 1.0
        binding_class = StoredBinding if explicit else ImplicitBinding
        return binding_class(x, batch.y, floor, ceiling, terms, categories, majority_label)

    def _rules(self, x: Matrix) -> _Rules:
        """Check the arguments, and leave no reach to frozen columns and to categories."""
        like = x.values.new_zeros(x.shape[1])
        down = per_column(self.down, "the adversary's down", like)
        up = per_column(self.up, "the adversary's up", like)
        low = per_column(self.low, "the adversary's low", like)
        high = per_column(self.high, "the adversary's high", like)
        price = per_column(self.price, "the adversary's price", like)
        if not ((down >= 0) & (up >= 0) & (low <= high) & (price > 0)).all():
            raise InputError("the adversary needs down ≥ 0, up ≥ 0, low ≤ high and a price above 0")
        indicators = [column for columns in self.categories for column in columns]
        if len(set(indicators)) < len(indicators):
            raise InputError("a column can be an indicator of one category only")
        moves_in_a_box = price.isfinite()
        for columns in self.categories:
            moves_in_a_box[columns] = False
            if len(price[columns].unique()) != 1 or not price[columns[0]].isfinite():
                raise InputError("the indicators of a category need one finite price")
        down = down.where(moves_in_a_box, 0)
        up = up.where(moves_in_a_box, 0)
        if (down.isinf() & low.isinf()).any() or (up.isinf() & high.isinf()).any():
            raise InputError("a feature that may move needs a finite reach or a finite range")
        return _Rules(down=down, up=up, low=low, high=high, price=price)


class InsertAdversary(RuleAdversary):
    """Adds any word: 0 ≤ a ≤ 1 − x, for features between 0 and 1.

    Args:
        reg, loss, share: As for `Adversary`.
        price, explicit: As for `RuleAdversary`.
    """

    deletes = False

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        price: Any = 1.0,
        share: float = 1.0,
        explicit: bool | None = None,
    ) -> None:
        down = 1.0 if self.deletes else 0.0
        super().__init__(
            reg, loss, down, up=1.0, low=0.0, high=1.0, price=price, share=share, explicit=explicit
        )

    def check_rows(self, x: Matrix, movable_columns: Tensor) -> None:
        is_outside = (x.values < 0) | (x.values > 1)
        if is_outside.any() and (is_outside & x.by_column(movable_columns)).any():
            raise InputError(
                "insert and edit take features between 0 and 1, such as word presence: "
                "binarise the data, or use the scale or the box adversary"
            )


class EditAdversary(InsertAdversary):
    """Adds and deletes any word: −x ≤ a ≤ 1 − x, for features between 0 and 1.

    Args:
        reg, loss, share: As for `Adversary`.
        price, explicit: As for `RuleAdversary`.
    """

    deletes = True


def _indicators(x: Matrix, columns: list[int]) -> Block:
    """Return the entries of a category's columns, which must be shares of one whole."""
    columns = sorted(columns)
    entries = x.export()[:, columns]
    values = torch.as_tensor(entries if isinstance(x, DenseMatrix) else entries.toarray())
    if (values < 0).any():
        raise InputError("the indicators of a category must not be negative")
    return Block(torch.tensor(columns), x.shape[1], values).to(x.values.device)
