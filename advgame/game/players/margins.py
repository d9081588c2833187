"""A learner as a function of NumPy and SciPy rows, which is what an attack searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from advgame.data.length import LengthFactor
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import DenseMatrix, Matrix
from advgame.game.players.learner import Learner


@dataclass(frozen=True)
class Margins:
    """How far each row is from being taken for another class than `label`.

    Attributes:
        form: The shape of one row, if the learner does not take it flat.
        length: Multiplies rows of word presence first. Gradients leave its own change out.
    """

    learner: Learner
    label: int = 1
    form: tuple[int, ...] | None = None
    length: LengthFactor | None = None

    @torch.no_grad()
    def __call__(self, x: Any) -> np.ndarray:
        if self.length is not None:
            x = self.length.scaled(x)
        return self._margins(self._matrix(x)).double().numpy(force=True)

    def gradients(self, x: np.ndarray) -> np.ndarray:
        """Return the gradient of each row's margin, or zeros if the learner has none."""
        if self.length is not None:
            x = x * self.length(x.sum(axis=1))[:, None]
        with torch.inference_mode(False), torch.enable_grad():
            rows = self._matrix(x)
            inputs = rows.values.requires_grad_()
            total = self._margins(rows).sum()
            if not total.requires_grad:
                return np.zeros(x.shape)
            [gradients] = torch.autograd.grad(total, inputs, materialize_grads=True)
        return gradients.nan_to_num_().numpy(force=True)

    def _matrix(self, x: Any) -> Matrix:
        parameter = next(self.learner.parameters())
        rows = as_matrix(x, parameter.dtype).to(parameter.device)
        return DenseMatrix(rows.values, self.form) if isinstance(rows, DenseMatrix) else rows

    def _margins(self, rows: Matrix) -> Tensor:
        outputs = self.learner.output_for(rows).reshape(rows.shape[0], -1)
        if outputs.shape[1] == 1:
            return self.label * outputs[:, 0]
        is_own = torch.arange(outputs.shape[1], device=outputs.device) == self.label
        return outputs[:, self.label] - outputs[:, ~is_own].logsumexp(1)
