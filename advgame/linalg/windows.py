"""The two kinds of matrix that a row's best few edits are made of."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from scipy import sparse
from torch import Tensor

from advgame.linalg.implicit import ColumnSubset, prefix_sums
from advgame.linalg.operator import Rows


@dataclass
class Windows(ColumnSubset):
    """With j counting along `columns`, entry (i, j) is `heights[i]` × `profile[j]` for
    `starts[i]` ≤ j < `stops[i]`, and 0 elsewhere. A product takes one running sum.
    """

    profile: Tensor
    starts: Tensor
    stops: Tensor
    heights: Tensor

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self.starts), self.width))

    def matvec(self, v: Tensor) -> Tensor:
        sums = prefix_sums(self.profile * v.index_select(0, self.columns))
        return self.heights * (sums.index_select(0, self.stops) - sums.index_select(0, self.starts))

    def rmatvec(self, u: Tensor) -> Tensor:
        weighted = self.heights * u
        changes = u.new_zeros(len(self.columns) + 1)
        changes.index_add_(0, self.starts, weighted).index_add_(0, self.stops, weighted, alpha=-1)
        return self.scatter(self.profile * changes.cumsum(0)[:-1])

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self._squared().rmatvec(u)

    @property
    def row_squares(self) -> Tensor:
        return self._squared().matvec(self.profile.new_ones(self.width))

    def take(self, rows: Tensor) -> Self:
        return replace(
            self, starts=self.starts[rows], stops=self.stops[rows], heights=self.heights[rows]
        )

    def dense(self) -> Tensor:
        places = torch.arange(len(self.columns), device=self.starts.device)
        is_inside = (self.starts[:, None] <= places) & (places < self.stops[:, None])
        return self.heights.outer(self.profile).where(is_inside, 0)

    def _squared(self) -> Self:
        return replace(self, profile=self.profile.square(), heights=self.heights.square())


@dataclass
class Entries(Rows):
    """A matrix as a list of its entries, row by row. It is quick to make."""

    size: torch.Size
    rows: Tensor
    columns: Tensor
    values: Tensor

    @property
    def shape(self) -> torch.Size:
        return self.size

    def matvec(self, v: Tensor) -> Tensor:
        terms = self.values * v.index_select(0, self.columns)
        return v.new_zeros(self.size[0]).index_add_(0, self.rows, terms)

    def rmatvec(self, u: Tensor) -> Tensor:
        terms = self.values * u.index_select(0, self.rows)
        return u.new_zeros(self.size[1]).index_add_(0, self.columns, terms)

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return replace(self, values=self.values.square()).rmatvec(u)

    @property
    def row_squares(self) -> Tensor:
        return self.values.new_zeros(self.size[0]).index_add_(0, self.rows, self.values.square())

    def take(self, rows: Tensor) -> Self:
        starts = torch.searchsorted(self.rows, rows)
        new_rows, places = spans(starts, torch.searchsorted(self.rows, rows, right=True))
        size = torch.Size((len(rows), self.size[1]))
        return type(self)(size, new_rows, self.columns[places], self.values[places])

    def to(self, device: torch.device | str) -> Self:
        tensors = (self.rows, self.columns, self.values)
        return type(self)(self.size, *(tensor.to(device) for tensor in tensors))

    def export(self) -> Any:
        places = (self.rows.numpy(force=True), self.columns.numpy(force=True))
        return sparse.csr_array((self.values.numpy(force=True), places), tuple(self.size))


def spans(starts: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
    """List every place from `starts[i]` up to `stops[i]`. Return each one's i, and the places."""
    lengths = stops - starts
    owners = torch.repeat_interleave(lengths)
    shifts = starts - (lengths.cumsum(0) - lengths)
    return owners, torch.arange(len(owners), device=starts.device) + shifts.index_select(0, owners)
