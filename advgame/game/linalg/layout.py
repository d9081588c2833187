"""Where a sparse matrix keeps its entries."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.linalg.kernels import CompressedRows

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", UserWarning)
# Torch 2.11 says this even when the checks are turned off explicitly.
warnings.filterwarnings("ignore", "Sparse invariant checks are implicitly disabled", UserWarning)

# Wide chunks are faster, but pad short rows with too many zeros.
NARROW_CHUNK = 4
WIDE_CHUNK = 16
LONG_ROW = 64  # the mean number of entries from which chunks are wide
# Torch and cuSPARSE refuse more stored entries than a matrix has cells, which full rows with their
# padding would be. So a CSR view has room for a whole chunk of padding.
SPARE_COLUMNS = WIDE_CHUNK


@dataclass
class _ColumnIndex:
    """A layout's entries, sorted by column."""

    order: Tensor  # each entry's position in the flattened chunks
    offsets: Tensor  # the first entry of each column
    rows: Tensor  # each entry's row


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
        row_lengths = offsets.diff().long()
        width = WIDE_CHUNK if len(columns) >= LONG_ROW * len(row_lengths) else NARROW_CHUNK
        chunk_offsets = _offsets((row_lengths + width - 1) // width)
        shape = (int(chunk_offsets[-1]), width)
        is_stored = columns.new_ones(shape, dtype=torch.bool)
        cut_short = (row_lengths % width).nonzero()[:, 0]
        places = torch.arange(width, device=columns.device)
        is_stored[chunk_offsets[cut_short + 1] - 1] = places < row_lengths[cut_short, None] % width
        chunk_columns = columns.new_full(shape, n_columns, dtype=torch.int32)
        chunk_columns.masked_scatter_(is_stored, columns.int())
        entries = values.new_zeros(shape).masked_scatter_(is_stored, values)
        return cls(columns=chunk_columns, offsets=chunk_offsets, n_columns=n_columns), entries

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def rows(self) -> Tensor:
        """The row of each chunk."""
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.columns))

    def select(self, rows: Tensor) -> tuple["Layout", Tensor]:
        """Return the layout of the indexed rows, and the index of their chunks."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        chunks = _ranges(starts, lengths)
        columns = self.columns.index_select(0, chunks)
        return Layout(columns=columns, offsets=_offsets(lengths), n_columns=self.n_columns), chunks

    def to(self, device: torch.device | str) -> "Layout":
        """Return the layout on `device`."""
        return replace(self, columns=self.columns.to(device), offsets=self.offsets.to(device))

    def csr(self, entries: Tensor) -> Tensor:
        """View entries as a torch CSR tensor, with `SPARE_COLUMNS` more columns."""
        shape = (self.n_rows, self.n_columns + SPARE_COLUMNS)
        return _csr(self._entry_offsets, self.columns.view(-1), entries.reshape(-1), shape)

    def compressed(self, entries: Tensor) -> CompressedRows:
        """View entries for products with vectors, with one spare column."""
        columns = self.columns.view(-1)
        return CompressedRows(self._entry_offsets, columns, entries.reshape(-1), self.n_columns + 1)

    def transposed_csr(self, entries: Tensor) -> Tensor:
        """Copy entries into the CSR tensor of the transpose, spare columns included."""
        index = self._column_index
        values = entries.reshape(-1).index_select(0, index.order)
        shape = (self.n_columns + SPARE_COLUMNS, self.n_rows)
        return _csr(index.offsets, index.rows, values, shape)

    @cached_property
    def _entry_offsets(self) -> Tensor:
        """The first entry of each row."""
        return (self.offsets * self.columns.shape[1]).int()

    @cached_property
    def _column_index(self) -> _ColumnIndex:
        columns = self.columns.view(-1)
        order = columns.argsort(stable=True)
        offsets = _offsets(columns.bincount(minlength=self.n_columns + SPARE_COLUMNS))
        rows = self.rows[order // self.columns.shape[1]]
        return _ColumnIndex(order=order, offsets=offsets.int(), rows=rows.int())


def _csr(offsets: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    return torch.sparse_csr_tensor(
        offsets, columns, values, shape, device=values.device, check_invariants=False
    )


def _offsets(lengths: Tensor) -> Tensor:
    """Return where consecutive runs of these lengths start, and where the last one ends."""
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])


def _ranges(starts: Tensor, lengths: Tensor) -> Tensor:
    """Concatenate `arange(start, start + length)` for each pair."""
    shifts = torch.repeat_interleave(starts - lengths.cumsum(0) + lengths, lengths)
    return shifts.add_(torch.arange(len(shifts), device=shifts.device))
