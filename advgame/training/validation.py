"""Logs a model's quality on validation rows along the way."""

import time
from collections.abc import Callable

from lightning import Callback, LightningModule, Trainer

from advgame.evaluation.curves import Curves
from advgame.filter.scorers import Scorer

MAX_TIME_SHARE = 0.15  # of the fit
ALWAYS_AFFORDABLE = 0.02  # seconds


class Validation(Callback):
    """Measures `model_after(n_steps)` at the end of an epoch.

    Where that is slow, it skips some epochs, unless `every_epoch` is set. A callback such as
    `EarlyStopping` needs them all.
    """

    def __init__(
        self, curves: Curves, model_after: Callable[[int], Scorer], every_epoch: bool
    ) -> None:
        self.curves = curves
        self.model_after = model_after
        self.every_epoch = every_epoch
        self._next_time = 0.0

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        is_last = (
            trainer.should_stop
            or trainer.current_epoch + 1 == trainer.max_epochs
            or trainer.global_step == trainer.max_steps
        )
        is_due = self.every_epoch or is_last or time.monotonic() >= self._next_time
        if not trainer.strategy.reduce_boolean_decision(is_due, all=False):
            return
        model = self.model_after(trainer.global_step)
        start = time.monotonic()
        module.log_dict(self.curves.figures(model))
        seconds = time.monotonic() - start
        self._next_time = start + seconds / MAX_TIME_SHARE if seconds > ALWAYS_AFFORDABLE else 0
