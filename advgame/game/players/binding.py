"""An adversary's action space on the rows of one game, and how an action there is stored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.linalg.implicit import Block
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.operator import Rows
from advgame.game.players.exact.category import CategoryMove, CategoryPath, project_simplex
from advgame.game.players.exact.path import NEGLIGIBLE, Path, PathMove
from advgame.game.players.exact.zeros import ZerosPath


@dataclass
class ColumnTerms:
    """What holds for a column in every row. Each field has one value a column."""

    inverse_price: Tensor
    zero_fall: Tensor  # how far a zero may fall
    zero_rise: Tensor

    def room_of_zeros(self, velocity: Tensor) -> Tensor:
        """Return how far a zero may go in the direction of `velocity`."""
        return torch.where(velocity > 0, self.zero_rise, self.zero_fall)


@dataclass
class Binding(ABC):
    """The changes `floor` ≤ a ≤ `ceiling` to the stored entries of `x`.

    The indicators of each of `categories` move freely instead, as long as they keep their sum.
    """

    x: Matrix
    y: Tensor
    floor: Tensor
    ceiling: Tensor
    columns: ColumnTerms | None = None  # without them, every price is 1
    categories: list[Block] = field(default_factory=list)
    majority_label: float = 1.0

    @property
    def lowest_price(self) -> float:
        """The least that any column's changes cost."""
        if self.columns is None:
            return 1.0
        return (1 / self.columns.inverse_price).min().item()

    @abstractmethod
    def zero_action(self) -> Tensor:
        """Return the parameter that changes nothing."""

    @abstractmethod
    def apply(self, action: Tensor, x: Matrix) -> Rows:
        """Return the perturbed rows x + a."""

    @abstractmethod
    def penalty(self, action: Tensor) -> Tensor:
        """Return ½ Σ price a² for each row."""

    @abstractmethod
    def project_(self, action: Tensor) -> None:
        """Move a parameter, in place, to the nearest allowed one."""

    @abstractmethod
    def action_of(self, move: PathMove) -> Tensor:
        """Return the flat action that makes `move`."""

    @abstractmethod
    def keep_rows(self, action: Tensor, rows: Tensor) -> Tensor:
        """Return the parameter of the indexed rows, which are in rising order."""

    @abstractmethod
    def join(self, actions: Sequence[Tensor]) -> Tensor:
        """Return the parameter of all rows, from those of each process's rows."""

    def path(self, weights: Tensor) -> Path:
        """Return the moves that can be a best response to a linear learner's weights."""
        if self.columns is None:
            return Path.through(self.x, self.y, self.floor, self.ceiling, weights)
        inverse_price = self.columns.inverse_price
        path = Path.through(self.x, self.y, self.floor, self.ceiling, weights, inverse_price)
        categories = tuple(
            CategoryPath(
                indicators=block,
                velocity=(-self.y).outer((weights * inverse_price)[block.columns]),
                inverse_price=inverse_price[block.columns[0]],
            )
            for block in self.categories
        )
        has_no_room = (
            self.columns.room_of_zeros(-self.majority_label * weights * inverse_price) == 0
        )
        can_move = self.columns.zero_rise + self.columns.zero_fall > 0
        blocked = inverse_price * (has_no_room & can_move)
        return replace(path, parts=categories, blocked_inverse_price=blocked)

    def allows_the_same(self, other: "Binding") -> bool:
        """Whether another binding to the same rows has the same action space and prices."""
        ours = self._defining_tensors()
        theirs = other._defining_tensors()
        return len(ours) == len(theirs) and all(map(torch.equal, ours, theirs))

    def _defining_tensors(self) -> list[Tensor]:
        tensors = [self.floor, self.ceiling, *(block.columns for block in self.categories)]
        if self.columns is not None:
            tensors += vars(self.columns).values()
        return tensors


class StoredBinding(Binding):
    """The action is a itself, with one number for each stored entry of `x`."""

    @cached_property
    def owners(self) -> Tensor:
        """The row that each chunk of entries belongs to. A sparse row takes several chunks."""
        return self.x.by_row(torch.arange(len(self.y), device=self.y.device))[:, 0]

    @cached_property
    def _reach(self) -> Tensor:
        return torch.maximum(-self.floor, self.ceiling)

    def row_sums(self, entries: Tensor) -> Tensor:
        """Add up a tensor of entries, row by row."""
        chunk_sums = entries.sum(1)
        return chunk_sums.new_zeros(len(self.y)).index_add(0, self.owners, chunk_sums)

    def zero_action(self) -> Tensor:
        return torch.zeros_like(self.x.values)

    def apply(self, action: Tensor, x: Matrix) -> Rows:
        return x.like(x.values + action)

    def penalty(self, action: Tensor) -> Tensor:
        squares = action.square()
        if self.columns is not None:
            prices = (1 / self.columns.inverse_price).nan_to_num(posinf=0)  # frozen, so a = 0
            squares = self.x.by_column(prices) * squares
        return self.row_sums(squares) / 2

    def project_(self, action: Tensor) -> None:
        wanted = [block.values + self._read(action, block) for block in self.categories]
        action.clamp_(self.floor, self.ceiling)
        for block, indicators in zip(self.categories, wanted, strict=True):
            allowed = project_simplex(indicators, block.values.sum(1))
            self._write(action, block, allowed - block.values)

    def clip_step(self, step: Tensor, size: float) -> Tensor:
        """Cut a flat step back to the share `size` of each entry's reach."""
        step = step.view_as(self.floor)
        if self.columns is not None:
            step = step * self.x.by_column(self.columns.inverse_price)
        reach = size * self._reach
        trusted = step.clamp(-reach, reach)
        for block in self.categories:
            wanted = self._read(step, block)
            shrink = (size / wanted.abs().amax(1, keepdim=True)).clamp(max=1)
            self._write(trusted, block, wanted * shrink)
        return trusted.reshape(-1)

    def action_of(self, move: PathMove) -> Tensor:
        entries = move.entries().clamp_(self.floor, self.ceiling)
        for part in move.parts:
            if isinstance(part, CategoryMove):
                self._write(entries, part.path.indicators, part.change)
        return entries.view(-1)

    def keep_rows(self, action: Tensor, rows: Tensor) -> Tensor:
        return action[torch.isin(self.owners, rows)]

    def join(self, actions: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(actions))

    def _mask(self, category: Block) -> Tensor:
        in_category = category.scatter(category.values.new_ones(len(category.columns)))
        return self.x.by_column(in_category) > 0

    def _read(self, entries: Tensor, category: Block) -> Tensor:
        return entries[self._mask(category)].view_as(category.values)

    def _write(self, entries: Tensor, category: Block, values: Tensor) -> None:
        entries[self._mask(category)] = values.reshape(-1)


@dataclass
class ImplicitBinding(Binding):
    """The action is a place on the path: each row's t, followed by the weights that it answers.

    So the rows' zeros move without being stored. All rows have one label, and share their path.
    """

    columns: ColumnTerms

    def zero_action(self) -> Tensor:
        return self.y.new_zeros(sum(self.x.shape))

    def apply(self, action: Tensor, x: Matrix) -> Rows:
        return self._move(action).rows

    def penalty(self, action: Tensor) -> Tensor:
        return self._move(action).penalty

    def project_(self, action: Tensor) -> None:
        t, _ = self._split(action)
        t.clamp_(min=0)

    def action_of(self, move: PathMove) -> Tensor:
        return torch.cat([move.t, move.path.weights])

    def keep_rows(self, action: Tensor, rows: Tensor) -> Tensor:
        t, weights = self._split(action)
        return torch.cat([t[rows], weights])

    def join(self, actions: Sequence[Tensor]) -> Tensor:
        n_columns = self.x.shape[1]
        weights = actions[0][-n_columns:]  # every process answers the same ones
        return torch.cat([*(action[:-n_columns] for action in actions), weights])

    def path(self, weights: Tensor) -> Path:
        path = super().path(weights)
        velocity = -self.majority_label * weights * self.columns.inverse_price
        speed = velocity.abs()
        stop = (self.columns.room_of_zeros(velocity) / speed).where(speed > NEGLIGIBLE, 0)
        zeros = ZerosPath(velocity, stop, self.columns.inverse_price)
        return replace(path, parts=(*path.parts, zeros), zero_stop=self.x.by_column(stop))

    def _split(self, action: Tensor) -> tuple[Tensor, Tensor]:
        return action[: len(self.y)], action[len(self.y) :]

    def _move(self, action: Tensor) -> PathMove:
        t, weights = self._split(action.detach().clone())
        return self.path(weights).at(t)
