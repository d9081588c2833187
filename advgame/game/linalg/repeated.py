"""Rows that repeat those of a matrix, which is stored and multiplied once."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from advgame.game.linalg.kernels import IndexedSums
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.operator import Rows


@dataclass
class RepeatedRows(Rows):
    """Row i is `factors[i]` × the row `sources[i]` of `originals`.

    Any further field of a subclass has one value a row.
    """

    originals: Matrix
    sources: Tensor
    factors: Tensor

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self.sources), self.originals.shape[1]))

    def matvec(self, v: Tensor) -> Tensor:
        return self.factors * self.originals.matvec(v).index_select(0, self.sources)

    def rmatvec(self, u: Tensor) -> Tensor:
        return self.originals.rmatvec(self._by_source(self.factors * u))

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self.originals.gram_diagonal(self._by_source(self.factors.square() * u))

    @property
    def row_squares(self) -> Tensor:
        return self.factors.square() * self.originals.row_squares[self.sources]

    def take(self, rows: Tensor) -> Self:
        taken = {name: vector[rows] for name, vector in self._vectors().items()}
        used, taken["sources"] = taken["sources"].unique(return_inverse=True)
        return replace(self, originals=self.originals.take(used), **taken)

    def to(self, device: torch.device | str) -> Self:
        moved = {name: vector.to(device) for name, vector in self._vectors().items()}
        return replace(self, originals=self.originals.to(device), **moved)

    def export(self) -> Any:
        rows = sparse.csr_array(self.originals.export())[self.sources.numpy(force=True)]
        return sparse.csr_array(rows * self.factors.numpy(force=True)[:, np.newaxis])

    def _vectors(self) -> dict[str, Any]:
        names = (field.name for field in fields(self) if field.name != "originals")
        return {name: getattr(self, name) for name in names}

    @cached_property
    def _by_source(self) -> IndexedSums:
        return IndexedSums(self.sources, self.originals.shape[0])
