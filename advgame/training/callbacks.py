"""What a run from the command line adds to Lightning's loop."""

import _thread
import math
import signal
import threading
import time
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from advgame.errors import InputError
from advgame.game.players.learner import Learner
from advgame.system.progress import progress
from advgame.training.checkpoint import AtomicCheckpointIO
from advgame.training.minibatch import SEED_RANGE
from advgame.training.module import StepwiseModule

SAVE_INTERVAL = 30  # seconds
DIGEST = "advgame_digest"
GRACE = 3  # seconds from a signal, for the epoch to end
HISTOGRAM_INTERVAL = 5  # epochs
MAX_HISTOGRAM_VALUE = 1e19  # TensorBoard has no bins beyond it


class Checkpoints(Callback):
    """Keeps one checkpoint current, and lets Ctrl-C or SIGTERM stop between two epochs.

    Inside a solver's step one player has moved and the other not, and an epoch of minibatches
    cannot be resumed halfway. So after `GRACE`, or a second signal, the fit is dropped, and the
    last checkpoint stays.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.digest: str | None = None  # of the data, for a module that cannot tell by itself
        self.interrupted = False
        self._handlers: dict[signal.Signals, Any] = {}
        self._next_save = 0.0
        self._deadline = threading.Timer(GRACE, _thread.interrupt_main)

    def expect(self, digest: str) -> None:
        """Mark checkpoints with `digest`, and refuse one that is there with another."""
        self.digest = digest
        if (
            self.path.exists()
            and AtomicCheckpointIO().load_checkpoint(self.path).get(DIGEST) != digest
        ):
            raise InputError(f"{self.path} is from a run with other data or settings")

    def on_save_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if self.digest is not None:
            checkpoint[DIGEST] = self.digest

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        if threading.current_thread() is threading.main_thread():
            signals = (signal.SIGINT, signal.SIGTERM)
            self._handlers = {number: signal.signal(number, self._on_signal) for number in signals}

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.strategy.reduce_boolean_decision(self.interrupted, all=False):
            self.interrupted = True
            trainer.should_stop = True
        if trainer.strategy.reduce_boolean_decision(time.monotonic() >= self._next_save, all=False):
            trainer.save_checkpoint(self.path, weights_only=False)
            self._next_save = time.monotonic() + SAVE_INTERVAL

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._deadline.cancel()
        trainer.save_checkpoint(self.path, weights_only=False)
        if self.interrupted and isinstance(module, StepwiseModule):
            module.is_interrupted = True
        self._restore_handlers()

    def on_exception(self, *_: Any) -> None:
        self._restore_handlers()

    def _on_signal(self, *_: Any) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
        self._deadline.start()

    def _restore_handlers(self) -> None:
        self._deadline.cancel()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)


class EpochSeeds(Callback):
    """Seeds dropout and the like afresh in each epoch, so that a resumed fit draws the same."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        torch.manual_seed(
            hash((self.seed, trainer.global_rank, trainer.current_epoch)) % SEED_RANGE
        )


class GapBar(Callback):
    """Shows the progress, with the gap, or for trees and minibatches the cost."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        is_solver = isinstance(module, StepwiseModule)
        total = 1.0 if is_solver else trainer.estimated_stepping_batches
        done = 0 if is_solver else trainer.global_step
        title = "Solving" if is_solver else "Training"
        self._bar = progress(
            None, title, "steps", total if 0 < total < math.inf else None, initial=done
        )

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        figures = trainer.callback_metrics
        if "gap" in figures:
            self._bar.set_postfix_str(f"gap {figures['gap']:.1e}", refresh=False)
        elif "learner/cost" in figures:
            self._bar.set_postfix_str(f"cost {figures['learner/cost']:.4f}", refresh=False)
        done = (
            module.stepwise.share_done()
            if isinstance(module, StepwiseModule)
            else trainer.global_step
        )
        self._bar.update(max(0, done - self._bar.n))

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar.close()

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()  # so that the error gets a line of its own


class WeightHistogram(Callback):
    """Sends the learner's weights to TensorBoard every few epochs, and at the end."""

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        due = trainer.should_stop or trainer.current_epoch % HISTOGRAM_INTERVAL == 0
        learner = module.learner
        if due and isinstance(trainer.logger, TensorBoardLogger) and isinstance(learner, Learner):
            weights = learner.action()
            if weights.abs().max() < MAX_HISTOGRAM_VALUE:  # and is no NaN
                writer = trainer.logger.experiment
                writer.add_histogram("learner/weights", weights.float(), trainer.global_step)
