"""The two kinds of matrix that a row's best few edits are made of."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch
from scipy import sparse
from torch import Tensor

from advgame.game.linalg.implicit import ColumnSubset, prefix_sums
from advgame.game.linalg.kernels import CompressedRows, IndexedSums
from advgame.game.linalg.operator import Rows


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
        changes = self._by_start(weighted) - self._by_stop(weighted)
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

    @cached_property
    def _by_start(self) -> IndexedSums:
        return IndexedSums(self.starts, len(self.columns) + 1)

    @cached_property
    def _by_stop(self) -> IndexedSums:
        return IndexedSums(self.stops, len(self.columns) + 1)

    def _squared(self) -> Self:
        return replace(self, profile=self.profile.square(), heights=self.heights.square())


@dataclass
class Entries(Rows):
    """A matrix in the CSR format, with `width` columns. It is quick to make."""

    offsets: Tensor
    columns: Tensor
    values: Tensor
    width: int

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self.offsets) - 1, self.width))

    def matvec(self, v: Tensor) -> Tensor:
        return self._compressed.matvec(v)

    def rmatvec(self, u: Tensor) -> Tensor:
        return self._compressed.rmatvec(u)

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return replace(self, values=self.values.square()).rmatvec(u)

    @property
    def row_squares(self) -> Tensor:
        return replace(self, values=self.values.square()).matvec(self.values.new_ones(self.width))

    def take(self, rows: Tensor) -> Self:
        offsets, places = spans(self.offsets[rows], self.offsets[rows + 1])
        return type(self)(offsets, self.columns[places], self.values[places], self.width)

    def to(self, device: torch.device | str) -> Self:
        tensors = (self.offsets, self.columns, self.values)
        offsets, columns, values = (tensor.to(device) for tensor in tensors)
        return type(self)(offsets, columns, values, self.width)

    def export(self) -> Any:
        arrays = (tensor.numpy(force=True) for tensor in (self.values, self.columns, self.offsets))
        return sparse.csr_array(tuple(arrays), tuple(self.shape)).sorted_indices()

    @cached_property
    def _compressed(self) -> CompressedRows:
        return CompressedRows(self.offsets, self.columns, self.values, self.width)


def spans(starts: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
    """List every place from `starts[i]` up to `stops[i]`. Return where each i begins, and those."""
    lengths = stops - starts
    offsets = prefix_sums(lengths)
    shifts = torch.repeat_interleave(starts - offsets[:-1], lengths)
    return offsets, shifts.add_(torch.arange(len(shifts), device=starts.device))
