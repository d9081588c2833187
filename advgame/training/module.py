"""Lets a Lightning `Trainer` drive a solver, or the stages of trees."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from lightning.pytorch.accelerators import MPSAccelerator

from advgame.errors import InputError
from advgame.game.game import Game
from advgame.game.linalg.convert import as_matrix
from advgame.game.setup import evaluation_mode
from advgame.game.solvers.result import Result
from advgame.training.checkpoint import FORMAT, check_intact, saved_state
from advgame.training.metrics import measure
from advgame.training.players_state import TwoPlayerModule, learners_part
from advgame.training.solving import Solving, shapes
from advgame.training.stepwise import StepwiseFit

# An epoch is one step, and every epoch is logged.
warnings.filterwarnings("ignore", r"The number of training batches \(1\) is smaller")
# Every rank logs the same figures.
warnings.filterwarnings(
    "ignore", r"It is recommended to use `self.log\('(gap|learner/|adversary/|solver/)"
)


class StepwiseModule(TwoPlayerModule):
    """Takes one step of a `StepwiseFit` in each epoch, and stops when that has ended."""

    game: Any

    def __init__(self, stepwise: StepwiseFit) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.stepwise = stepwise
        stepwise.set_up()
        self.learner = stepwise.learner
        object.__setattr__(self, "game", stepwise.game)
        self.result: Result | None = None
        self.is_interrupted = False
        self.save_hyperparameters(stepwise.settings(), logger=False)

    def train_dataloader(self) -> list[int]:
        return [0]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        parameters = [each for each in self.learner.parameters() if each.requires_grad]
        return _Steps(parameters, self.stepwise)

    def setup(self, stage: str) -> None:
        if isinstance(self.trainer.accelerator, MPSAccelerator):
            raise InputError("a solver needs float64, which MPS lacks: give accelerator='cpu'")
        if self.trainer.precision in ("16-true", "bf16-true"):
            raise InputError(
                f"a solver needs float64: leave out precision={self.trainer.precision}"
            )
        self.stepwise.set_up()

    def on_train_start(self) -> None:
        self.stepwise.start(self.global_rank, self.trainer.world_size, self.device)
        self.result = None

    @torch.compiler.disable  # a solver branches on its data
    def training_step(self, batch: int) -> None:
        if not self.stepwise.ended:
            self.optimizers().step()  # type: ignore[union-attr]
        if self.stepwise.ended:
            self.trainer.should_stop = True
        self.log_dict(self.figures(), on_step=False, on_epoch=True, batch_size=1)

    def on_train_end(self) -> None:
        self.result = self.stepwise.finish(self.is_interrupted)

    def teardown(self, stage: str) -> None:
        self.stepwise.tear_down()

    def figures(self) -> dict[str, float]:
        """Return what is logged after a step."""
        return self.stepwise.figures()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["advgame"] = {"format": FORMAT} | self.stepwise.state()

    def can_resume(self, checkpoint: dict[str, Any]) -> bool:
        """Whether a checkpoint comes from a game with these rows, regularisers and parameters."""
        saved, own = map(learners_part, (checkpoint["state_dict"], self.state_dict()))
        return self.stepwise.fits(saved_state(checkpoint)) and shapes(saved) == shapes(own)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._trainer is not None:
            check_intact(self.trainer.ckpt_path)
        if not self.can_resume(checkpoint):
            raise InputError("the checkpoint is from a game with other data or settings")
        self.stepwise.load(saved_state(checkpoint))
        self.keep_adversary_(checkpoint)


class GameModule(StepwiseModule):
    """Solves `game` under `Trainer.fit`, with the same steps and arguments as `solve`.

    One epoch is one step on all the game's rows, so `fit` needs no data loader. It stops by
    itself, and `result` then says how.

    With several processes, each keeps a part of the rows, and `result.strategy` covers that part.

    Args:
        game, solver, tol, max_steps, handover: As for `solve`.
        validation: A pair (x, y) to measure after each step.
    """

    game: Game

    def __init__(
        self,
        game: Game,
        solver: str = "auto",
        tol: float | None = None,
        max_steps: int | None = None,
        handover: bool = True,
        validation: tuple[Any, Any] | None = None,
    ) -> None:
        if not isinstance(game, Game):  # `load_from_checkpoint` passes the name of its kind
            raise InputError(
                "GameModule needs a Game, and a checkpoint has no rows: pass game=Game(...) with "
                "the same players and rows, or open a run's model with advgame.load"
            )
        super().__init__(Solving(game, solver, tol, max_steps, handover))
        self.validation = None if validation is None else (as_matrix(validation[0]), validation[1])

    def stored_adversary(self) -> torch.nn.Module:
        return self.game.adversary

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        self.put_adversary_(checkpoint, checkpoint["advgame"]["adversary"])  # of all ranks' rows

    def forward(self, x: Any) -> torch.Tensor:
        """Score rows."""
        with evaluation_mode(self.game):
            return self.game.learner.scores(as_matrix(x).to(self.game.fixed.y.device))

    def figures(self) -> dict[str, float]:
        figures = super().figures()
        if self.validation is not None:
            x, y = self.validation
            scores = self(x)
            if scores.isfinite().all():
                metrics = asdict(measure(scores, y))
                figures |= {f"validation/{name}": value for name, value in metrics.items()}
        return figures


class _Steps(torch.optim.Optimizer):
    """Lightning counts steps, and honours `max_steps`, only through an optimizer."""

    def __init__(self, parameters: list[torch.nn.Parameter], stepwise: StepwiseFit) -> None:
        super().__init__([{"params": parameters}], {"lr": 1.0})  # for callbacks that look for one
        self.stepwise = stepwise

    def step(self, closure: Callable[[], Any] | None = None) -> None:  # type: ignore[override]
        if closure is not None:
            closure()
        self.stepwise.step()
