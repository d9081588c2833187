"""The budget attacker against a learner that has no oracle, such as a network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from advgame.attacks.attack import Attack
from advgame.attacks.search import searched_rows
from advgame.data.length import LengthFactor
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import DenseMatrix, Matrix
from advgame.game.losses import Antagonistic
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.margins import Margins
from advgame.game.players.player import Response

ROUNDS = 2


class SearchingAdversary(Adversary):
    """Makes the whole edits of `attack` that a search finds, at each of `budgets` alike.

    This is a heuristic. In a `Game` every row is attacked at every budget, and in a minibatch at
    one that is drawn. The action is a list of changes: their rows, columns and values.
    """

    is_differentiable = False

    def __init__(
        self,
        attack: Attack | None,
        budgets: Sequence[int],
        share: float = 1.0,
        length: LengthFactor | None = None,
    ) -> None:
        super().__init__(loss=Antagonistic(), share=share)
        self.attack = attack
        self.budgets = np.array(budgets)
        self.length = length
        self._changes = torch.zeros(0, dtype=torch.float64)

    def bind_(self, batch: Batch, learner: Learner | None) -> Batch:
        self.moves_per_row = 1 if learner is None else len(self.budgets)
        self._changes = self._changes[:0]
        self._row_budgets = np.resize(self.budgets, len(batch) * self.moves_per_row)
        sources = torch.arange(len(batch), device=batch.y.device)
        repeated = batch.select(sources.repeat_interleave(self.moves_per_row))
        self._no_penalty = torch.zeros_like(repeated.y)
        return repeated.weighted(torch.full_like(repeated.y, 1 / self.moves_per_row))

    def rebind_(self, batch: Batch, rows: Tensor | None = None) -> None:
        self._no_penalty = torch.zeros_like(batch.y)

    def randomise_(self, generator: torch.Generator) -> None:
        shape = (len(self._row_budgets),)
        draws = torch.randint(
            len(self.budgets), shape, generator=generator, device=generator.device
        )
        self._row_budgets = self.budgets[draws.numpy(force=True)]

    def forward(self, x: Any) -> Any:
        rows = as_matrix(x, self._no_penalty.dtype)
        entry_rows, columns, values = self._changes.view(3, -1).numpy()
        places = (entry_rows.astype(int), columns.astype(int))
        edited = self._features(rows) + sparse.csr_array((values, places), tuple(rows.shape))
        if self.length is not None:
            edited = self.length.scaled(edited)
        if isinstance(rows, DenseMatrix):
            return rows.like(rows.values.new_tensor(edited)).operand
        return as_matrix(edited, rows.values.dtype).to(rows.values.device)

    def penalty(self) -> Tensor:
        return self._no_penalty

    def best_response(self, learner: Learner, batch: Batch, tol: float) -> Response:
        assert self.attack is not None
        rows = as_matrix(batch.x)
        x = self._features(rows)
        labels = batch.y.long().numpy(force=True)
        form = rows.form if isinstance(rows, DenseMatrix) else None
        entries = [np.zeros((3, 0))]
        for label in np.unique(labels).tolist():
            margins = Margins(learner, label, form, self.length)
            [slopes] = margins.gradients(np.zeros((1, x.shape[1])))
            for budget in np.unique(self.budgets[self.budgets > 0]).tolist():
                group = np.flatnonzero((labels == label) & (self._row_budgets == budget))
                edited = searched_rows(margins, x[group], self.attack, budget, slopes, ROUNDS)
                changes = sparse.coo_array(edited - x[group])
                entries.append(np.stack([group[changes.row], changes.col, changes.data]))
        action = torch.from_numpy(np.hstack(entries)).flatten()
        with self.playing(action):
            return Response(action, self.cost(learner, batch).item())

    def action(self) -> Tensor:
        return self._changes

    def play_(self, action: Tensor) -> None:
        self._changes = action.cpu()

    def get_extra_state(self) -> dict[str, Tensor]:
        """Its length changes from step to step, so it is no plain entry of the `state_dict`."""
        return {"changes": self._changes}

    def set_extra_state(self, state: dict[str, Tensor]) -> None:
        self.play_(state["changes"])

    def _features(self, rows: Matrix) -> Any:
        """Return the rows as the attack takes them: without any length factor."""
        x = rows.export()
        return x if self.length is None else sparse.csr_array(x != 0, dtype=float)
