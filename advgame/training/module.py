"""Lets a Lightning `Trainer` drive a solver."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from lightning import LightningModule

from advgame.errors import InputError
from advgame.evaluation.metrics import measure
from advgame.game.game import Game
from advgame.linalg.convert import as_matrix
from advgame.solvers.relaxation import value_function
from advgame.solvers.result import Result
from advgame.solvers.run import Run
from advgame.training import ranks
from advgame.training.checkpoint import FORMAT, check_intact, saved_state

FINGERPRINT_RTOL = 1e-9

# An epoch is one step, and every epoch is logged.
warnings.filterwarnings("ignore", r"The number of training batches \(1\) is smaller")
# Every rank logs the same figures.
warnings.filterwarnings(
    "ignore", r"It is recommended to use `self.log\('(gap|learner/|adversary/|solver/)"
)


class GameModule(LightningModule):
    """Solves `game` under `Trainer.fit`, with the same steps and arguments as `solve`.

    One epoch is one step on all the game's rows, so `fit` needs no data loader. It stops by
    itself, and `result` then says how. `validation` is a pair (x, y) to measure after each step.

    With several processes, each keeps a part of the rows, and `result.strategy` covers that part.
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
        super().__init__()
        self.automatic_optimization = False
        # Only the learner is a submodule: DDP would overwrite every rank's adversary with one.
        self.learner = game.learner
        object.__setattr__(self, "game", game)
        self.run = Run(game, solver, tol, max_steps, handover)
        self.validation = None
        if validation is not None:
            x, y = validation
            self.validation = (as_matrix(x), y)
        self.result: Result | None = None
        self._saved_run: dict[str, Any] | None = None
        self._is_sharded = False
        self._home_device = game.fixed.y.device
        self._fingerprint = game.fingerprint()
        settings = {"game": str(game.kind), "solver": solver, "tol": self.run.tol}
        for player in (game.learner, game.adversary):
            settings[player.role] = type(player).__name__
            settings[f"{player.role}_reg"] = float(player.reg)
        self.save_hyperparameters(settings, logger=False)

    def forward(self, x: Any) -> torch.Tensor:
        """Score rows."""
        with self.game.evaluating():
            return self.learner.scores(as_matrix(x).to(self.game.fixed.y.device))

    def train_dataloader(self) -> list[int]:
        return [0]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return _Steps(self.learner.trainable(), self.run)

    def setup(self, stage: str) -> None:
        if not self._is_sharded:  # a regulariser may have changed since the last fit
            self._fingerprint = self.game.fingerprint()

    def on_train_start(self) -> None:
        if self.trainer.world_size > 1 and not self._is_sharded:
            kept = self.game.shard_(self.global_rank, self.trainer.world_size, ranks.all_reduce)
            self._is_sharded = True
            if self._saved_run is not None:
                self._saved_run = ranks.sharded_run(self._saved_run, kept)
        self.game.move_to_(self.device)
        self.run.start(self._saved_run)
        self._saved_run = None
        self._note_final_actions()
        self.result = None

    def training_step(self, batch: int) -> None:
        if not self.run.ended:
            self.optimizers().step()  # type: ignore[union-attr]
            self._note_final_actions()
        if self.run.ended:
            self.trainer.should_stop = True
        self.log_dict(self.figures(), on_step=False, on_epoch=True, batch_size=1)

    def on_train_end(self) -> None:
        self.run.stop_at_limit()  # the trainer's limits may have come first
        if self.run.certificate.converged:
            self._confirm_after_callbacks()
        self.result = self.run.result()

    def _confirm_after_callbacks(self) -> None:
        """A callback may have changed a player's settings, or have averaged its weights."""
        self.game.check()
        if not all(map(torch.equal, self._actions(), self._final_actions)):
            self.run.withdraw("a player's parameters were changed after the last step")
            return
        with self.game.evaluating():
            self.run.confirm()

    def _note_final_actions(self) -> None:
        self._final_actions = self._actions() if self.run.certificate.converged else []

    def _actions(self) -> list[torch.Tensor]:
        return [self.game.learner.action(), self.game.adversary.action()]

    def interrupt(self) -> None:
        """Record that the fit was stopped from outside."""
        self.run.stop("interrupted", "a signal stopped the run")

    def teardown(self, stage: str) -> None:
        self.game.move_to_(self._home_device)

    def figures(self) -> dict[str, float]:
        """Return what is logged after a step."""
        game = self.game
        certificate = self.run.certificate
        perturbation_norm = (2 * abs(certificate.effort) / game.adversary.reg) ** 0.5
        figures = {
            "gap": certificate.gap,
            "learner/cost": certificate.learner_cost,
            "learner/regret": certificate.learner_regret,
            "adversary/cost": certificate.adversary_cost,
            "adversary/regret": certificate.adversary_regret,
            "adversary/perturbation": perturbation_norm,
            "solver/value_function": value_function(game.kind.regret_weights(game), certificate),
            "solver/step_size": self.run.solver.step_size,
        }
        if self.validation is not None:
            x, y = self.validation
            scores = self(x)
            if scores.isfinite().all():
                metrics = asdict(measure(scores, y))
                figures |= {f"validation/{name}": value for name, value in metrics.items()}
        return figures

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        adversary = self.game.adversary.state_dict()
        run = self.run.state()
        if self._is_sharded:
            adversary = ranks.gathered_adversary(self.game.adversary)
            run = ranks.gathered_run(run)
        checkpoint["advgame"] = {
            "format": FORMAT,
            "fingerprint": self._fingerprint,
            "adversary": adversary,
            "run": run,
        }

    def can_resume(self, checkpoint: dict[str, Any]) -> bool:
        """Whether a checkpoint comes from a game with these rows, regularisers and parameters."""
        saved = saved_state(checkpoint)
        if "fingerprint" not in saved:
            return False
        return (
            torch.allclose(saved["fingerprint"].cpu(), self._fingerprint, FINGERPRINT_RTOL, atol=0)
            and _shapes(saved["adversary"]) == _shapes(self.game.adversary.state_dict())
            and _shapes(checkpoint["state_dict"]) == _shapes(self.state_dict())
        )

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._trainer is not None:
            check_intact(self.trainer.ckpt_path)
        if not self.can_resume(checkpoint):
            raise InputError("the checkpoint is from a game with other data or settings")
        saved = saved_state(checkpoint)
        self.game.adversary.load_state_dict(saved["adversary"])
        self._saved_run = saved["run"]


def _shapes(state: dict[str, Any]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in state.items() if torch.is_tensor(value)}


class _Steps(torch.optim.Optimizer):
    """Lightning counts steps, and honours `max_steps`, only through an optimizer."""

    def __init__(self, parameters: list[torch.Tensor], run: Run) -> None:
        super().__init__(parameters, {})
        self.run = run

    def step(self, closure: Callable[[], Any] | None = None) -> None:  # type: ignore[override]
        if closure is not None:
            closure()
        self.run.step()
