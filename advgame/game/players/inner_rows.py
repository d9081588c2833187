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
    reach everything below. `mask` is 0 on padding, which no change touches.
    """

    values: Tensor
    form: tuple[int, ...] | None
    original: Tensor
    mask: Tensor
    index: Tensor
    inputs: Any
    site: Site

    def output_of(self, learner: nn.Module) -> Any:
        """Call the learner on these rows."""
        change = self.like((self.values - self.original) * self.mask).operand
        return self.site.run(learner, _taken(self.inputs, self.index), change)

    def like(self, values: Tensor) -> Self:
        return replace(self, values=values)

    def by_column(self, v: Tensor) -> Tensor:
        return super().by_column(v).masked_fill(self.mask == 0, 0)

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
        return {name: getattr(self, name) for name in ("values", "original", "mask", "index")}


def _taken(inputs: Any, index: Tensor) -> Any:
    """Return the indexed rows. What is the same for all rows, such as a flag, stays as it is."""
    if isinstance(inputs, Mapping):
        return {key: _taken(value, index) for key, value in inputs.items()}
    if isinstance(inputs, Matrix):
        return inputs.take(index).operand
    if isinstance(inputs, list):
        return [inputs[row] for row in index.tolist()]
    return inputs[index] if isinstance(inputs, Tensor) and inputs.ndim else inputs
