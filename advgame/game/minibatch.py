"""A game that is played on one batch at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.rows import divide, make_batch, movable_rows
from advgame.game.seats import seat, undisturbed
from advgame.linalg.convert import as_matrix, stacked
from advgame.linalg.search import halvings
from advgame.players.adversary import Adversary
from advgame.players.batch import Batch
from advgame.players.learner import Learner

TRAVEL = 2.5  # all steps of a search together, in reaches, as is usual in PGD
LEAST_REG = 1e-20  # stands in for λ− = 0, so that every step has the full trusted length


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
        self.learner, self.adversary, self.steps, self.movable = learner, adversary, steps, movable
        self.kind = seat(learner, adversary, kind, minibatch=True)

    def rows(self, batch: Sequence[Any]) -> Batch:
        """Check a batch (x, y), which may go on with the cost factors c+ and c−."""
        if not (isinstance(batch, Sequence) and 2 <= len(batch) <= 4):
            raise InputError("a batch must be (x, y), (x, y, c+) or (x, y, c+, c−)")
        x, y, plus, minus = [*batch, None, None][:4]
        return make_batch(x, y, plus, minus, self.learner, next(self.learner.parameters()).dtype)

    def attack(self, rows: Batch, seed: int) -> tuple[Batch, Batch]:
        """Return the fixed and the movable rows, after the adversary has searched on those."""
        masks = {"all": torch.ones_like(rows.y), "positive": rows.y > 0}
        moves = movable_rows(rows, masks.get(self.movable), self.learner)
        fixed, movable = divide(rows, moves, self.adversary)
        if len(movable):
            self.adversary.prepare_(movable)
            if self.adversary.reg == 0:
                self.adversary.scatter_(torch.Generator(rows.y.device).manual_seed(seed))
            self._search(movable)
        return fixed, movable

    def faced(self, fixed: Batch, movable: Batch) -> Batch:
        """Return all rows as one batch. Apart, BatchNorm would learn which ones have moved."""
        if not len(movable):
            return fixed
        with torch.no_grad():
            moved = self.adversary.perturb(movable)
        if not len(fixed):
            return moved
        vectors: dict[str, Any] = {
            k: torch.cat([v, getattr(moved, k)]) for k, v in fixed.vectors().items()
        }
        return replace(fixed, x=stacked(as_matrix(fixed.x), as_matrix(moved.x)), **vectors)

    def mean_cost(self, rows: Batch, scores: Tensor, n_rows: int) -> Tensor:
        """Return an estimate of θ+ / `n_rows`."""
        weights = rows.learner_costs
        loss = (weights * self.learner.loss(scores, rows.y)).sum() / len(rows.ids.unique())
        return (
            loss + self.learner.reg / n_rows * self.learner.penalty() if self.learner.reg else loss
        )

    def local_regrets(self, fixed: Batch, movable: Batch, n_rows: int) -> tuple[float, float]:
        """Return what one more local search saves each player, per row of this batch."""
        learner, adversary, rows = self.learner, self.adversary, self.faced(fixed, movable)
        with undisturbed(learner, adversary):

            def cost() -> Tensor:
                return self.mean_cost(rows, learner.scores(rows.x), n_rows)

            (before, gradient), action, saved = learner.differentiate(cost), learner.action(), 0.0
            for size in halvings(1.0, 10):
                with learner.playing(learner.project(action - size * gradient)):
                    torch.clear_autocast_cache()
                    saved = max(saved, before - cost().item())
            torch.clear_autocast_cache()
            if not len(movable):
                return saved, 0.0
            paid = adversary.cost(learner, movable).item()
            with adversary.playing(adversary.action()):
                self._search(movable)
                return saved, max(0.0, paid - adversary.cost(learner, movable).item()) / len(rows)

    def _search(self, rows: Batch) -> None:
        learner, adversary = self.learner, self.adversary
        devices = [rows.y.device] if rows.y.is_cuda else []
        with undisturbed(learner, adversary), torch.random.fork_rng(devices):
            for left in range(self.steps, 0, -1):
                gradient = adversary.slope(lambda: adversary.cost(learner, rows))[1]
                size = 2 * TRAVEL * left / (self.steps * (self.steps + 1))
                step = adversary.trust(gradient.nan_to_num() / max(adversary.reg, LEAST_REG), size)
                adversary.play_(adversary.action() - step)
                adversary.project_()
        torch.clear_autocast_cache()  # or the learner would train on casts that have no gradient
