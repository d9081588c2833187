"""Minibatch training under Lightning."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from advgame.errors import InputError
from advgame.game.losses import by_row
from advgame.game.minibatch.evaluation import EvaluationAttack, is_right
from advgame.game.minibatch.game import AttackedBatch, MinibatchGame
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.budget.search import SearchingAdversary
from advgame.game.players.learner import Learner
from advgame.game.players.perturbation import PerturbationAdversary
from advgame.game.solvers.result import MINIBATCHES, Result
from advgame.training.checkpoint import FORMAT, check_intact, saved_state
from advgame.training.players_state import TwoPlayerModule

SEED_RANGE = 2**62  # what torch's generators take
UNKNOWN_ROWS = 2**30  # so many that λ+ counts for nothing


class MinibatchModule(TwoPlayerModule):
    """Trains a learner from a `DataLoader`, against an adversary who answers each batch.

    There is no certificate. Validation logs accuracy and loss on clean rows, under the
    `evaluation` attack and under the adversary's own reply, and local estimates of both regrets.

    Args:
        learner, adversary: The players. Only here may a `reg` be 0.
        kind: "nash" or "minimax", as for `Game`.
        optimizer: Makes an optimizer from the learner's parameters.
        scheduler: Makes a scheduler, or Lightning's dictionary for one, from the optimizer.
        steps: The adversary's steps for each batch.
        movable: "positive", "all", or "auto" for the first with two classes and else the second.
        n_rows: The number of training rows, over which λ+ is spread. By default the length of
            the loader's dataset.
        evaluation: The attack that measures the learner. By default `EvaluationAttack()`.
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
        evaluation: EvaluationAttack | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(evaluation, EvaluationAttack | None):
            raise InputError(f"evaluation must be an advgame.EvaluationAttack, not {evaluation!r}")
        self.learner = learner
        self.game = MinibatchGame(learner, adversary, kind, steps, movable)
        if type(self).__init__ is MinibatchModule.__init__:  # another may not take these
            # `load_from_checkpoint` passes them on, and would otherwise build another game.
            self.hparams.update(kind=str(self.game.kind), steps=steps, movable=movable)
        self.make_optimizer = optimizer
        self.make_scheduler = scheduler
        self.n_rows = n_rows
        self.evaluation = evaluation or EvaluationAttack()
        self.seed = torch.initial_seed() % SEED_RANGE
        self._last_cost = 0.0

    def forward(self, x: Any) -> Any:
        return self.learner(x)

    def attack(self, x: Any, y: Tensor) -> tuple[Tensor, Any]:
        """Return the indices of a batch's movable rows, and those rows after the adversary's reply.

        If it has a `layer`, the rows are that layer's output.
        """
        return self._moved((x, y), self.game.attack)

    def worst_case(self, x: Any, y: Tensor) -> tuple[Tensor, Any]:
        """Return the same as `attack`, but for the `evaluation` attack."""
        return self._moved((x, y), self._worst_case)

    def check(self, batch: Any) -> None:
        """Attack a batch, which refuses whatever does not fit, and gives lazy layers a shape."""
        self._moved(batch, self.game.attack)

    def stored_adversary(self) -> Adversary | None:
        adversary = self.game.adversary
        is_made_per_batch = isinstance(adversary, PerturbationAdversary | SearchingAdversary)
        return None if is_made_per_batch else adversary

    def result(self, is_interrupted: bool = False) -> Result:
        """Return how the last fit has ended."""
        n_steps = self.trainer.global_step
        cost = self._last_cost if self.learner.action().isfinite().all() else math.nan
        reason = f"{self.trainer.current_epoch} epochs were trained"
        return Result.of_plain_fit(MINIBATCHES, n_steps, cost, reason, is_interrupted)

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer([each for each in self.parameters() if each.requires_grad])
        if self.make_scheduler is None:
            return optimizer
        return {"optimizer": optimizer, "lr_scheduler": self.make_scheduler(optimizer)}

    def on_train_start(self) -> None:
        self.learner.project_()
        for config in self.trainer.lr_scheduler_configs:
            _restate_rates_(config.scheduler)
        if self.n_rows is None:
            try:
                self.n_rows = len(self.trainer.train_dataloader.dataset)  # type: ignore[union-attr]
            except (AttributeError, TypeError) as error:
                if self.learner.reg:
                    raise InputError("the loader's dataset has no length: give n_rows") from error

    @torch.compiler.disable  # the search branches on its data, and makes parameters
    def training_step(self, batch: Any, index: int) -> Tensor:
        seed = hash((self.seed, self.global_rank, self.current_epoch, index)) % SEED_RANGE
        rows = self.game.faced(self.game.attack(self._rows(batch), seed))
        with _drawing_from(seed + 1, self.device):  # so that dropout repeats in a resumed fit
            cost = self.game.objective(rows, self._n_training_rows)
        self._last_cost = cost.item()
        self.log("learner/cost", cost, batch_size=len(rows))
        return cost

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self.game.add_proximal_step_(float(optimizer.param_groups[0]["lr"]), self._n_training_rows)

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        self.learner.project_()

    def validation_step(self, batch: Any, index: int, dataloader_idx: int = 0) -> None:
        self._measure("validation", batch, index)

    def test_step(self, batch: Any, index: int, dataloader_idx: int = 0) -> None:
        self._measure("test", batch, index)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        adversary = self.stored_adversary()
        lasting = {} if adversary is None else adversary.state_dict()
        checkpoint["advgame"] = {"format": FORMAT, "seed": self.seed, "adversary": lasting}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._trainer is not None:
            check_intact(self.trainer.ckpt_path)
        saved = saved_state(checkpoint)
        self.seed = saved["seed"]
        self.game.adversary.load_state_dict(saved["adversary"], strict=False)
        self.keep_adversary_(checkpoint)

    @property
    def _n_training_rows(self) -> float:
        return self.n_rows or UNKNOWN_ROWS

    def _rows(self, batch: Any) -> Batch:
        return self.game.rows(_differentiable(batch))

    def _worst_case(self, rows: Batch, seed: int) -> AttackedBatch:
        return self.game.worst_case(rows, self.evaluation, seed)

    def _moved(
        self, batch: Any, attack: Callable[[Batch, int], AttackedBatch]
    ) -> tuple[Tensor, Any]:
        with torch.inference_mode(False), self.game.adversary.restoring_parameters():
            moved = self.game.moved(attack(self._rows(batch), self.seed))
        return moved.ids, moved.x.operand

    @torch.compiler.disable
    def _measure(self, stage: str, batch: Any, index: int) -> None:
        game = self.game
        with torch.inference_mode(False), torch.no_grad():
            clean = self._rows(batch)
            figures: dict[str, Any] = self._accuracy_and_loss(clean)
            with game.adversary.restoring_parameters():
                replied = game.attack(clean, self.seed)
                faced = game.faced(replied)
                figures |= self._accuracy_and_loss(faced, prefix="reply_")
                if index == 0:  # they take many passes, and one batch shows their size
                    n_rows = self._n_training_rows
                    figures["learner_local_regret"] = game.learner_local_regret(replied, n_rows)
                    figures["adversary_local_regret"] = game.adversary_local_regret(replied)
            if game.adversary.is_differentiable:  # whole edits have only their own search
                with game.adversary.restoring_parameters():
                    faced = game.faced(self._worst_case(clean, self.seed))
            figures |= self._accuracy_and_loss(faced, prefix="robust_")
        tagged = {f"{stage}/{name}": value for name, value in figures.items()}
        self.log_dict(tagged, batch_size=len(clean), sync_dist=True)

    def _accuracy_and_loss(self, rows: Batch, prefix: str = "") -> dict[str, Tensor]:
        loss = self.learner.loss
        scores, y, *clean_scores = self.learner.loss_arguments(loss, rows)
        weights = rows.learner_costs / rows.learner_costs.sum()
        return {
            f"{prefix}accuracy": (weights * is_right(scores, y)).sum(),
            f"{prefix}loss": (weights * by_row(loss, scores, y, *clean_scores)).sum(),
        }


def _restate_rates_(scheduler: Any) -> None:
    """A fit that is resumed for longer would spend an epoch at the rate 0 that it had ended on."""
    if isinstance(scheduler, LambdaLR):
        groups = scheduler.optimizer.param_groups
        for group, rate, factor in zip(
            groups, scheduler.base_lrs, scheduler.lr_lambdas, strict=True
        ):
            group["lr"] = rate * factor(scheduler.last_epoch)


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
    """Copy the tensors that were made in inference mode, and so cannot take part in a gradient."""
    if isinstance(item, Mapping):
        return {key: _differentiable(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_differentiable(each) for each in item]
    return item.clone() if isinstance(item, Tensor) and item.is_inference() else item
