"""From the arrays that users bring to float64 tensors and matrices."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.matrix import DenseMatrix, Matrix
from advgame.game.linalg.sparse import SparseMatrix


def as_tensor(
    numbers: Any, name: str, device: torch.device | None = None, dtype: torch.dtype = torch.float64
) -> Tensor:
    """Return `numbers` as a tensor. The result may share their memory, so never write to it."""
    if not isinstance(numbers, Tensor):
        try:
            array = np.require(numbers, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
            numbers = torch.from_numpy(array)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold numbers: {error}") from error
    return numbers.to(device=device, dtype=dtype)


def per_column(numbers: Any, name: str, like: Tensor) -> Tensor:
    """Return a number, or one for each column, in the shape of `like`."""
    values = as_tensor(numbers, name, like.device).to(like.dtype)
    if values.isnan().any():
        raise InputError(f"{name} is NaN")
    if like.ndim == 1 and values.numel() == len(like):  # one for each pixel of an image, say
        return values.flatten()
    if values.numel() > 1 and values.shape != like.shape[-values.ndim :]:
        raise InputError(f"{name} has {values.numel()} values for {like.shape[-1]} features")
    if values.numel() == 1:
        values = values.squeeze()
    return values.expand_as(like)


def as_matrix(x: Any, dtype: torch.dtype = torch.float64) -> Matrix:
    """Wrap dense rows of any shape, or a sparse matrix, from NumPy, SciPy or torch."""
    if isinstance(x, Matrix):
        return x
    if not sparse.issparse(x):
        x = as_tensor(x, "x", dtype=dtype)
    if x.ndim < 2:
        raise InputError(f"x must have rows and columns, but has shape {tuple(x.shape)}")
    if isinstance(x, Tensor) and x.layout == torch.strided:
        row_shape = tuple(x.shape[1:]) if x.ndim > 2 else None
        return DenseMatrix(x.flatten(1), row_shape)
    if isinstance(x, Tensor):
        return as_matrix(_to_scipy(x), dtype).to(x.device)
    matrix = SparseMatrix.from_scipy(x)
    return matrix.like(matrix.values.to(dtype))


def stacked(top: Matrix, bottom: Matrix) -> Matrix:
    """Return the rows of both matrices."""
    if isinstance(top, DenseMatrix):
        return top.above(bottom)
    rows = sparse.vstack([top.export(), sparse.csr_array(bottom.export())])
    return as_matrix(rows, top.values.dtype).to(top.values.device)


def _to_scipy(x: Tensor) -> sparse.coo_array:
    """Convert a sparse tensor of any layout."""
    coo = x.to_sparse_coo().coalesce().cpu()
    values = coo.values().double().numpy()
    return sparse.coo_array((values, coo.indices().numpy()), shape=x.shape)
