"""Minibatch training under Lightning."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor

from advgame.errors import InputError
from advgame.game.losses import by_row
from advgame.game.minibatch import MinibatchGame
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.budget.search import SearchingAdversary
from advgame.game.players.learner import Learner
from advgame.game.players.perturbation import PerturbationAdversary
from advgame.game.solvers.result import MINIBATCHES, Result
from advgame.training.checkpoint import FORMAT, check_intact, saved_state

SEED_RANGE = 2**62  # what torch's generators take


class MinibatchModule(LightningModule):
    """Trains a learner from a `DataLoader`, against an adversary who answers each batch.

    There is no certificate. Validation logs accuracy on clean and attacked rows, and local
    estimates of both regrets.

    Args:
        learner, adversary: The players. Only here may a `reg` be 0.
        kind: "nash" or "minimax", as for `Game`.
        optimizer: Makes an optimizer from the learner's parameters.
        scheduler: Makes a scheduler, or Lightning's dictionary for one, from the optimizer.
        steps: The adversary's steps for each batch.
        movable: "positive", "all", or "auto" for the first with two classes and else the second.
        n_rows: The number of training rows, over which λ+ is spread. By default the length of
            the loader's dataset.
    """

    def __init__(
        self,
        learner: Learner,
        adversary: Adversary,
        kind: str = "auto",
        optimizer: Callable[[Iterable[Tensor]], torch.optim.Optimizer] = torch.optim.Adam,
        scheduler: Callable[[torch.optim.Optimizer], Any] | None = None,
        steps: int = 7,
        movable: str = "auto",
        n_rows: int | None = None,
    ) -> None:
        super().__init__()
        self.learner = learner
        # The adversary is no submodule, so that neither DDP nor the optimizer sees it.
        self.game = MinibatchGame(learner, adversary, kind, steps, movable)
        self.make_optimizer = optimizer
        self.make_scheduler = scheduler
        self.n_rows = n_rows
        self.seed = torch.initial_seed() % SEED_RANGE
        self._last_cost = 0.0

    def forward(self, x: Tensor) -> Tensor:
        return self.learner(x)

    def attack(self, x: Tensor, y: Tensor) -> tuple[Tensor, Any]:
        """Return the indices of a batch's movable rows, and those rows after the search."""
        with torch.inference_mode(False):
            moved = self.game.moved(self.game.attack(self._rows((x, y)), self.seed))
        return moved.ids, moved.x.operand

    def result(self, is_interrupted: bool = False) -> Result:
        """Return how the last fit has ended."""
        n_steps = self.trainer.global_step
        cost = self._last_cost if self.learner.action().isfinite().all() else math.nan
        reason = f"{self.trainer.current_epoch} epochs were trained"
        return Result.of_plain_fit(MINIBATCHES, n_steps, cost, reason, is_interrupted)

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer(self.learner.trainable())
        if self.make_scheduler is None:
            return optimizer
        return {"optimizer": optimizer, "lr_scheduler": self.make_scheduler(optimizer)}

    def on_train_start(self) -> None:
        self.learner.project_()
        if self.n_rows is None and self.learner.reg:
            try:
                self.n_rows = len(self.trainer.train_dataloader.dataset)  # type: ignore[union-attr]
            except (AttributeError, TypeError) as error:
                raise InputError("the loader's dataset has no length: give n_rows") from error

    def training_step(self, batch: Any, index: int) -> Tensor:
        seed = hash((self.seed, self.global_rank, self.current_epoch, index)) % SEED_RANGE
        rows = self.game.faced(self.game.attack(self._rows(batch), seed))
        with _drawing_from(seed + 1, self.device):  # so that dropout repeats in a resumed fit
            cost = self.game.mean_cost(rows, self._n_training_rows)
        self._last_cost = cost.item()
        self.log("learner/cost", cost, batch_size=len(rows))
        return cost

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        self.learner.project_()

    def validation_step(self, batch: Any, index: int, dataloader_idx: int = 0) -> None:
        self._measure("validation", batch)

    def test_step(self, batch: Any, index: int, dataloader_idx: int = 0) -> None:
        self._measure("test", batch)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        adversary = self.game.adversary
        is_made_per_batch = isinstance(adversary, PerturbationAdversary | SearchingAdversary)
        lasting = {} if is_made_per_batch else adversary.state_dict()
        checkpoint["advgame"] = {"format": FORMAT, "seed": self.seed, "adversary": lasting}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._trainer is not None:
            check_intact(self.trainer.ckpt_path)
        saved = saved_state(checkpoint)
        self.seed = saved["seed"]
        self.game.adversary.load_state_dict(saved["adversary"], strict=False)

    @property
    def _n_training_rows(self) -> float:
        """Before any training the number may be unknown, and then λ+ counts for nothing."""
        return math.inf if self.n_rows is None else self.n_rows

    def _rows(self, batch: Any) -> Batch:
        if isinstance(batch, list | tuple):
            batch = [_differentiable(item) for item in batch]
        return self.game.rows(batch)

    def _measure(self, stage: str, batch: Any) -> None:
        game = self.game
        with torch.inference_mode(False), torch.no_grad(), game.adversary.restoring_parameters():
            clean = self._rows(batch)
            attacked = game.attack(clean, self.seed)
            accuracy, loss = self._accuracy_and_loss(clean)
            robust_accuracy, robust_loss = self._accuracy_and_loss(game.faced(attacked))
            figures: dict[str, Any] = {
                "accuracy": accuracy,
                "loss": loss,
                "robust_accuracy": robust_accuracy,
                "robust_loss": robust_loss,
                "learner_local_regret": game.learner_local_regret(attacked, self._n_training_rows),
                "adversary_local_regret": game.adversary_local_regret(attacked),
            }
        tagged = {f"{stage}/{name}": value for name, value in figures.items()}
        self.log_dict(tagged, batch_size=len(clean), sync_dist=True)

    def _accuracy_and_loss(self, rows: Batch) -> tuple[Tensor, Tensor]:
        scores = self.learner.scores(rows.x)
        is_right = (
            scores.argmax(1) == rows.y if self.learner.loss.multiclass else scores * rows.y > 0
        )
        weights = rows.learner_costs / rows.learner_costs.sum()
        losses = by_row(self.learner.loss, scores, rows.y)
        return (weights * is_right).sum(), (weights * losses).sum()


@contextmanager
def _drawing_from(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators for the length of a `with` block."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


def _differentiable(item: Any) -> Any:
    """Copy a tensor that was made in inference mode, and so cannot take part in a gradient."""
    return item.clone() if isinstance(item, Tensor) and item.is_inference() else item
