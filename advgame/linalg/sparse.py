"""The sparse matrix, which `nn.Linear` accepts in place of a tensor."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from advgame.errors import InputError
from advgame.linalg.layout import Layout
from advgame.linalg.matrix import Matrix

BLOCK = 65_536  # chunks


class SparseMatrix(Matrix):
    """A sparse matrix of plain tensors, with gradients that stay sparse.

    Torch's own CSR tensors allocate the dense matrix in autograd, and fail in `deepcopy`.
    """

    def __init__(self, layout: Layout, values: Tensor) -> None:
        self.layout = layout
        self.values = values

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """Copy a SciPy sparse matrix of any format and number type to float64."""
        matrix = csr_array(matrix).astype(np.float64, copy=False)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()  # the caller's arrays stay as they are
            matrix.sum_duplicates()
        arrays = (matrix.indptr, matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz])
        offsets, columns, values = (
            torch.from_numpy(np.require(a, None, ["C", "W"])) for a in arrays
        )
        return cls(*Layout.from_csr(offsets, columns, values, matrix.shape[1]))

    @property
    def shape(self) -> torch.Size:
        return torch.Size((self.layout.n_rows, self.layout.n_columns))

    def like(self, values: Tensor) -> Self:
        return type(self)(self.layout, values)

    def by_row(self, v: Tensor) -> Tensor:
        return v.index_select(0, self.layout.rows)[:, None]

    def by_column(self, v: Tensor) -> Tensor:
        lanes = self.layout.lanes
        return _spare(v).expand(len(lanes), -1).gather(1, lanes).view_as(self.values)

    def matvec(self, v: Tensor) -> Tensor:
        return torch.mv(self._csr, _spare(v))

    def rmatvec(self, u: Tensor) -> Tensor:
        return self._column_sums(u, power=1)

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self._column_sums(u, power=2)

    def _column_sums(self, u: Tensor, power: int) -> Tensor:
        lanes, factors = self.layout.lanes, self.by_row(u)
        sums = u.new_zeros(len(lanes), self.layout.n_columns + 1)
        parts = (lanes.view_as(self.values), self.values, factors)
        # In blocks, the products stay in the cache, and no large tensor is mapped afresh.
        whole = len(factors) <= BLOCK or not u.is_cpu
        for columns, values, own in (
            [parts] if whole else zip(*(p.split(BLOCK) for p in parts), strict=True)
        ):
            terms = values * own if power == 1 else (values * own).mul_(values)
            shape = (len(lanes), terms.numel() // len(lanes))
            sums.scatter_add_(1, columns.view(shape), terms.view(shape))
        return sum(sums[1:], sums[0])[:-1]

    def select(self, rows: Tensor, *entries: Tensor) -> tuple[Self, *tuple[Tensor, ...]]:
        layout, chunks = self.layout.select(rows)
        chosen = (e.index_select(0, chunks) for e in entries)
        return type(self)(layout, self.values.index_select(0, chunks)), *chosen

    def storing(self, columns: Tensor) -> Self:
        own, (n, m), index = self.export().tocoo(), self.shape, columns.numpy(force=True)
        rows = np.concatenate([own.row, np.repeat(np.arange(n), len(index))])
        places = (rows, np.concatenate([own.col, np.tile(index, n)]))
        values = np.pad(own.data, (0, n * len(index)))
        full = self.from_scipy(csr_array((values, places), shape=(n, m))).to(self.device)
        return full.like(full.values.to(self.dtype))

    def to(self, device: torch.device | str) -> Self:
        old = self.layout
        layout = Layout(old.columns.to(device), old.offsets.to(device), old.n_columns)
        return type(self)(layout, self.values.to(device))

    def export(self) -> csr_array:
        csr = self.layout.csr(self.values.detach())
        parts = (csr.values(), csr.col_indices(), csr.crow_indices())
        return csr_array(tuple(p.numpy(force=True) for p in parts), shape=csr.shape)[:, :-1]

    @cached_property
    def _csr(self) -> Tensor:
        return self.layout.csr(self.values.detach())

    def __getstate__(self) -> dict[str, Any]:
        return {"layout": self.layout, "values": self.values}

    # What follows lets a user's `forward` treat the matrix as a tensor.

    @property
    def dtype(self) -> torch.dtype:
        return self.values.dtype

    @property
    def device(self) -> torch.device:
        return self.values.device

    def __len__(self) -> int:
        return self.layout.n_rows

    def __matmul__(self, other: Tensor) -> Tensor:
        if other.ndim == 1:
            return (self @ other[:, None])[:, 0]
        if len(other) != self.layout.n_columns:
            raise InputError(
                f"a layer takes {len(other)} features, but the data has {self.layout.n_columns}"
            )
        with torch.autocast(self.device.type, enabled=False):  # sparse kernels lack half precision
            return _Product.apply(self.values, other.to(self.dtype), self.layout)

    def __mul__(self, factor: Tensor | float) -> Self:
        """Scale by a number, by one factor a column, (m,), or by one factor a row, (n, 1)."""
        if isinstance(factor, Tensor) and factor.numel() > 1:
            if factor.shape == (len(self), 1):
                factor = self.by_row(factor[:, 0])
            elif factor.shape in ((self.shape[1],), (1, self.shape[1])):
                factor = self.by_column(factor.view(-1))
            else:
                raise _unsupported(f"A product with a tensor of shape {tuple(factor.shape)}")
        return self.like(self.values * factor)

    def __add__(self, other: Tensor) -> Tensor:
        """Add a full n × m tensor. Its memory is spent already, so the sum is dense too."""
        if not isinstance(other, Tensor) or other.shape != self.shape:
            raise _unsupported("Adding to every entry")
        places = (self.layout.rows[:, None], self.layout.columns)
        return functional.pad(other, (0, 1)).index_put(places, self.values, accumulate=True)[:, :-1]

    def __sub__(self, other: Tensor) -> Tensor:
        return self + -other

    __rmul__ = __mul__
    __radd__ = __add__

    @classmethod
    def __torch_function__(
        cls, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is functional.linear:
            return _linear(*args, **kwargs)
        if func is functional.dropout:
            return args[0].like(func(args[0].values, *args[1:], **kwargs))
        if func in (torch.matmul, torch.mm, torch.mv) and isinstance(args[0], cls):
            return args[0] @ args[1]
        if func in (Tensor.mul, Tensor.add):
            return args[1] * args[0] if func is Tensor.mul else args[1] + args[0]
        raise _unsupported(f"`{getattr(func, '__name__', func)}`")


class _Product(torch.autograd.Function):
    """A B for sparse A (n × m) and dense B (m × k)."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, dense: Tensor, layout: Layout) -> Tensor:
        dense = functional.pad(dense, (0, 0, 0, 1)).contiguous()
        ctx.layout = layout
        ctx.save_for_backward(values, dense)
        return layout.csr(values) @ dense

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (values, dense), grad = ctx.saved_tensors, grads[0].contiguous()
        to_values = to_dense = None
        if ctx.needs_input_grad[0]:
            # Torch wants a cell for every entry, which the padding of full rows would exceed.
            spare = values.shape[1]
            wide = functional.pad(dense, (0, 0, 0, spare - 1))
            sampled = torch.sparse.sampled_addmm(
                ctx.layout.csr(values, spare), grad, wide.T, beta=0
            )
            to_values = sampled.values().view_as(values)
        if ctx.needs_input_grad[1]:
            to_dense = (ctx.layout.transposed_csr(values) @ grad)[:-1]
        return to_values, to_dense, None


def _linear(x: SparseMatrix, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return x @ weight.T if bias is None else x @ weight.T + bias


def _spare(v: Tensor) -> Tensor:
    """Append the zero that the layout's padding reads."""
    return functional.pad(v, (0, 1))


def _unsupported(operation: str) -> InputError:
    return InputError(
        f"{operation} would make sparse data dense: start `forward` with nn.Linear or `x @ w`, "
        "or pass dense data"
    )
