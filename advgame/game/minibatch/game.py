"""The two players' moves on one batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.game import LOCAL_TOL
from advgame.game.inheritance import is_users
from advgame.game.linalg.convert import as_matrix, stacked
from advgame.game.linalg.search import halvings
from advgame.game.minibatch.evaluation import EvaluationAttack
from advgame.game.minibatch.inputs import movable_matrix, unpacked
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.checks import check_can_search
from advgame.game.players.learner import Learner
from advgame.game.rows import check_movable_name, divide, make_batch, movable_rows
from advgame.game.setup import check_players, choose_kind, evaluation_mode

REGRET_STEP_SIZES = 10  # halvings of a gradient step, to estimate the learner's regret


@dataclass(frozen=True)
class AttackedBatch:
    """A batch that the adversary has answered. It holds its action on `movable` until the next."""

    fixed: Batch
    movable: Batch


class MinibatchGame:
    """Two players without rows of their own. The adversary answers each batch in `steps` steps.

    A batch stands for `n_training_rows` rows, and the learner's figures are per row.
    """

    def __init__(
        self, learner: Learner, adversary: Adversary, kind: str, steps: int, movable: str
    ) -> None:
        if steps < 1:
            raise InputError(f"the adversary needs 1 step or more, not {steps}")
        check_movable_name(movable)
        self.kind = choose_kind(kind, adversary)
        if self.kind.has_leader:
            raise InputError(
                f"the {self.kind} game needs all rows at once, and takes no minibatches"
            )
        check_players(learner, adversary, self.kind, allow_zero_reg=True)
        self.learner = learner
        self.adversary = adversary.specialised_for(None)
        self.steps = steps
        self.movable = movable
        self._is_checked = False

    def rows(self, batch: Any) -> Batch:
        """Check what a loader has yielded."""
        x, y, learner_costs, adversary_costs = unpacked(batch)
        if self.adversary.layer is not None and not self.adversary.is_differentiable:
            raise InputError("the budget adversary edits the inputs, and takes no layer")
        x = movable_matrix(x, self.learner, self.adversary.layer)
        dtype = next(self.learner.parameters()).dtype
        rows = make_batch(x, y, learner_costs, adversary_costs, self.learner, self.kind, dtype)
        return replace(rows, search_steps=self.steps)

    # The adversary.

    def attack(self, rows: Batch, seed: int) -> AttackedBatch:
        """Let the adversary search for its reply: the action that costs it the least."""
        attacked = self._bound(rows)
        if len(attacked.movable):
            if self.adversary.reg == 0 or not self.adversary.is_differentiable:
                self.adversary.randomise_(torch.Generator(rows.y.device).manual_seed(seed))
            self._search(attacked.movable)
        return attacked

    def worst_case(self, rows: Batch, attack: EvaluationAttack, seed: int) -> AttackedBatch:
        """Search the adversary's whole action space for errors, whatever that would cost it."""
        if not self.adversary.is_differentiable:  # whole edits have no price, and their own search
            return self.attack(rows, seed)
        # A user's own search, action space or model may hold moves that the attack would miss.
        starts_at_reply = self.adversary.has_own_search or any(
            is_users(self.adversary, method) for method in ("project_", "forward")
        )
        attacked = self.attack(rows, seed) if starts_at_reply else self._bound(rows)
        if len(attacked.movable):
            generator = torch.Generator(rows.y.device).manual_seed(seed)
            with self._undisturbed(rows):
                attack.run_(self.learner, self.adversary, attacked.movable, generator)
        return attacked

    @torch.no_grad()
    def moved(self, attacked: AttackedBatch) -> Batch:
        """Return the movable rows after the adversary's action."""
        if not len(attacked.movable):
            return attacked.movable
        return self.adversary.perturb(attacked.movable)

    def faced(self, attacked: AttackedBatch) -> Batch:
        """Return all rows as one batch. Apart, BatchNorm would learn which ones have moved."""
        fixed = attacked.fixed
        moved = self.moved(attacked)
        if not len(moved):
            return fixed
        if not len(fixed):
            return moved
        vectors: dict[str, Any] = {
            name: torch.cat([vector, moved.vectors()[name]])
            for name, vector in fixed.vectors().items()
        }
        x = stacked(as_matrix(fixed.x), as_matrix(moved.x))
        unperturbed = stacked(as_matrix(fixed.x), as_matrix(moved.clean))
        return replace(fixed, x=x, unperturbed=unperturbed, **vectors)

    def adversary_local_regret(self, attacked: AttackedBatch) -> float:
        """Return what one more search saves the adversary, per row of this batch."""
        if not len(attacked.movable):
            return 0.0
        adversary = self.adversary
        with evaluation_mode(self.learner, adversary), adversary.playing(adversary.action()):
            before = adversary.cost(self.learner, attacked.movable).item()
            self._search(attacked.movable)
            after = adversary.cost(self.learner, attacked.movable).item()
        return max(0.0, before - after) / (len(attacked.fixed) + len(attacked.movable))

    def _bound(self, rows: Batch) -> AttackedBatch:
        """Hand the adversary the movable rows."""
        moves = movable_rows(rows, self.movable, self.learner)
        fixed, movable = divide(rows, moves, self.adversary.share)
        if not len(movable):
            return AttackedBatch(fixed, movable)
        movable = self.adversary.bind_(movable, learner=None)
        if not self._is_checked:
            with evaluation_mode(
                self.learner, self.adversary
            ):  # which also gives lazy layers their shapes
                check_can_search(self.learner, self.adversary, movable)
            torch.clear_autocast_cache()
            self._is_checked = True
        return AttackedBatch(fixed, movable)

    def _search(self, rows: Batch) -> None:
        adversary = self.adversary
        with self._undisturbed(rows):
            if adversary.is_differentiable and not adversary.has_own_search:
                adversary.take_steps_(self.learner, rows, self.steps)  # and spare its cost
            else:
                response = adversary.best_response(self.learner, rows, LOCAL_TOL)
                adversary.play_(adversary.checked(response).action)

    @contextmanager
    def _undisturbed(self, rows: Batch) -> Iterator[None]:
        """Let a player search, and leave no trace on the learner's training."""
        devices = [rows.y.device] if rows.y.is_cuda else []
        with evaluation_mode(self.learner, self.adversary), torch.random.fork_rng(devices):
            yield
        torch.clear_autocast_cache()  # or the learner would train on casts that have no gradient

    # The learner.

    def mean_cost(self, rows: Batch, n_training_rows: float) -> Tensor:
        """Return an estimate of θ+ / `n_training_rows`."""
        return self.learner.cost([_standing_for(rows, n_training_rows)]) / n_training_rows

    def objective(self, rows: Batch, n_training_rows: float) -> Tensor:
        """Return the mean cost, with the gradient that the learner's optimizer is to follow.

        That leaves out a penalty that has a proximal step. For a learner with a search of its own
        it is action − best response, so that SGD at the rate 1 plays that response.
        """
        learner = self.learner
        if learner.has_own_search:
            with self._undisturbed(rows):
                batches = [_standing_for(rows, n_training_rows)]
                goal = learner.checked(learner.best_response(batches, LOCAL_TOL)).action
                cost = self.mean_cost(rows, n_training_rows)
            action = torch.cat([parameter.reshape(-1) for parameter in learner.trainable()])
            followed = (action - goal).square().sum() / 2
        else:
            cost = self.mean_cost(rows, n_training_rows)
            if not learner.has_prox:
                return cost
            followed = learner.smooth_part(cost * n_training_rows) / n_training_rows
        return cost.detach() + (followed - followed.detach())

    def add_proximal_step_(self, rate: float, n_training_rows: float) -> None:
        """Turn the learner's gradients g into (w − proximal(w − `rate` g)) / `rate`.

        With SGD that is the proximal gradient method. Any other optimizer has its fixed points.
        """
        learner = self.learner
        if not learner.has_prox or learner.has_own_search or rate == 0:
            return
        parameters = learner.trainable()
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        gradient = torch.cat([each.reshape(-1) for each in gradients])
        action = learner.action()
        step = action - learner.proximal(action - rate * gradient, rate / n_training_rows)
        for parameter, piece in learner.pieces(step / rate):
            parameter.grad = piece

    def learner_local_regret(self, attacked: AttackedBatch, n_training_rows: float) -> float:
        """Return what one more gradient step saves the learner, per row of this batch."""
        learner = self.learner
        rows = _standing_for(self.faced(attacked), n_training_rows)
        with evaluation_mode(learner, self.adversary):
            cost, gradient = learner.differentiate(lambda: learner.cost([rows]))
            action = learner.action()
            lowest = cost.item()
            for size in halvings(1 / n_training_rows, REGRET_STEP_SIZES):
                with learner.playing(learner.proximal(action - size * gradient, size)):
                    torch.clear_autocast_cache()  # which holds casts of the old parameters
                    lowest = min(lowest, learner.cost([rows]).item())
            torch.clear_autocast_cache()
        return (cost.item() - lowest) / n_training_rows


def _standing_for(rows: Batch, n_training_rows: float) -> Batch:
    """Weigh a batch so that its cost estimates that of all rows."""
    n_rows = len(rows.ids.unique())  # a row of which only a share adapts is listed twice
    return replace(rows, learner_costs=rows.learner_costs * (n_training_rows / n_rows))
