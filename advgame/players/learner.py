"""The learner: any module that scores rows."""

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.linalg.convert import as_matrix
from advgame.linalg.operator import Rows
from advgame.losses import Logistic, Loss
from advgame.players.batch import Batch
from advgame.players.player import Player, Response


class Learner(Player):
    """The player who classifies. A subclass defines `forward(x)`, with one score a row.

    `lower` and `upper` bound every parameter but the biases. The methods that take `batches`
    see the rows as the adversary has left them.
    """

    role = "learner"

    def __init__(
        self, reg: float = 1.0, loss: Loss | None = None, lower: Any = None, upper: Any = None
    ) -> None:
        super().__init__(reg, lower, upper)
        self.loss = Logistic() if loss is None else loss

    @property
    def is_exact(self) -> bool:
        """Whether the cost is known to be strongly convex, as a certificate requires."""
        return False

    def prepare_(self, batch: Batch) -> None:
        super().prepare_(batch)
        if any(map(torch.nn.parameter.is_lazy, self.parameters())):
            self.scores(batch.x)  # the first call gives lazy layers their shapes
        if not self.trainable():
            raise InputError(f"{type(self).__name__} has no parameters to train")
        self.project_()

    def bounded(self) -> list[Tensor]:
        named = self.named_parameters()
        return [p for name, p in named if p.requires_grad and not name.endswith("bias")]

    def scores(self, x: Rows) -> Tensor:
        """Return `forward` as a vector, or as logits if the loss is for several classes."""
        scores, n = self(x.operand), x.shape[0]
        if scores.ndim == 2 and scores.shape[1] > 1 and len(scores) == n:
            if not self.loss.multiclass:
                raise InputError(
                    f"{type(self).__name__}.forward returns {scores.shape[1]} logits, and not "
                    "one score for each row: give it loss=CrossEntropy()"
                )
            return scores
        if self.loss.multiclass:
            raise InputError(
                f"the loss needs logits of shape ({n}, classes), not {(*scores.shape,)}"
            )
        if scores.shape not in ((n,), (n, 1)) and not (n == 1 and scores.ndim == 0):
            raise InputError(
                f"{type(self).__name__}.forward must return one score for each of {n} rows, "
                f"not shape {tuple(scores.shape)}"
            )
        return scores.reshape(n)

    def load_(self, tensors: dict[str, np.ndarray]) -> None:
        """Take the parameters of a saved learner."""
        self.load_state_dict({name: torch.tensor(tensor) for name, tensor in tensors.items()})

    @staticmethod
    def restore(
        learner: "Learner | type[Learner]",
        arguments: dict[str, Any],
        tensors: dict[str, np.ndarray],
    ) -> Callable[[Any], np.ndarray]:
        """Return a saved learner as a function of a matrix. A class gets the arguments it names."""
        if isinstance(learner, type):
            named = inspect.signature(learner).parameters
            learner = learner(**{key: value for key, value in arguments.items() if key in named})
        own = copy.deepcopy(learner).to("cpu", torch.float64).eval()
        try:
            own.load_(tensors)
        except RuntimeError as error:
            raise InputError(f"the model does not fit {type(own).__name__}: {error}") from error
        return torch.no_grad()(lambda x: own.scores(as_matrix(x)).numpy())

    def cost(self, batches: Sequence[Batch]) -> Tensor:
        """Return θ+ = Σ c+ ℓ+(score, y) + λ+ penalty."""
        losses = (b.total(b.learner_costs * self.loss(self.scores(b.x), b.y)) for b in batches)
        return sum(losses, self.reg * self.penalty())

    def gradient(self, batches: Sequence[Batch]) -> Tensor:
        """Return the gradient of θ+ in the action."""
        return self.differentiate(lambda: self.cost(batches))[1]

    def excess(self, action: Tensor, gradient: Tensor) -> float:
        """Return the most that θ+ could fall from `action`, if it were λ+-strongly convex."""
        d = self.project(action - gradient / self.reg) - action
        return abs(float(d @ (gradient + self.reg / 2 * d)))

    def best_response(self, batches: Sequence[Batch], tol: float) -> Response:
        """Minimise θ+ to the relative accuracy `tol`, and leave the parameters as they are."""
        return self.minimise(lambda: self.cost(batches), tol)
