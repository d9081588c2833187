"""Rows as they are at a place inside the learner's computation, where an adversary may act."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import torch
from torch import Tensor, nn

from advgame.game.linalg.matrix import DenseMatrix, Matrix


class Site(Protocol):
    """A place where a change can be added: an input, or the output of a layer."""

    def read(self, learner: nn.Module, inputs: Any) -> Tensor:
        """Return what is there without any change."""

    def run(self, learner: nn.Module, inputs: Any, change: Tensor) -> Any:
        """Call the learner, with `change` added there."""


@dataclass(eq=False)
class InnerRows(DenseMatrix):
    """The `values` at a `site`, for the rows at `index` of the learner's `inputs`.

    The learner gets the inputs, and `values` − `original` is added at the site. So its gradients
    reach everything below. `is_real` is false on padding, which no change touches.
    """

    values: Tensor
    form: tuple[int, ...] | None
    original: Tensor
    is_real: Tensor
    index: Tensor
    inputs: Any
    n_input_rows: int
    site: Site

    def output_of(self, learner: nn.Module) -> Any:
        """Call the learner on these rows."""
        change = self.like(self.values - self.original).operand
        return self.site.run(learner, self._taken(self.inputs), change)

    def like(self, values: Tensor) -> Self:
        return replace(self, values=values)

    def changed_to(self, values: Tensor) -> Self:
        return self.like(values.where(self.is_real, self.original))

    def by_column(self, v: Tensor) -> Tensor:
        return super().by_column(v).masked_fill(~self.is_real, 0)

    def select(self, rows: Tensor, *entries: Tensor) -> tuple[Self, *tuple[Tensor, ...]]:
        selected = replace(self, **{name: each[rows] for name, each in self._per_row().items()})
        return selected, *(tensor[rows] for tensor in entries)

    def above(self, other: Matrix) -> Self:
        assert isinstance(other, InnerRows)
        below = other._per_row()
        joined: dict[str, Any] = {
            name: torch.cat([each, below[name]]) for name, each in self._per_row().items()
        }
        return replace(self, **joined)

    def _per_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("values", "original", "is_real", "index")}

    def _taken(self, inputs: Any) -> Any:
        """Return these rows of the inputs. What has no entry for each row stays as it is."""
        if isinstance(inputs, Mapping):
            return {key: self._taken(value) for key, value in inputs.items()}
        if is_group(inputs):
            return [self._taken(each) for each in inputs]
        if isinstance(inputs, Matrix):
            return inputs.take(self.index).operand
        if isinstance(inputs, list) and len(inputs) == self.n_input_rows:
            return [inputs[row] for row in self.index.tolist()]
        is_per_row = isinstance(inputs, Tensor) and inputs.shape[:1] == (self.n_input_rows,)
        return inputs[self.index] if is_per_row else inputs


def is_group(inputs: Any) -> bool:
    """Whether inputs are several tensors, such as ids and a mask, and no list of rows."""
    return isinstance(inputs, list | tuple) and all(isinstance(each, Tensor) for each in inputs)
