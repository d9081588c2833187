"""Matrices with more entries than memory, known by their structure."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from advgame.errors import InputError
from advgame.game.linalg.kernels import IndexedSums
from advgame.game.linalg.operator import Rows

MAX_EXPORTED_ENTRIES = 50_000_000  # `export` makes them dense first: 400 MB


@dataclass
class ColumnSubset(Rows):
    """A matrix with `width` columns, of which only the indexed `columns` can be nonzero."""

    columns: Tensor
    width: int

    def dense(self) -> Tensor:
        """Return the entries of `columns`."""
        raise NotImplementedError

    def scatter(self, values: Tensor) -> Tensor:
        """Return the vector that has `values` at `columns`."""
        return values.new_zeros(self.width).index_copy_(0, self.columns, values)

    def to(self, device: torch.device | str) -> Self:
        tensor_names = [field.name for field in fields(self) if field.name != "width"]
        return replace(self, **{name: getattr(self, name).to(device) for name in tensor_names})

    def export(self) -> Any:
        if self.shape[0] * len(self.columns) > MAX_EXPORTED_ENTRIES:
            raise InputError("these rows have too many entries to write out: `take` some of them")
        narrow = sparse.csr_array(self.dense().numpy(force=True))
        columns = self.columns.numpy(force=True)[narrow.indices]
        wide = sparse.csr_array((narrow.data, columns, narrow.indptr), shape=tuple(self.shape))
        return wide.sorted_indices()


@dataclass
class Block(ColumnSubset):
    """A matrix whose nonzero columns are stored, as the dense `values`."""

    values: Tensor

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self.values), self.width))

    def matvec(self, v: Tensor) -> Tensor:
        return self.values @ v[self.columns]

    def rmatvec(self, u: Tensor) -> Tensor:
        return self.scatter(u @ self.values)

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self.scatter(u @ self.values.square())

    @property
    def row_squares(self) -> Tensor:
        return self.values.square().sum(1)

    def take(self, rows: Tensor) -> Self:
        return replace(self, values=self.values[rows])

    def dense(self) -> Tensor:
        return self.values


@dataclass
class Staircase(ColumnSubset):
    """A matrix of two rank-one halves, so that a product takes two running sums.

    With j counting along `columns`, entry (i, j) is `before[i]` × `early[j]` for j < `steps[i]`,
    and `after[i]` × `late[j]` from there on.
    """

    early: Tensor  # (len(columns),)
    late: Tensor  # (len(columns),)
    steps: Tensor  # (rows,), from 0 to len(columns)
    before: Tensor  # (rows,)
    after: Tensor  # (rows,)

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self.steps), self.width))

    def matvec(self, v: Tensor) -> Tensor:
        v = v.index_select(0, self.columns)
        return (
            self.before * prefix_sums(self.early * v)[self.steps]
            + self.after * suffix_sums(self.late * v)[self.steps]
        )

    def rmatvec(self, u: Tensor) -> Tensor:
        # Column j is early in the rows whose step is above j, and late in the others. So it
        # takes the early sums of the steps from j + 1 on, and the late ones of the steps 0 to j.
        early_sums = suffix_sums(self._sum_by_step(u * self.before))[1:-1]
        late_sums = self._sum_by_step(u * self.after).cumsum(0)[:-1]
        return self.scatter(self.early * early_sums + self.late * late_sums)

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self._squared().rmatvec(u)

    @property
    def row_squares(self) -> Tensor:
        return self._squared().matvec(self.early.new_ones(self.width))

    def take(self, rows: Tensor) -> Self:
        return replace(
            self, steps=self.steps[rows], before=self.before[rows], after=self.after[rows]
        )

    def dense(self) -> Tensor:
        is_early = torch.arange(len(self.columns), device=self.steps.device) < self.steps[:, None]
        return torch.where(is_early, self.before.outer(self.early), self.after.outer(self.late))

    @cached_property
    def _sum_by_step(self) -> IndexedSums:
        """Adds up one value a row, over the rows that have the same step."""
        return IndexedSums(self.steps, len(self.columns) + 1)

    def _squared(self) -> Self:
        """Return the matrix of the squared entries."""
        return replace(
            self,
            early=self.early.square(),
            late=self.late.square(),
            before=self.before.square(),
            after=self.after.square(),
        )


@dataclass
class Sum(Rows):
    """A sum of matrices. Its squared norms leave out the products between them."""

    parts: list[Rows]

    @property
    def shape(self) -> torch.Size:
        return self.parts[0].shape

    def matvec(self, v: Tensor) -> Tensor:
        return add_up([part.matvec(v) for part in self.parts])

    def rmatvec(self, u: Tensor) -> Tensor:
        return add_up([part.rmatvec(u) for part in self.parts])

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return add_up([part.gram_diagonal(u) for part in self.parts])

    @property
    def row_squares(self) -> Tensor:
        return add_up([part.row_squares for part in self.parts])

    def take(self, rows: Tensor) -> Self:
        return replace(self, parts=[part.take(rows) for part in self.parts])

    def to(self, device: torch.device | str) -> Self:
        return replace(self, parts=[part.to(device) for part in self.parts])

    def export(self) -> Any:
        exported = [part.export() for part in self.parts]
        return sum(exported[1:], exported[0])

    __matmul__ = matvec  # for `x @ w` in a player's `forward`


def add_up(vectors: list[Tensor]) -> Tensor:
    """Add up one or more vectors."""
    return sum(vectors[1:], vectors[0])


def prefix_sums(values: Tensor) -> Tensor:
    """Return the sum of the first k values, for k from 0 to all."""
    return functional.pad(values.cumsum(0), (1, 0))


def suffix_sums(values: Tensor) -> Tensor:
    """Return the sum of all but the first k values, for k from 0 to all.

    Subtracting `prefix_sums` from the total would lose the small sums to cancellation.
    """
    return functional.pad(values.flip(0).cumsum(0).flip(0), (0, 1))
