"""What the config's settings for minibatches mean, with their defaults."""

import math

from advgame.errors import InputError
from advgame.run.config import Config
from advgame.training.batching import Batching

DEFAULT_BATCH_SIZE = 128
DEFAULT_EPOCHS = 20
MIN_DEFAULT_STEPS = 300  # few rows get more epochs
LIMITS = ("max_epochs", "max_steps")


def choose_batching(config: Config, n_rows: int | None = None) -> Batching:
    """Return the settings for about `n_rows` training rows, if that number is known."""
    for key, is_set in (("solver", config.solver != "auto"), ("tol", config.tol is not None)):
        if is_set:
            raise InputError(
                f"{key} is for a solve on all rows: leave it out, or give batch_size=all"
            )
    limits = {} if config.max_steps is None else {"max_steps": config.max_steps}
    limits |= {key: config.trainer[key] for key in LIMITS if config.trainer.get(key) is not None}
    batch_size = DEFAULT_BATCH_SIZE if config.batch_size == "auto" else config.batch_size
    epochs = DEFAULT_EPOCHS
    if n_rows is not None:
        epochs = max(epochs, MIN_DEFAULT_STEPS // math.ceil(n_rows / batch_size))
    interval = config.trainer.get("val_check_interval")
    if n_rows is not None and isinstance(interval, int) and interval > n_rows / batch_size:
        raise InputError(f"trainer.val_check_interval={interval} is more than an epoch's batches")
    return Batching(
        batch_size=batch_size,
        num_workers=config.num_workers,
        attack_steps=config.attack_steps,
        evaluation=config.evaluation,
        optimizer=config.optimizer,
        scheduler=config.scheduler,
        limits={"max_epochs": -1 if limits else epochs} | limits,
    )
