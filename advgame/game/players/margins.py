"""A learner as a function of NumPy and SciPy rows, which is what an attack searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from advgame.data.length import LengthFactor
from advgame.errors import InputError
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import DenseMatrix, Matrix
from advgame.game.linalg.sparse import SparseMatrix, unsupported
from advgame.game.players.learner import Learner

NO_GRADIENT = (
    "no gradient reaches the inputs of {name}, so the adversary cannot move them. If they are "
    "token ids, give the learner word presence and the budget adversary, or embed them first and "
    "let the adversary move the embeddings"
)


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


def check_gradients_reach(learner: Learner, x: Matrix) -> None:
    """Refuse a learner against which any search by gradients would silently do nothing."""
    refusal = InputError(NO_GRADIENT.format(name=type(learner).__name__))
    with torch.enable_grad():
        inputs = x.values.detach().clone().requires_grad_()
        try:
            total = learner.scores(x.like(inputs)).sum()
        except AttributeError as error:
            if not isinstance(error.obj, SparseMatrix):
                raise
            raise unsupported(f"`{error.name}`") from error
        except RuntimeError as error:
            if any(isinstance(m, nn.Embedding | nn.EmbeddingBag) for m in learner.modules()):
                raise refusal from error
            raise InputError(
                f"{type(learner).__name__} fails on rows of shape {tuple(x.operand.shape)}: {error}"
            ) from error
        if (
            not total.requires_grad
            or torch.autograd.grad(total, inputs, allow_unused=True)[0] is None
        ):
            raise refusal
