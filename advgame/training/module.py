"""Lets a Lightning `Trainer` drive a solver, or the stages of trees."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.accelerators import MPSAccelerator

from advgame.errors import InputError
from advgame.evaluation.metrics import measure
from advgame.game.game import Game
from advgame.linalg.convert import as_matrix
from advgame.solvers.result import Result
from advgame.training.checkpoint import FORMAT, check_intact, saved_state
from advgame.training.courses.choose import course_of
from advgame.training.courses.course import Course
from advgame.training.courses.solving import shapes
from advgame.tree_game.game import TreeGame

# An epoch is one step, and every epoch is logged.
warnings.filterwarnings("ignore", r"The number of training batches \(1\) is smaller")
# Every rank logs the same figures.
warnings.filterwarnings(
    "ignore", r"It is recommended to use `self.log\('(gap|learner/|adversary/|solver/)"
)


class GameModule(LightningModule):
    """Solves `game` under `Trainer.fit`, with the same steps and arguments as `solve`.

    One epoch is one step on all the game's rows, so `fit` needs no data loader. It stops by
    itself, and `result` then says how.

    With several processes, each keeps a part of the rows, and `result.strategy` covers that part.

    Args:
        game, solver, tol, max_steps, handover: As for `solve`.
        validation: A pair (x, y) to measure after each step.
    """

    game: Game | TreeGame

    def __init__(
        self,
        game: Game | TreeGame,
        solver: str = "auto",
        tol: float | None = None,
        max_steps: int | None = None,
        handover: bool = True,
        validation: tuple[Any, Any] | None = None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.course = course_of(game, solver, tol, max_steps, handover)
        self.course.set_up()
        # Only the learner is a submodule: DDP would overwrite every rank's adversary with one.
        self.learner = self.course.learner
        object.__setattr__(self, "game", game)
        self.validation = None
        if validation is not None:
            x, y = validation
            self.validation = (as_matrix(x) if isinstance(game, Game) else x, y)
        self.result: Result | None = None
        self.save_hyperparameters(self.course.settings(), logger=False)

    def forward(self, x: Any) -> torch.Tensor:
        """Score rows."""
        return self.course.scores(x)

    def train_dataloader(self) -> list[int]:
        return [0]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        parameters = self.game.learner.trainable() if isinstance(self.game, Game) else []
        return _Steps(parameters, self.course)

    def setup(self, stage: str) -> None:
        if isinstance(self.trainer.accelerator, MPSAccelerator):
            raise InputError("a solver needs float64, which MPS lacks: give accelerator='cpu'")
        if self.trainer.precision in ("16-true", "bf16-true"):
            raise InputError(
                f"a solver needs float64: leave out precision={self.trainer.precision}"
            )
        self.course.set_up()

    def on_train_start(self) -> None:
        self.course.start(self.global_rank, self.trainer.world_size, self.device)
        self.result = None

    def training_step(self, batch: int) -> None:
        if not self.course.ended:
            self.optimizers().step()  # type: ignore[union-attr]
        if self.course.ended:
            self.trainer.should_stop = True
        self.log_dict(self.figures(), on_step=False, on_epoch=True, batch_size=1)

    def on_train_end(self) -> None:
        self.course.finish()
        self.result = self.course.result

    def interrupt(self) -> None:
        """Record that the fit was stopped from outside."""
        self.course.interrupt()

    def teardown(self, stage: str) -> None:
        self.course.tear_down()

    def figures(self) -> dict[str, float]:
        """Return what is logged after a step."""
        figures = self.course.figures()
        if self.validation is not None:
            x, y = self.validation
            scores = self(x)
            if scores.isfinite().all():
                metrics = asdict(measure(scores, y))
                figures |= {f"validation/{name}": value for name, value in metrics.items()}
        return figures

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["advgame"] = {"format": FORMAT} | self.course.state()

    def can_resume(self, checkpoint: dict[str, Any]) -> bool:
        """Whether a checkpoint comes from a game with these rows, regularisers and parameters."""
        has_same_learner = shapes(checkpoint["state_dict"]) == shapes(self.state_dict())
        return self.course.fits(saved_state(checkpoint)) and has_same_learner

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._trainer is not None:
            check_intact(self.trainer.ckpt_path)
        if not self.can_resume(checkpoint):
            raise InputError("the checkpoint is from a game with other data or settings")
        self.course.load_(saved_state(checkpoint))


class _Steps(torch.optim.Optimizer):
    """Lightning counts steps, and honours `max_steps`, only through an optimizer."""

    def __init__(self, parameters: list[torch.Tensor], course: Course) -> None:
        super().__init__([{"params": parameters}], {"lr": 1.0})  # for callbacks that look for one
        self.course = course

    def step(self, closure: Callable[[], Any] | None = None) -> None:  # type: ignore[override]
        if closure is not None:
            closure()
        self.course.step()
