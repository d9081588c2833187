"""One type for dense and sparse matrices, so that the mathematics is written once."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor


class Matrix(ABC):
    """An n × m matrix whose stored entries are the two-dimensional tensor `values`.

    Anything computed entry by entry from `values`, `by_row` and `by_column` is a tensor of
    entries again, which `like` turns into a matrix with the same layout.
    """

    values: Tensor

    @property
    @abstractmethod
    def shape(self) -> torch.Size:
        """The numbers of rows and columns."""

    @property
    @abstractmethod
    def operand(self) -> Any:
        """What a player's `forward` gets: a plain tensor, unless the data is sparse."""

    @abstractmethod
    def like(self, values: Tensor) -> Self:
        """Return the matrix with this layout and other entries."""

    @abstractmethod
    def by_row(self, v: Tensor) -> Tensor:
        """Give every entry its row's element of `v`."""

    @abstractmethod
    def by_column(self, v: Tensor) -> Tensor:
        """Give every entry its column's element of `v`, and padding a zero."""

    @abstractmethod
    def matvec(self, v: Tensor) -> Tensor:
        """Return A v."""

    @abstractmethod
    def rmatvec(self, u: Tensor) -> Tensor:
        """Return Aᵀ u."""

    @abstractmethod
    def select(self, rows: Tensor, *entries: Tensor) -> tuple[Self, *tuple[Tensor, ...]]:
        """Return the indexed rows, which may repeat, and the same rows of each of `entries`."""

    @abstractmethod
    def storing(self, columns: Tensor) -> Self:
        """Return the same matrix, with an entry in every row for each of the indexed columns."""

    @abstractmethod
    def to(self, device: torch.device | str) -> Self:
        """Return the matrix on `device`."""

    @abstractmethod
    def export(self) -> Any:
        """Return the matrix as a NumPy array or a SciPy CSR array."""

    @cached_property
    def row_squares(self) -> Tensor:
        """The squared norm of each row."""
        return self.like(self.values.square()).matvec(self.values.new_ones(self.shape[1]))

    def gram_diagonal(self, u: Tensor) -> Tensor:
        """Return the diagonal of Aᵀ diag(u) A."""
        return self.like(self.values.square()).rmatvec(u)


class DenseMatrix(Matrix):
    """A matrix that stores every entry."""

    def __init__(self, values: Tensor) -> None:
        self.values = values

    @property
    def shape(self) -> torch.Size:
        return self.values.shape

    @property
    def operand(self) -> Tensor:
        return self.values

    def like(self, values: Tensor) -> Self:
        return type(self)(values)

    def by_row(self, v: Tensor) -> Tensor:
        return v[:, None]

    def by_column(self, v: Tensor) -> Tensor:
        return v.expand_as(self.values)

    def matvec(self, v: Tensor) -> Tensor:
        return self.values @ v

    def rmatvec(self, u: Tensor) -> Tensor:
        return u @ self.values

    def select(self, rows: Tensor, *entries: Tensor) -> tuple[Self, *tuple[Tensor, ...]]:
        chosen = (e.index_select(0, rows) for e in entries)
        return self.like(self.values.index_select(0, rows)), *chosen

    def storing(self, columns: Tensor) -> Self:
        return self

    def to(self, device: torch.device | str) -> Self:
        return self.like(self.values.to(device))

    def export(self) -> Any:
        return self.values.numpy(force=True)
