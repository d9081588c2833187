"""One type for dense and sparse matrices, so that the mathematics is written once."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from advgame.game.linalg.operator import Rows


class Matrix(Rows):
    """An n × m matrix whose stored entries are the two-dimensional tensor `values`.

    Anything computed entry by entry from `values`, `by_row` and `by_column` is a tensor of
    entries again, which `like` turns into a matrix with the same layout.
    """

    values: Tensor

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
    def select(self, rows: Tensor, *entries: Tensor) -> tuple[Self, *tuple[Tensor, ...]]:
        """Return the indexed rows, which may repeat, and the same rows of each of `entries`."""

    @abstractmethod
    def with_explicit_columns(self, columns: Tensor) -> Self:
        """Return the same matrix, with an entry in every row for each of the indexed columns."""

    def take(self, rows: Tensor) -> Self:
        return self.select(rows)[0]

    @cached_property
    def row_squares(self) -> Tensor:
        return self.like(self.values.square()).matvec(self.values.new_ones(self.shape[1]))

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self.like(self.values.square()).rmatvec(u)


class DenseMatrix(Matrix):
    """A matrix that stores every entry.

    Rows that are not vectors, such as images, are stored flat. `form` is then the shape in which
    `operand` gives each of them back.
    """

    def __init__(self, values: Tensor, form: tuple[int, ...] | None = None) -> None:
        self.values = values
        self.form = form

    @property
    def shape(self) -> torch.Size:
        return self.values.shape

    @property
    def operand(self) -> Tensor:
        return self.values if self.form is None else self.values.unflatten(1, self.form)

    def like(self, values: Tensor) -> Self:
        return type(self)(values, self.form)

    def by_row(self, v: Tensor) -> Tensor:
        return v[:, None]

    def by_column(self, v: Tensor) -> Tensor:
        return v.expand_as(self.values)

    def matvec(self, v: Tensor) -> Tensor:
        return self.values @ v

    def rmatvec(self, u: Tensor) -> Tensor:
        return u @ self.values

    def select(self, rows: Tensor, *entries: Tensor) -> tuple[Self, *tuple[Tensor, ...]]:
        selected = [tensor.index_select(0, rows) for tensor in entries]
        return self.like(self.values.index_select(0, rows)), *selected

    def changed_to(self, values: Tensor) -> Self:
        """Return the rows after an adversary has moved them to `values`."""
        return self.like(values)

    def above(self, other: Matrix) -> Self:
        """Return the rows of both matrices."""
        return self.like(torch.cat([self.values, other.values]))

    def with_explicit_columns(self, columns: Tensor) -> Self:
        return self

    def to(self, device: torch.device | str) -> Self:
        return self.like(self.values.to(device))

    def export(self) -> Any:
        return self.values.numpy(force=True)
