"""A game that is played on one batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.convert import as_matrix, stacked
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.search import halvings
from advgame.game.losses import by_row
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.margins import check_gradients_reach
from advgame.game.rows import divide, make_batch, movable_rows
from advgame.game.setup import check_players, choose_kind, evaluation_mode

TOTAL_TRAVEL = 2.5  # of all a search's steps, as a multiple of the box's radius, as in PGD
LEAST_REG = 1e-20  # stands in for λ− = 0, so that every step has the full trusted length
REGRET_STEP_SIZES = 10  # halvings of a gradient step, to estimate the learner's regret


@dataclass(frozen=True)
class AttackedBatch:
    """A batch that the adversary has answered. It holds its action on `movable` until the next."""

    fixed: Batch
    movable: Batch


class MinibatchGame:
    """Two players without rows of their own. The adversary answers each batch in `steps` steps.

    A step is −gradient/λ−, cut back by `Adversary.trust` to a length that shrinks towards the
    end. With λ− = 0 and a box that is a signed step from a random start, as in PGD.
    """

    def __init__(
        self, learner: Learner, adversary: Adversary, kind: str, steps: int, movable: str
    ) -> None:
        if steps < 1:
            raise InputError(f"the adversary needs 1 step or more, not {steps}")
        if movable not in ("auto", "all", "positive"):
            raise InputError(f"movable must be auto, all or positive, not {movable!r}")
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
        self._has_seen_gradients = False

    def prepare_(self, x: Matrix) -> None:
        """Give lazy layers their shapes from some rows, and refuse a learner that fails there."""
        parameter = next(self.learner.parameters())
        x = x.like(x.values.to(parameter.dtype))
        with evaluation_mode(self.learner):
            check_gradients_reach(self.learner, x)
        self._has_seen_gradients = True

    def rows(self, batch: Sequence[Any]) -> Batch:
        """Check a batch (x, y), which may go on with the cost factors c+ and c−."""
        if not (isinstance(batch, Sequence) and 2 <= len(batch) <= 4):
            raise InputError("a batch must be (x, y), (x, y, c+) or (x, y, c+, c−)")
        x, y, *cost_factors = batch
        learner_costs = cost_factors[0] if len(cost_factors) > 0 else None
        adversary_costs = cost_factors[1] if len(cost_factors) > 1 else None
        parameter = next(self.learner.parameters())
        x = as_matrix(x, parameter.dtype).to(parameter.device)  # Lightning moves no SciPy matrix
        return make_batch(
            x, y, learner_costs, adversary_costs, self.learner, self.kind, parameter.dtype
        )

    def attack(self, rows: Batch, seed: int) -> AttackedBatch:
        """Let the adversary search for its action on the movable rows."""
        masks = {"auto": None, "all": torch.ones_like(rows.y), "positive": rows.y > 0}
        moves = movable_rows(rows, masks[self.movable], self.learner)
        fixed, movable = divide(rows, moves, self.adversary.share)
        if len(movable):
            self._check_gradients_once(movable)
            movable = self.adversary.bind_(movable, learner=None)
            if self.adversary.reg == 0 or not self.adversary.is_differentiable:
                self.adversary.randomise_(torch.Generator(rows.y.device).manual_seed(seed))
            self._search(movable)
        return AttackedBatch(fixed, movable)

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
        return replace(fixed, x=stacked(as_matrix(fixed.x), as_matrix(moved.x)), **vectors)

    def mean_cost(self, rows: Batch, n_training_rows: float) -> Tensor:
        """Return an estimate of θ+ / `n_training_rows`."""
        losses = by_row(self.learner.loss, self.learner.scores(rows.x), rows.y)
        n_rows = len(rows.ids.unique())  # a row of which only a share adapts is listed twice
        mean_loss = (rows.learner_costs * losses).sum() / n_rows
        if self.learner.reg == 0:
            return mean_loss
        return mean_loss + self.learner.reg / n_training_rows * self.learner.penalty()

    def learner_local_regret(self, attacked: AttackedBatch, n_training_rows: float) -> float:
        """Return what one more gradient step saves the learner, per row of this batch."""
        learner = self.learner
        rows = self.faced(attacked)
        with evaluation_mode(learner, self.adversary):
            cost, gradient = learner.differentiate(lambda: self.mean_cost(rows, n_training_rows))
            action = learner.action()
            lowest = cost.item()
            for size in halvings(1.0, REGRET_STEP_SIZES):
                with learner.playing(learner.project(action - size * gradient)):
                    torch.clear_autocast_cache()  # which holds casts of the old parameters
                    lowest = min(lowest, self.mean_cost(rows, n_training_rows).item())
            torch.clear_autocast_cache()
        return cost.item() - lowest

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

    def _check_gradients_once(self, rows: Batch) -> None:
        if not self._has_seen_gradients:
            with self._undisturbed(rows):
                check_gradients_reach(self.learner, as_matrix(rows.x))
            self._has_seen_gradients = True

    def _search(self, rows: Batch) -> None:
        adversary = self.adversary
        with self._undisturbed(rows):
            if adversary.is_differentiable:
                self._descend(rows)
            else:
                adversary.play_(adversary.best_response(self.learner, rows, tol=0).action)

    def _descend(self, rows: Batch) -> None:
        adversary = self.adversary
        for steps_left in range(self.steps, 0, -1):
            _, gradient = adversary.differentiate(lambda: adversary.cost(self.learner, rows))
            # The sizes fall linearly, and add up to TOTAL_TRAVEL.
            size = 2 * TOTAL_TRAVEL * steps_left / (self.steps * (self.steps + 1))
            step = adversary.clip_step(gradient.nan_to_num() / max(adversary.reg, LEAST_REG), size)
            adversary.play_(adversary.action() - step)
            adversary.project_()

    @contextmanager
    def _undisturbed(self, rows: Batch) -> Iterator[None]:
        """Let the adversary probe the learner, and leave no trace on its training."""
        devices = [rows.y.device] if rows.y.is_cuda else []
        with evaluation_mode(self.learner, self.adversary), torch.random.fork_rng(devices):
            yield
        torch.clear_autocast_cache()  # or the learner would train on casts that have no gradient
