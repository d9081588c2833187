"""Where a sparse matrix keeps its entries."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", UserWarning)


@dataclass
class Layout:
    """Rows cut into chunks of one width, with the last chunk of each row padded.

    Entries then form a (chunks, width) tensor. Scaling by row, summing along rows and picking
    rows are vectorised operations on it, several times faster than on CSR's flat values, and
    the transposed product needs no second copy of the matrix.

    Padding holds zeros in the spare column `n_columns`.
    """

    columns: Tensor  # (chunks, width), int32
    offsets: Tensor  # (rows + 1,), the first chunk of each row
    n_columns: int

    @classmethod
    def from_csr(
        cls, offsets: Tensor, columns: Tensor, values: Tensor, n_columns: int
    ) -> tuple["Layout", Tensor]:
        """Return the layout of a CSR matrix, and its entries in that layout."""
        lengths = offsets.diff().long()
        width = 16 if len(columns) >= 64 * len(lengths) else 4
        starts = _offsets((lengths + width - 1) // width)
        places = _ranges(starts[:-1] * width, lengths)
        shape = (int(starts[-1]), width)
        chunked = columns.new_full(shape, n_columns, dtype=torch.int32)
        chunked.view(-1).scatter_(0, places, columns.int())
        entries = values.new_zeros(shape)
        entries.view(-1).scatter_(0, places, values)
        return cls(chunked, starts, n_columns), entries

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def rows(self) -> Tensor:
        """The row of each chunk."""
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.columns))

    @cached_property
    def lanes(self) -> Tensor:
        """`columns` as one line per thread, because torch spreads only whole lines over them."""
        threads = torch.get_num_threads() if self.columns.is_cpu else 1
        worthwhile = self.columns.numel() > 2 * self.n_columns
        count = 1 if threads < 2 or not worthwhile else 2 if threads < 4 else 4
        return self.columns.long().view(count, self.columns.numel() // count)

    def select(self, rows: Tensor) -> tuple["Layout", Tensor]:
        """Return the layout of the indexed rows, and the index of their chunks."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        chunks = _ranges(starts, lengths)
        columns = self.columns.index_select(0, chunks)
        return Layout(columns, _offsets(lengths), self.n_columns), chunks

    def csr(self, entries: Tensor, spare: int = 1) -> Tensor:
        """View entries as a torch CSR tensor, with `spare` more columns."""
        shape = (self.n_rows, self.n_columns + spare)
        return _csr(self._entry_offsets, self.columns.view(-1), entries.reshape(-1), shape)

    def transposed_csr(self, entries: Tensor) -> Tensor:
        """Copy entries into the CSR tensor of the transpose, spare column included."""
        offsets, rows, order = self._transpose
        values = entries.reshape(-1).index_select(0, order)
        return _csr(offsets, rows, values, (self.n_columns + 1, self.n_rows))

    @cached_property
    def _entry_offsets(self) -> Tensor:
        return (self.offsets * self.columns.shape[1]).int()

    @cached_property
    def _transpose(self) -> tuple[Tensor, Tensor, Tensor]:
        columns = self.columns.view(-1)
        order = columns.argsort(stable=True)
        offsets = _offsets(columns.bincount(minlength=self.n_columns + 1))
        return offsets.int(), self.rows[order // self.columns.shape[1]].int(), order


def _csr(offsets: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    return torch.sparse_csr_tensor(
        offsets, columns, values, shape, device=values.device, check_invariants=False
    )


def _offsets(lengths: Tensor) -> Tensor:
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])


def _ranges(starts: Tensor, lengths: Tensor) -> Tensor:
    """Concatenate `arange(start, start + length)` for each pair."""
    shifts = torch.repeat_interleave(starts - lengths.cumsum(0) + lengths, lengths)
    return shifts.add_(torch.arange(len(shifts), device=shifts.device))
