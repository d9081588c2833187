"""A fit under Lightning, with a run's checkpoint, progress bar and TensorBoard log."""

import logging
import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from tqdm.contrib.logging import logging_redirect_tqdm

from advgame.errors import InputError
from advgame.training.callbacks import Checkpoints, EpochSeeds, GapBar, WeightHistogram
from advgame.training.processes import Processes, as_rank_zero, quiet, trainer_arguments


class RunTrainer:
    """Fits the module of a run, going on from its `checkpoint` if there is one.

    In a sweep, `swept` has this run's values of the keys that vary.
    """

    trainer: Trainer

    def __init__(
        self,
        processes: Processes,
        checkpoint: Path,
        log_folder: Path,
        seed: int,
        swept: dict[str, Any],
    ) -> None:
        self.processes = processes
        self.log_folder = log_folder
        self.seed = seed
        self.swept = swept
        self.checkpoints = Checkpoints(checkpoint)

    @property
    def has_users_callbacks(self) -> bool:
        return bool(self.processes.options.get("callbacks"))

    def fit(
        self,
        module: LightningModule,
        callbacks: Sequence[Callback] = (),
        limits: dict[str, Any] | None = None,
        **data: Any,
    ) -> None:
        """Take steps until the module ends, or a limit or a signal stops it.

        `callbacks` come before the user's, and `data` is for `Trainer.fit`.
        """
        path = self.checkpoints.path
        options = {"default_root_dir": path.parent} | self.processes.options | (limits or {})
        plugins = []
        if self.processes.count == 1:
            options["strategy"] = "auto"
            plugins.append(LightningEnvironment())  # and no cluster's
        ours = [*callbacks, EpochSeeds(self.seed), self.checkpoints, GapBar(), WeightHistogram()]
        logger = TensorBoardLogger(self.log_folder, name="", version="", default_hp_metric=False)
        with self._running():
            self.trainer = Trainer(**trainer_arguments(options, ours, [logger], plugins))
            self.trainer.fit(module, ckpt_path=path if path.exists() else None, **data)

    def measure(self, stage: str, datamodule: Any) -> dict[str, float]:
        """Return the fitted module's figures on a data module's "test" or "validation" rows."""
        run = self.trainer.test if stage == "test" else self.trainer.validate
        with self._running():
            by_loader = run(self.trainer.lightning_module, datamodule=datamodule, verbose=False)
        figures = by_loader[0] if by_loader else {}
        return {tag.split("/")[1]: value for tag, value in figures.items() if tag.startswith(stage)}

    def close_log(self, settings: dict[str, Any], scalars: dict[str, float], status: str) -> None:
        """Send the run's settings and its final figures to the loggers, from the first process."""
        with as_rank_zero():
            for logger in self.trainer.loggers:
                if isinstance(logger, TensorBoardLogger):
                    # TensorBoard shows no settings without a figure.
                    figures = scalars or {"steps": self.trainer.global_step}
                    logger.log_hyperparams(settings, figures, self.trainer.global_step)
                else:
                    logger.log_hyperparams(settings)
                    logger.log_metrics(scalars, self.trainer.global_step)
                logger.finalize("success" if status in ("converged", "finished") else "failed")

    @contextmanager
    def _running(self) -> Iterator[None]:
        own_rank = as_rank_zero() if self.processes.count == 1 else nullcontext()
        with own_rank, logging_redirect_tqdm([logging.getLogger("advgame")]), _under_lightning():
            yield


def fit_without_files(
    module: LightningModule, options: dict[str, Any], seed: int, **data: Any
) -> Trainer:
    """Fit on the CPU, with no log and no callbacks of the user's."""
    options = options | {"accelerator": "cpu", "devices": 1}
    with as_rank_zero(), _under_lightning():
        trainer = Trainer(
            **trainer_arguments(options, [EpochSeeds(seed)], [], [LightningEnvironment()])
        )
        trainer.fit(module, **data)
    return trainer


def idle_trainer() -> Trainer:
    """Return a trainer of one process, for code that only asks it questions."""
    with quiet():
        return Trainer(
            **trainer_arguments({"accelerator": "cpu"}, [], [], [LightningEnvironment()])
        )


@contextmanager
def _under_lightning() -> Iterator[None]:
    """Turn Lightning's ways to fail into ours."""
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        with quiet():
            yield
    except MisconfigurationException as error:  # such as fewer epochs than a checkpoint has run
        raise InputError(f"trainer: {error}") from error
    except (RuntimeError, ValueError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals["__name__"].startswith("lightning."):  # which refuses a setting
            raise InputError(f"trainer: {error}") from error
        raise
    except SystemExit as error:  # which Lightning makes of a signal, after it has deafened Ctrl-C
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_ctrl_c)
        if isinstance(error.__context__, KeyboardInterrupt) or error.code is None:
            raise KeyboardInterrupt from error
        raise
