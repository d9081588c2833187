"""Sums and minima over groups of a vector's elements."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from advgame.game.linalg.kernels import IndexedSums


@dataclass
class Groups:
    """Element k belongs to group `membership[k]`, which is below `count`."""

    membership: Tensor
    count: int

    def sum(self, values: Tensor) -> Tensor:
        """Return each group's sum."""
        return self._sums(values)

    def min(self, values: Tensor) -> Tensor:
        """Return each group's minimum."""
        lowest = values.new_full((self.count,), torch.inf)
        return lowest.scatter_reduce_(0, self.membership, values, "amin")

    def broadcast_sum(self, values: Tensor) -> Tensor:
        """Give every element its group's sum."""
        return self.sum(values)[self.membership]

    @cached_property
    def _sums(self) -> IndexedSums:
        return IndexedSums(self.membership, self.count)
