"""Lets a Lightning `Trainer` drive a solver."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from lightning import LightningModule

from advgame.errors import InputError
from advgame.evaluation.metrics import measure
from advgame.game.game import Game
from advgame.linalg.convert import as_matrix
from advgame.solvers.relaxation import player_weights, value_function
from advgame.solvers.result import Result
from advgame.solvers.run import Run
from advgame.training import ranks
from advgame.training.checkpoint import FORMAT, own_part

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
        self.validation = None if validation is None else (as_matrix(validation[0]), validation[1])
        self.result: Result | None = None
        self._saved: dict[str, Any] | None = None
        self._sharded = False
        self._home = game.fixed.y.device
        self._fingerprint = game.fingerprint()
        settings = {"game": game.kind, "solver": solver, "tol": self.run.tol}
        for player in (game.learner, game.adversary):
            settings[player.role] = type(player).__name__
            settings[f"{player.role}_reg"] = float(player.reg)
        self.save_hyperparameters(settings, logger=False)

    def forward(self, x: Any) -> torch.Tensor:
        """Score rows."""
        with self.game.playing():
            return self.learner.scores(as_matrix(x).to(self.game.fixed.y.device))

    def train_dataloader(self) -> list[int]:
        return [0]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return _Steps(self.learner.trainable(), self.run)

    def on_train_start(self) -> None:
        if self.trainer.world_size > 1 and not self._sharded:
            own = self.game.shard_(self.global_rank, self.trainer.world_size, ranks.all_reduce)
            self._sharded = True
            if self._saved is not None:
                tables = self._saved["solver"].get("rows", {})
                self._saved = ranks.with_rows(
                    self._saved, {n: t[own.cpu()] for n, t in tables.items()}
                )
        self.game.move_to_(self.device)
        self.run.start(self._saved)
        self._saved = self.result = None

    def training_step(self, batch: int) -> None:
        if not self.run.ended:
            self.optimizers().step()  # type: ignore[union-attr]
        self.trainer.should_stop |= self.run.ended
        self.log_dict(self.figures(), on_step=False, on_epoch=True, batch_size=1)

    def on_train_end(self) -> None:
        self.run.exhaust()  # the trainer's limits may have come first
        self.result = self.run.result()

    def interrupt(self) -> None:
        """Record that the fit was stopped from outside."""
        self.run.stop("interrupted", "a signal stopped the run")

    def teardown(self, stage: str) -> None:
        self.game.move_to_(self._home)

    def figures(self) -> dict[str, float]:
        """Return what is logged after a step."""
        game, certificate = self.game, self.run.certificate
        weights = player_weights(game) if game.kind == "nash" else (1.0, 1.0)
        figures = {
            "gap": certificate.gap,
            "learner/cost": certificate.learner_cost,
            "learner/regret": certificate.learner_regret,
            "adversary/cost": certificate.adversary_cost,
            "adversary/regret": certificate.adversary_regret,
            "adversary/perturbation": (2 * abs(certificate.effort) / game.adversary.reg) ** 0.5,
            "solver/value_function": value_function(weights, certificate),
            "solver/step_size": self.run.solver.step_size,
        }
        if self.validation is not None and (scores := self(self.validation[0])).isfinite().all():
            metrics = measure(scores, self.validation[1])
            figures |= {f"validation/{name}": value for name, value in metrics.items()}
        return figures

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state = {"adversary": self.game.adversary.state_dict(), "run": self.run.state()}
        if self._sharded:
            state = ranks.gather(self.game, state)
        checkpoint["advgame"] = {"format": FORMAT, "fingerprint": self._fingerprint} | state

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = own_part(checkpoint)
        if not torch.allclose(saved["fingerprint"].cpu(), self._fingerprint, rtol=1e-9, atol=0):
            raise InputError("the checkpoint is from a game with other data or settings")
        self.game.adversary.load_state_dict(saved["adversary"])
        self._saved = saved["run"]


class _Steps(torch.optim.Optimizer):
    """Lightning counts steps, and honours `max_steps`, only through an optimizer."""

    def __init__(self, parameters: list[torch.Tensor], run: Run) -> None:
        super().__init__(parameters, {})
        self.run = run

    def step(self, closure: Callable[[], Any] | None = None) -> None:  # type: ignore[override]
        if closure is not None:
            closure()
        self.run.step()
