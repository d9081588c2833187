"""The learner: any module that scores rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.operator import Rows
from advgame.game.losses import Logistic, Loss, by_row, checked
from advgame.game.players.batch import Batch
from advgame.game.players.exact.linear import LinearOracle
from advgame.game.players.inner_rows import InnerRows
from advgame.game.players.player import Player, Response


class Learner(Player):
    """The player who classifies. A subclass defines `forward(x)`, with one score a row.

    The methods that take `batches` see the rows as the adversary has left them, in
    `batch.x`, and as they were, in `batch.clean`.

    Args:
        reg: λ+, the weight of its penalty.
        loss: What it pays for a row's score. By default `Logistic`.
        lower, upper: Bounds on every parameter but the biases: a number, or one per feature.
    """

    role = "learner"

    def __init__(
        self, reg: float = 1.0, loss: Loss | None = None, lower: Any = None, upper: Any = None
    ) -> None:
        super().__init__(reg, lower, upper)
        self.loss = Logistic() if loss is None else checked(loss)

    def oracle(self) -> LinearOracle | None:
        """Return the cost in closed form, which a certificate needs, or None if there is none."""
        return None

    def prepare_(self, batch: Batch) -> None:
        """Get ready to score rows like those of `batch`."""
        if any(map(torch.nn.parameter.is_lazy, self.parameters())):
            self.to(device=batch.y.device, dtype=batch.y.dtype)
            self.scores(batch.x)  # the first call gives lazy layers their shapes
        self.match_batch_(batch)

    def bounded(self) -> list[Tensor]:
        return [
            parameter
            for name, parameter in self.named_parameters()
            if parameter.requires_grad and not name.endswith("bias")
        ]

    def output_for(self, rows: Rows) -> Any:
        if isinstance(rows, InnerRows):
            output = rows.output_of(self)
        else:
            output = super().output_for(self._in_own_type(rows))
        return output["logits"] if isinstance(output, Mapping) and "logits" in output else output

    def _in_own_type(self, rows: Rows) -> Rows:
        """A game keeps its rows in float64, whatever type its learner has between solves."""
        dtype = next(self.parameters()).dtype
        if isinstance(rows, Matrix) and rows.values.dtype != dtype:
            return rows.like(rows.values.to(dtype))
        return rows

    def scores(self, x: Rows) -> Tensor:
        """Return `forward` as a vector, or as logits if the loss is for several classes."""
        scores = self.output_for(x)
        if not isinstance(scores, Tensor):
            raise InputError(
                f"{type(self).__name__}.forward must return a tensor, or a mapping with logits, "
                f"and not a {type(scores).__name__}"
            )
        n_rows = x.shape[0]
        are_logits = scores.ndim == 2 and scores.shape[1] > 1 and len(scores) == n_rows
        if self.loss.multiclass:
            if not are_logits:
                raise InputError(
                    f"the loss needs logits of shape ({n_rows}, classes), not {tuple(scores.shape)}"
                )
            return scores
        if are_logits:
            raise InputError(
                f"{type(self).__name__}.forward returns {scores.shape[1]} logits, and not "
                "one score for each row: give it loss=CrossEntropy()"
            )
        is_lone_score = n_rows == 1 and scores.ndim == 0
        if scores.shape not in ((n_rows,), (n_rows, 1)) and not is_lone_score:
            raise InputError(
                f"{type(self).__name__}.forward must return one score for each of {n_rows} rows, "
                f"not shape {tuple(scores.shape)}"
            )
        return scores.reshape(n_rows)

    def loss_arguments(self, loss: Loss, batch: Batch) -> tuple[Tensor, ...]:
        """Return the scores and the labels, and the clean scores too if `loss` takes them."""
        scores = self.scores(batch.x)
        if not loss.uses_clean_scores:
            return scores, batch.y
        return scores, batch.y, scores if batch.unperturbed is None else self.scores(batch.clean)

    def losses(self, batch: Batch) -> Tensor:
        """Return ℓ+ for each row."""
        return by_row(self.loss, *self.loss_arguments(self.loss, batch))

    def cost(self, batches: Sequence[Batch]) -> Tensor:
        """Return θ+ = Σ c+ ℓ+(score, y) + λ+ penalty."""
        totals = [batch.total(batch.learner_costs * self.losses(batch)) for batch in batches]
        loss = torch.stack(totals).sum()
        return loss + self.reg * self.penalty() if self.reg else loss

    def gradient(self, batches: Sequence[Batch]) -> Tensor:
        """Return the gradient of θ+ in the action."""
        oracle = self.oracle()
        if oracle is not None:
            return oracle.evaluate(self.action(), batches).gradient
        _, gradient = self.differentiate(lambda: self.cost(batches))
        return gradient

    def regret_from(self, gradient: Tensor) -> float:
        """Return the most that θ+ could fall from the present action, were it λ+-strongly convex.

        With an oracle it is, and this is a proven bound. Otherwise it is a local estimate.
        """
        oracle = self.oracle()
        if oracle is not None:
            return oracle.regret_bound(self.action(), gradient)
        return self.local_regret(gradient)

    def best_response(self, batches: Sequence[Batch], tol: float) -> Response:
        """Minimise θ+ to the relative accuracy `tol`, and leave the parameters as they are."""
        oracle = self.oracle()
        if oracle is not None:
            return oracle.best_response(self.action(), batches, tol)
        return self.minimise(lambda: self.cost(batches), tol)

    def load_(self, tensors: dict[str, np.ndarray]) -> None:
        """Take the parameters of a saved learner."""
        self.load_state_dict({name: torch.tensor(tensor) for name, tensor in tensors.items()})
