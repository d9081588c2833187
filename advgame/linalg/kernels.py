"""The operations for which NumPy and SciPy are several times faster on the CPU than torch is."""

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
            self._rows = torch.repeat_interleave(offsets.diff(), output_size=len(values))
            self._n_rows = len(offsets) - 1
            self._columns = columns
            self._values = values.detach()

    def matvec(self, v: Tensor) -> Tensor:
        if self.is_cpu:
            return torch.from_numpy(self._matrix @ v.detach().numpy())
        terms = self._values * v.index_select(0, self._columns)
        return v.new_zeros(self._n_rows).index_add_(0, self._rows, terms)

    def rmatvec(self, u: Tensor) -> Tensor:
        if self.is_cpu:
            return torch.from_numpy(self._transposed @ u.detach().numpy())
        terms = self._values * u.index_select(0, self._rows)
        return u.new_zeros(self.n_columns).index_add_(0, self._columns, terms)
