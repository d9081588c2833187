"""The operations whose plain form in torch is several times too slow, on the CPU or on a GPU."""

from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csc_array, csr_array
from torch import Tensor


def rising_order(values: Tensor) -> Tensor:
    """Return the index that sorts a vector."""
    return torch.from_numpy(np.argsort(values.numpy())) if values.is_cpu else values.argsort()


def sorted_values(values: Tensor) -> Tensor:
    return torch.from_numpy(np.sort(values.numpy())) if values.is_cpu else values.sort().values


def places_among(keys: Tensor, queries: Tensor) -> Tensor:
    """Count the sorted `keys` below each query. NumPy profits from queries that rise too."""
    if keys.is_cpu:
        return torch.from_numpy(np.searchsorted(keys.numpy(), queries.numpy()))
    return torch.searchsorted(keys, queries)


class IndexedSums:
    """Adds up values that share an `index`, which is below `count`.

    On a GPU, `index_add_` in a fixed order leaves all values of one index to a single thread.
    """

    def __init__(self, index: Tensor, count: int) -> None:
        self._index = index
        self._count = count
        if not index.is_cpu:
            sorted_index, self._order = index.sort(stable=True)
            bounds = torch.arange(count + 1, dtype=index.dtype, device=index.device)
            self._offsets = torch.searchsorted(sorted_index, bounds)

    def __call__(self, values: Tensor) -> Tensor:
        if values.is_cpu:
            return values.new_zeros(self._count).index_add_(0, self._index, values)
        return _segment_sums(values.index_select(0, self._order), self._offsets)


def _segment_sums(values: Tensor, offsets: Tensor) -> Tensor:
    if len(values) == 0:
        return values.new_zeros(len(offsets) - 1)
    return torch.segment_reduce(values, "sum", offsets=offsets, unsafe=True)


class CompressedRows:
    """A matrix in the CSR format, for its products with vectors. It shares the three tensors."""

    def __init__(self, offsets: Tensor, columns: Tensor, values: Tensor, n_columns: int) -> None:
        self.n_columns = n_columns
        self.is_cpu = values.is_cpu
        if self.is_cpu:
            arrays = (values.detach().numpy(), columns.numpy(), offsets.numpy())
            self._matrix = csr_array(arrays, shape=(len(offsets) - 1, n_columns))
            self._transposed = csc_array(arrays, shape=(n_columns, len(offsets) - 1))
        else:
            self._offsets = offsets
            self._columns = columns
            self._values = values.detach()

    def matvec(self, v: Tensor) -> Tensor:
        if self.is_cpu:
            return torch.from_numpy(self._matrix @ v.detach().numpy())
        terms = self._values * v.index_select(0, self._columns)
        return _segment_sums(terms, self._offsets)

    def rmatvec(self, u: Tensor) -> Tensor:
        if self.is_cpu:
            return torch.from_numpy(self._transposed @ u.detach().numpy())
        by_entry = u.repeat_interleave(self._offsets.diff(), output_size=len(self._values))
        return self._by_column(self._values * by_entry)

    @cached_property
    def _by_column(self) -> IndexedSums:
        return IndexedSums(self._columns, self.n_columns)
