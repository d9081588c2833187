"""The movable rows, once for each size of attack."""

from dataclasses import dataclass
from functools import cached_property

import torch
from scipy import sparse
from torch import Tensor

from advgame.game.linalg.repeated import RepeatedRows


@dataclass
class BudgetRows(RepeatedRows):
    """The `originals` are word presence, of 0 and 1.

    The attacker may spend `add[i]` on adding words to row i, and `remove[i]` on removing them.
    """

    add: Tensor
    remove: Tensor

    def gram_diagonal(self, u: Tensor) -> Tensor:
        return self.rmatvec(self.factors * u)  # 0 and 1 are their own squares

    @cached_property
    def present(self) -> tuple[Tensor, Tensor]:
        """The row and the column of each 1 in the `originals`."""
        rows, columns = sparse.csr_array(self.originals.export()).nonzero()
        device = self.sources.device
        return torch.tensor(rows, device=device).int(), torch.tensor(columns, device=device).int()
