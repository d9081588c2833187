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
from advgame.game.linalg.kernels import CompressedRows
from advgame.game.linalg.layout import SPARE_COLUMNS, Layout
from advgame.game.linalg.matrix import Matrix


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
        layout, values = Layout.from_csr(
            offsets=_from_numpy(matrix.indptr),
            columns=_from_numpy(matrix.indices[: matrix.nnz]),
            values=_from_numpy(matrix.data[: matrix.nnz]),
            n_columns=matrix.shape[1],
        )
        return cls(layout, values)

    @property
    def shape(self) -> torch.Size:
        return torch.Size((self.layout.n_rows, self.layout.n_columns))

    def like(self, values: Tensor) -> Self:
        return type(self)(self.layout, values)

    def by_row(self, v: Tensor) -> Tensor:
        return v.index_select(0, self.layout.rows)[:, None]

    def by_column(self, v: Tensor) -> Tensor:
        columns = self.layout.columns
        return _with_spare_zeros(v).index_select(0, columns.view(-1)).view_as(columns)

    def matvec(self, v: Tensor) -> Tensor:
        return torch.mv(self._csr, _with_spare_zeros(v))

    def rmatvec(self, u: Tensor) -> Tensor:
        return self._compressed.rmatvec(u)[: self.layout.n_columns]

    def select(self, rows: Tensor, *entries: Tensor) -> tuple[Self, *tuple[Tensor, ...]]:
        layout, chunks = self.layout.select(rows)
        selected = [tensor.index_select(0, chunks) for tensor in entries]
        return type(self)(layout, self.values.index_select(0, chunks)), *selected

    def with_explicit_columns(self, columns: Tensor) -> Self:
        # Append a zero at each place asked for. SciPy adds up duplicates, and keeps zeros.
        stored = self.export().tocoo()
        n_rows = self.layout.n_rows
        wanted = columns.numpy(force=True)
        entry_rows = np.concatenate([stored.row, np.repeat(np.arange(n_rows), len(wanted))])
        entry_columns = np.concatenate([stored.col, np.tile(wanted, n_rows)])
        values = np.pad(stored.data, (0, n_rows * len(wanted)))
        matrix = self.from_scipy(
            csr_array((values, (entry_rows, entry_columns)), shape=stored.shape)
        ).to(self.device)
        return matrix.like(matrix.values.to(self.dtype))

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self.layout.to(device), self.values.to(device))

    def export(self) -> csr_array:
        csr = self.layout.csr(self.values.detach())
        values = csr.values().numpy(force=True)
        columns = csr.col_indices().numpy(force=True)
        offsets = csr.crow_indices().numpy(force=True)
        padded = csr_array((values, columns, offsets), shape=csr.shape)
        return padded[:, : self.layout.n_columns]

    @cached_property
    def _csr(self) -> Tensor:
        return self.layout.csr(self.values.detach())

    @cached_property
    def _compressed(self) -> CompressedRows:
        return self.layout.compressed(self.values)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached views, of which torch cannot copy the CSR tensor."""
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

    def to_dense(self) -> Tensor:
        """Return a plain tensor, for a layer that needs one."""
        return self + self.values.new_zeros(self.shape)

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
                raise unsupported(f"A product with a tensor of shape {tuple(factor.shape)}")
        return self.like(self.values * factor)

    def __add__(self, other: Tensor) -> Tensor:
        """Add a full n × m tensor. Its memory is spent already, so the sum is dense too."""
        if not isinstance(other, Tensor) or other.shape != self.shape:
            raise unsupported("Adding to every entry")
        indices = (self.layout.rows[:, None], self.layout.columns)
        padded = functional.pad(other, (0, 1))  # the spare column
        return padded.index_put(indices, self.values, accumulate=True)[:, :-1]

    def __pow__(self, exponent: float) -> Self:
        if not exponent >= 1:  # the zeros would change, or have no gradient
            raise unsupported(f"The power {exponent}")
        return self.like(self.values**exponent)

    def __sub__(self, other: Tensor) -> Tensor:
        return self + -other

    __rmul__ = __mul__
    __radd__ = __add__

    @classmethod
    def __torch_function__(
        cls, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        """Answer the torch functions that keep the data sparse, and refuse the others."""
        kwargs = kwargs or {}
        if func is functional.linear:
            return _linear(*args, **kwargs)
        if func is functional.dropout:
            matrix, *options = args
            return matrix.like(functional.dropout(matrix.values, *options, **kwargs))
        if func in (torch.matmul, torch.mm, torch.mv) and isinstance(args[0], cls):
            return args[0] @ args[1]
        # In `tensor * matrix` and `tensor + matrix`, the matrix is the second argument.
        if func is Tensor.mul:
            return args[1] * args[0]
        if func is Tensor.add:
            return args[1] + args[0]
        raise unsupported(f"`{getattr(func, '__name__', func)}`")


class _Product(torch.autograd.Function):
    """A B for sparse A (n × m) and dense B (m × k)."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, dense: Tensor, layout: Layout) -> Tensor:
        dense = functional.pad(dense, (0, 0, 0, SPARE_COLUMNS)).contiguous()
        ctx.layout = layout
        ctx.save_for_backward(values, dense)
        return layout.csr(values) @ dense

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        """With G the gradient of A B, A gets G Bᵀ at its stored entries, and B gets Aᵀ G."""
        values, dense = ctx.saved_tensors
        grad = grads[0].contiguous()
        values_grad = None
        dense_grad = None
        with torch.autocast(grad.device.type, enabled=False):
            if ctx.needs_input_grad[0]:
                sampled = torch.sparse.sampled_addmm(ctx.layout.csr(values), grad, dense.T, beta=0)
                values_grad = sampled.values().view_as(values)
            if ctx.needs_input_grad[1]:
                dense_grad = (ctx.layout.transposed_csr(values) @ grad)[:-SPARE_COLUMNS]
        return values_grad, dense_grad, None


def _from_numpy(array: np.ndarray) -> Tensor:
    """Share the array's memory if torch can, and copy it otherwise."""
    return torch.from_numpy(np.require(array, requirements=["C_CONTIGUOUS", "WRITEABLE"]))


def _linear(x: SparseMatrix, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return x @ weight.T if bias is None else x @ weight.T + bias


def _with_spare_zeros(v: Tensor) -> Tensor:
    """Append the zeros that the layout's padding reads."""
    return functional.pad(v, (0, SPARE_COLUMNS))


def unsupported(operation: str) -> InputError:
    return InputError(
        f"{operation} would make sparse data dense: start `forward` with nn.Linear or `x @ w`, "
        "or with `x.to_dense()`, or pass dense data"
    )
