"""Matrices with more entries than memory, known by their structure."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from advgame.errors import InputError
from advgame.linalg.operator import Rows

MAX_EXPORT = 50_000_000


@dataclass
class Panel(Rows):
    """A matrix that is zero but for some `columns` of its `width`."""

    columns: Tensor
    width: int

    def dense(self) -> Tensor:
        """Return the entries of `columns`."""
        raise NotImplementedError

    def scatter(self, values: Tensor) -> Tensor:
        """Return the vector that has `values` at `columns`."""
        return values.new_zeros(self.width).index_copy_(0, self.columns, values)

    def to(self, device: torch.device | str) -> Self:
        tensors = (f.name for f in fields(self) if f.name != "width")
        return replace(self, **{name: getattr(self, name).to(device) for name in tensors})

    def export(self) -> Any:
        if self.shape[0] * len(self.columns) > MAX_EXPORT:
            raise InputError("these rows have too many entries to write out: `take` some of them")
        part = sparse.csr_array(self.dense().numpy(force=True))
        columns = self.columns.numpy(force=True)[part.indices]
        return sparse.csr_array(
            (part.data, columns, part.indptr), tuple(self.shape)
        ).sorted_indices()


@dataclass
class Block(Panel):
    """A panel whose entries are stored."""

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
class Staircase(Panel):
    """A panel with two rank-one halves, so that a product takes two running sums.

    Row i is `before[i]` × `early` in its first `steps[i]` columns, and `after[i]` × `late` beyond.
    """

    early: Tensor
    late: Tensor
    steps: Tensor
    before: Tensor
    after: Tensor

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
        before, after = (
            u.new_zeros(len(self.columns) + 1).index_add_(0, self.steps, u * part)
            for part in (self.before, self.after)
        )
        return self.scatter(
            self.early * suffix_sums(before)[1:-1] + self.late * after.cumsum(0)[:-1]
        )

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
        passed = torch.arange(len(self.columns), device=self.steps.device) < self.steps[:, None]
        return torch.where(passed, self.before.outer(self.early), self.after.outer(self.late))

    def _squared(self) -> Self:
        names = ("early", "late", "before", "after")
        return replace(self, **{name: getattr(self, name).square() for name in names})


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
        first, *rest = (part.export() for part in self.parts)
        return sum(rest, first)

    __matmul__ = matvec


def add_up(vectors: list[Tensor]) -> Tensor:
    """Add up one or more vectors."""
    return sum(vectors[1:], vectors[0])


def prefix_sums(values: Tensor) -> Tensor:
    """Return the sum of the first k values, for k from 0 to all."""
    return functional.pad(values.cumsum(0), (1, 0))


def suffix_sums(values: Tensor) -> Tensor:
    """Return the sum of all but the first k values. `total − heads` would cancel."""
    return functional.pad(values.flip(0).cumsum(0).flip(0), (0, 1))
