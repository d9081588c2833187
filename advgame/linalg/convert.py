"""From the arrays that users bring to float64 tensors and matrices."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from advgame.errors import InputError
from advgame.linalg.matrix import DenseMatrix, Matrix
from advgame.linalg.sparse import SparseMatrix


def as_tensor(numbers: Any, name: str, device: torch.device | None = None) -> Tensor:
    """Return `numbers` in float64. The result may share their memory, so never write to it."""
    if not isinstance(numbers, Tensor):
        try:
            numbers = torch.from_numpy(np.require(numbers, np.float64, ["C", "W"]))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold numbers: {error}") from error
    return numbers.to(device=device, dtype=torch.float64)


def per_column(numbers: Any, name: str, like: Tensor) -> Tensor:
    """Return a number, or one for each column, in the shape of `like`."""
    values = as_tensor(numbers, name, like.device).to(like.dtype)
    if values.isnan().any():
        raise InputError(f"{name} is NaN")
    if values.numel() > 1 and values.shape != like.shape[-values.ndim :]:
        raise InputError(f"{name} has {values.numel()} values for {like.shape[-1]} features")
    return values.squeeze().expand_as(like) if values.numel() == 1 else values.expand_as(like)


def as_matrix(x: Any) -> Matrix:
    """Wrap a dense or sparse matrix from NumPy, SciPy or torch."""
    if isinstance(x, Matrix):
        return x
    if sparse.issparse(x):
        return SparseMatrix.from_scipy(x)
    x = as_tensor(x, "x")
    if x.ndim != 2:
        raise InputError(f"x must have rows and columns, but has shape {tuple(x.shape)}")
    if x.layout == torch.strided:
        return DenseMatrix(x)
    coo = x.to_sparse_coo().coalesce().cpu()
    stored = sparse.coo_array((coo.values().numpy(), coo.indices().numpy()), shape=x.shape)
    return SparseMatrix.from_scipy(stored).to(x.device)
