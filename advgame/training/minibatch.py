"""Minibatch training under Lightning."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor

from advgame.errors import InputError
from advgame.game.minibatch import MinibatchGame
from advgame.players.adversary import Adversary
from advgame.players.batch import Batch
from advgame.players.learner import Learner
from advgame.players.perturbation import PerturbationAdversary
from advgame.training.checkpoint import FORMAT, own_part


class MinibatchModule(LightningModule):
    """Trains a learner from a `DataLoader`, against an adversary who answers each batch.

    There is no certificate. Validation logs accuracy on clean and attacked rows, and local
    estimates of both regrets.

    Args:
        kind: As for `Game`.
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
        self.make_optimizer, self.make_scheduler, self.n_rows = optimizer, scheduler, n_rows
        self.seed = torch.initial_seed() % 2**31

    def forward(self, x: Tensor) -> Tensor:
        return self.learner(x)

    def attack(self, x: Tensor, y: Tensor) -> tuple[Tensor, Any]:
        """Return the indices of a batch's movable rows, and those rows after the search."""
        with torch.inference_mode(False):
            movable = self.game.attack(self._rows((x, y)), self.seed)[1]
            with torch.no_grad():
                return movable.ids, (
                    self.game.adversary.perturb(movable) if len(movable) else movable
                ).x.operand

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer(self.learner.trainable())
        if self.make_scheduler is None:
            return optimizer
        return {"optimizer": optimizer, "lr_scheduler": self.make_scheduler(optimizer)}

    def on_train_start(self) -> None:
        if self.n_rows is None and self.learner.reg:
            try:
                self.n_rows = len(self.trainer.train_dataloader.dataset)  # type: ignore[union-attr]
            except (AttributeError, TypeError) as error:
                raise InputError("the loader's dataset has no length: give n_rows") from error

    def training_step(self, batch: Any, index: int) -> Tensor:
        seed = hash((self.seed, self.global_rank, self.current_epoch, index)) % 2**62
        rows = self.game.faced(*self.game.attack(self._rows(batch), seed))
        cost = self.game.mean_cost(rows, self.learner.scores(rows.x), self.n_rows or 1)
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
        lasting = {} if isinstance(adversary, PerturbationAdversary) else adversary.state_dict()
        checkpoint["advgame"] = {"format": FORMAT, "seed": self.seed, "adversary": lasting}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = own_part(checkpoint)
        self.seed = saved["seed"]
        self.game.adversary.load_state_dict(saved["adversary"], strict=False)

    def _rows(self, batch: Any) -> Batch:
        # A tensor made in inference mode could not take part in the adversary's gradients.
        if isinstance(batch, list | tuple):
            batch = [t.clone() if isinstance(t, Tensor) and t.is_inference() else t for t in batch]
        return self.game.rows(batch)

    def _measure(self, stage: str, batch: Any) -> None:
        game, adversary = self.game, self.game.adversary
        with torch.inference_mode(False), torch.no_grad(), adversary.remembering():
            clean = self._rows(batch)
            parts = game.attack(clean, self.seed)
            figures: dict[str, Any] = {}
            for prefix, rows in (("", clean), ("robust_", game.faced(*parts))):
                scores = self.learner.scores(rows.x)
                right = scores.argmax(1) == rows.y if scores.ndim == 2 else scores * rows.y > 0
                weights = rows.learner_costs / rows.learner_costs.sum()
                figures[f"{prefix}accuracy"] = (weights * right).sum()
                figures[f"{prefix}loss"] = (weights * self.learner.loss(scores, rows.y)).sum()
            regrets = game.local_regrets(*parts, self.n_rows or 2**62)
        figures |= {"learner_local_regret": regrets[0], "adversary_local_regret": regrets[1]}
        named = {f"{stage}/{name}": value for name, value in figures.items()}
        self.log_dict(named, batch_size=len(clean), sync_dist=True)
