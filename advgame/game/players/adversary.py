"""The adversary: any module that transforms rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.inheritance import is_users
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import DenseMatrix
from advgame.game.losses import Loss, checked
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.player import Player, Response, is_flat

TOTAL_TRAVEL = 2.5  # of all a search's steps, as a multiple of the box's radius, as in PGD
LEAST_REG = 1e-20  # stands in for λ− = 0, so that every step has the full trusted length


class AdversaryOracle(Protocol):
    """Finds the adversary's global best response on some rows, with a bound on its error."""

    def best_response(self, learner_action: Tensor, tol: float) -> Response: ...


class Adversary(Player):
    """The player who adapts. A subclass defines `forward(x)`, which returns the perturbed rows.

    An adversary is handed the movable rows only. `penalty` may return one value a row, if each row
    has parameters of its own.

    Args:
        reg: λ−, the weight of its penalty. A smaller value gives a stronger adversary.
        loss: What it pays for a row's score. By default the game's own.
        lower, upper: Bounds on its parameters: a number, or one per feature.
        share: The part of each movable row's weight that adapts. The learner meets the rest
            unchanged.
        layer: On minibatches, the learner's layer whose output it perturbs in place of the inputs.
            In a batch that is a dictionary, it may also name an entry.
    """

    role = "adversary"
    default_tol: ClassVar[float | None] = None  # in place of that of the kind of game
    can_shard: ClassVar[bool] = False  # whether processes can share its rows
    is_differentiable: ClassVar[bool] = True  # if not, only `best_response` can move it
    moves_per_row = 1  # among which it mixes evenly. `bind_` lists a row once for each
    layer: str | None = None
    reach = 0.1  # about how far a parameter moves in one minibatch search

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        lower: Any = None,
        upper: Any = None,
        share: float = 1.0,
        layer: str | None = None,
    ) -> None:
        super().__init__(reg, lower, upper)
        self.share = share
        self.layer = layer
        self.loss = None if loss is None else checked(loss)

    # The cost and the best response.

    def perturb(self, batch: Batch) -> Batch:
        """Return the batch after the adversary's present action."""
        x = as_matrix(self.output_for(batch.x), batch.y.dtype)
        if x.shape != batch.x.shape:
            raise InputError(
                f"{type(self).__name__}.forward must return rows of shape "
                f"{tuple(batch.x.shape)}, not {tuple(x.shape)}"
            )
        if isinstance(batch.x, DenseMatrix) and isinstance(x, DenseMatrix):
            x = batch.x.changed_to(x.values)  # which keeps their place in the learner
        return batch.moved_to(x)

    def effort(self, batch: Batch) -> Tensor:
        """Return the regulariser's part of θ−: λ− times the penalty."""
        penalty = self.penalty()
        is_per_row = penalty.ndim > 0
        if is_per_row:
            if penalty.shape not in ((1,), (len(batch),)):
                raise InputError(
                    f"{type(self).__name__}.penalty must return one number, or one for each of "
                    f"{len(batch)} movable rows, not the shape {tuple(penalty.shape)}"
                )
            return self.reg * batch.total(batch.cost_scales * penalty)
        common_scale = batch.cost_scales[:1]  # empty if no row moves
        if not batch.cost_scales.allclose(common_scale):
            raise InputError(
                "in the minimax game, an adversary whose rows share one penalty needs cost "
                "factors in proportion to the learner's"
            )
        return self.reg * common_scale.sum() * penalty

    def cost(self, learner: Learner, batch: Batch) -> Tensor:
        """Return θ− = Σ c− ℓ−(score, y) + λ− penalty."""
        paid = batch.kind.adversary_loss(learner, self)
        losses = paid(*learner.loss_arguments(paid.loss, self.perturb(batch)))
        loss = batch.total(batch.cost_scales * batch.adversary_costs * losses)
        return loss + self.effort(batch) if self.reg else loss

    def oracle(self, learner: Learner, batch: Batch) -> AdversaryOracle | None:
        """Return the exact best response, which a certificate needs, or None if there is none."""
        return None

    def best_response(self, learner: Learner, batch: Batch, tol: float) -> Response:
        """Minimise θ− to the relative accuracy `tol`, and leave the parameters as they are."""
        if batch.search_steps is not None:
            with self.playing(self.action()):
                self.take_steps_(learner, batch, batch.search_steps)
                return Response(self.action(), self.cost(learner, batch).item())
        oracle = self.oracle(learner, batch)
        if oracle is not None:
            return oracle.best_response(learner.action(), tol)
        if not self.has_prox or (batch.cost_scales == 1).all():
            return self.minimise(lambda: self.cost(learner, batch), tol)
        unscaled = batch.unscaled()
        response = self.minimise(lambda: self.cost(learner, unscaled), tol)
        with self.playing(response.action):
            error = response.error * batch.cost_scales.max().item()
            return Response(response.action, self.cost(learner, batch).item(), error)

    # Joining a game. Only an adversary with parameters for each row has much to do here.

    @property
    def explicit(self) -> bool:
        """Whether a solver may move the parameters as it likes, and take gradients in them."""
        return True

    @property
    def needs_gradients(self) -> bool:
        """Whether it follows the learner's gradients. A search of a user's own may not."""
        return not self.has_own_search

    def specialised_for(self, learner: Learner | None) -> "Adversary":
        """Return the module that plays in a new game. `learner` is as for `bind_`."""
        return self

    def bind_(self, batch: Batch, learner: Learner | None) -> Batch:
        """Get ready to move the rows of `batch`, and return them, stored as `forward` needs them.

        `learner` is the opponent in a full-batch game, and None in minibatches.
        """
        self.match_batch_(batch)
        return batch

    def rebind_(self, batch: Batch, rows: Tensor | None = None) -> None:
        """Follow the bound rows to another device, or if it `can_shard`, keep the indexed ones."""
        self.to(batch.y.device)

    def joined(self, states: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
        """Return the `state_dict` of all rows, from those of each process's rows."""
        return states[0]

    def check_binding(self, batch: Batch) -> None:
        """Refuse to go on if a setting that was used in `bind_` has changed since."""

    # The search on a minibatch.

    def take_steps_(self, learner: Learner, batch: Batch, n_steps: int) -> None:
        """Take projected steps of −gradient/λ−, each cut back by `clip_step`.

        With λ− = 0 and a box, those are the signed steps of PGD.
        """

        def evaluate() -> tuple[Tensor, Tensor]:
            _, gradient = self.differentiate(lambda: self.cost(learner, batch))
            return self.action(), gradient.nan_to_num_()

        action, gradient = evaluate()
        if is_flat(gradient):
            self.play_(self.nudged())
            action, gradient = evaluate()
        step_size = 1 / max(self.reg, LEAST_REG)
        has_unknown_curvature = is_users(self, "penalty") or is_users(self, "cost")
        for steps_left in range(n_steps, 0, -1):
            if steps_left < n_steps:
                earlier_action, earlier_gradient = action, gradient
                action, gradient = evaluate()
                if has_unknown_curvature:  # Barzilai and Borwein
                    moved = action - earlier_action
                    curvature = (
                        moved @ (gradient - earlier_gradient) / (moved @ moved)
                    ).nan_to_num()
                    step_size = 1 / max(float(curvature), self.reg, LEAST_REG)
            step = step_size * gradient
            if self.has_prox and self.reg:
                step = action - self.proximal(action - step, step_size)
            # The trust regions shrink linearly, and add up to TOTAL_TRAVEL.
            size = 2 * TOTAL_TRAVEL * steps_left / (n_steps * (n_steps + 1))
            self.play_(action - self.clip_step(step, size))
            self.project_()

    def clip_step(self, step: Tensor, size: float) -> Tensor:
        """Cut a step back to its trust region, the share `size` of the adversary's reach."""
        return step.clamp(-size * self.reach, size * self.reach)

    def randomise_(self, generator: torch.Generator) -> None:
        """Go to a random start, if the parameters are made afresh for each batch."""

    @contextmanager
    def restoring_parameters(self) -> Iterator[None]:
        """Undo what a `with` block does to the parameters that last from batch to batch."""
        saved = [(parameter, parameter.detach().clone()) for parameter in self.parameters()]
        try:
            yield
        finally:
            for parameter, value in saved:
                parameter.data.copy_(value)
