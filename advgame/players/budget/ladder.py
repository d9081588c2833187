"""The movable rows, once for each size of attack."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from advgame.linalg.matrix import Matrix
from advgame.linalg.operator import Rows


@dataclass
class LadderRows(Rows):
    """Row i is `factors[i]` × the row `sources[i]` of `words`, whose entries are 0 and 1.

    The attacker may spend `add[i]` on adding words to it, and `remove[i]` on removing them.
    """

    words: Matrix
    sources: Tensor
    factors: Tensor
    add: Tensor
    remove: Tensor

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self.sources), self.words.shape[1]))

    @cached_property
    def present(self) -> tuple[Tensor, Tensor]:
        """The row and the column of each 1 in `words`."""
        rows, columns = sparse.csr_array(self.words.export()).nonzero()
        device = self.sources.device
        return torch.tensor(rows, device=device).int(), torch.tensor(columns, device=device).int()

    def matvec(self, v: Tensor) -> Tensor:
        return self.factors * self.words.matvec(v).index_select(0, self.sources)

    def rmatvec(self, u: Tensor) -> Tensor:
        return self.words.rmatvec(self._by_source(self.factors * u))

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self.words.rmatvec(self._by_source(self.factors.square() * u))

    @property
    def row_squares(self) -> Tensor:
        return self.factors.square() * self.words.row_squares[self.sources]

    def take(self, rows: Tensor) -> Self:
        used, sources = self.sources[rows].unique(return_inverse=True)
        vectors = (self.factors[rows], self.add[rows], self.remove[rows])
        return type(self)(self.words.take(used), sources, *vectors)

    def to(self, device: torch.device | str) -> Self:
        names = ("words", "sources", "factors", "add", "remove")
        return replace(self, **{name: getattr(self, name).to(device) for name in names})

    def export(self) -> Any:
        words = sparse.csr_array(self.words.export())[self.sources.numpy(force=True)]
        return sparse.csr_array(words * self.factors.numpy(force=True)[:, np.newaxis])

    def _by_source(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.words.shape[0]).index_add_(0, self.sources, values)
