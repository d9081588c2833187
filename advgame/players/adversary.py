"""The adversary: any module that transforms rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.linalg.convert import as_matrix
from advgame.losses import Antagonistic, CrossEntropy, Logistic, Loss
from advgame.players.batch import Batch
from advgame.players.learner import Learner
from advgame.players.player import Player, Response


class Adversary(Player):
    """The player who adapts. A subclass defines `forward(x)`, which returns the perturbed rows.

    An adversary is handed the movable rows only. Without a `loss` it takes the game's default.
    `penalty` may return one value a row, if each row has parameters of its own. `share` is the
    part of each movable row's weight that adapts; the learner meets the rest unchanged.
    """

    role = "adversary"
    reach = 0.1  # about how far a parameter moves in one minibatch search
    explicit = True  # whether a solver may move the parameters as it likes

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        lower: Any = None,
        upper: Any = None,
        share: float = 1.0,
    ) -> None:
        super().__init__(reg, lower, upper)
        self.share = share
        self.loss = loss
        self.antagonistic = self.facing_exact = False

    def enter_(self, minimax: bool, exact: bool) -> None:
        """Take the side that the game gives: the opposite of the learner's loss, or one's own.

        `exact` says whether the learner is one that best responses are known for.
        """
        if minimax and not isinstance(self.loss, Antagonistic | None):
            raise InputError(
                "the minimax game derives the adversary's loss from the learner's, "
                f"so it cannot be {type(self.loss).__name__}"
            )
        if not minimax and isinstance(self.loss, Antagonistic):
            raise InputError("the antagonistic loss makes the minimax game: choose that game")
        if not (isinstance(self.share, Real) and 0 < self.share <= 1):
            raise InputError(
                f"the adversary's share must be above 0 and at most 1, not {self.share!r}"
            )
        self.antagonistic, self.facing_exact = minimax, exact

    def loss_against(self, learner: Learner) -> Loss:
        """Return the loss that the adversary's own is the mirror image or the negative of."""
        if self.antagonistic:
            return learner.loss
        if self.loss is not None:
            return self.loss
        return CrossEntropy() if learner.loss.multiclass else Logistic()

    def arrange(self, batch: Batch) -> Batch:
        """Return the movable rows, stored as `forward` needs them."""
        return batch

    def prepare_(self, batch: Batch) -> None:
        super().prepare_(batch)
        if not self.trainable():
            raise InputError(f"{type(self).__name__} has no parameters to train")
        self.project_()

    def follow_(self, batch: Batch) -> None:
        """Take note that the rows have moved to another device."""

    def perturb(self, batch: Batch) -> Batch:
        """Return the batch after the adversary's present action."""
        x = as_matrix(self(batch.x.operand), batch.y.dtype)
        if x.shape != batch.x.shape:
            raise InputError(
                f"{type(self).__name__}.forward must return rows of shape "
                f"{tuple(batch.x.shape)}, not {tuple(x.shape)}"
            )
        return batch.with_rows(x)

    def effort(self, batch: Batch) -> Tensor:
        """Return λ− times the penalty, with each row's part weighted by its stake."""
        penalty = self.penalty()
        if penalty.ndim:
            return self.reg * batch.total(batch.stakes * penalty)
        if not batch.stakes.allclose(batch.stakes[:1]):
            raise InputError(
                "in the minimax game, an adversary whose rows share one penalty needs cost "
                "factors in proportion to the learner's"
            )
        return self.reg * batch.stakes[:1].sum() * penalty

    def cost(self, learner: Learner, batch: Batch) -> Tensor:
        """Return θ− = Σ c− ℓ−(score, y) + λ− penalty."""
        scores, loss = learner.scores(self.perturb(batch).x), self.loss_against(learner)
        losses = -loss(scores, batch.y) if self.antagonistic else loss.opposed(scores, batch.y)
        return batch.total(batch.stakes * batch.adversary_costs * losses) + self.effort(batch)

    def best_response(self, learner: Learner, batch: Batch, tol: float) -> Response:
        """Minimise θ− to the relative accuracy `tol`, and leave the parameters as they are."""
        return self.minimise(lambda: self.cost(learner, batch), tol)

    def trust(self, step: Tensor, size: float) -> Tensor:
        """Cut a step of a minibatch search back to the share `size` of the adversary's reach."""
        return step.clamp(-size * self.reach, size * self.reach)

    def scatter_(self, generator: torch.Generator) -> None:
        """Go to a random start, if the parameters are made afresh for each batch."""

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Undo what a `with` block does to the parameters that last from batch to batch."""
        before = [(parameter, parameter.detach().clone()) for parameter in self.parameters()]
        try:
            yield
        finally:
            for parameter, value in before:
                parameter.data.copy_(value)

    def is_exact_against(self, learner: Learner) -> bool:
        """Whether `best_response` finds the global minimum, with a bound on its error."""
        return False
