"""Brings the folder of a run of format 1 up to the present format, as it is resumed."""

import shutil
from dataclasses import replace
from pathlib import Path

from advgame.data.options import RunLog
from advgame.run.config import Config
from advgame.run.config_file import write_config
from advgame.run.folder import Folder
from advgame.run.prepare import Prepared
from advgame.run.tuning import Tuning
from advgame.system.files import PRIVATE_MODE
from advgame.system.workers import Workers
from advgame.training.checkpoint import AtomicCheckpointIO

BACKUP = "format-1"


def upgrade_run(folder: Folder, config: Config, prepared: Prepared, log: RunLog) -> None:
    """Keep the run's tuning and its checkpoint if they fit the data, and otherwise set them aside.

    Format 1 does not say what data it was tuned on, so only a checkpoint can vouch for that. One
    that does not fit has other data, or has features that this release would not make.
    """
    tuning = Tuning.read(folder.tuning) if folder.tuning.exists() else None
    fits = _checkpoint_fits(folder, prepared, tuning)
    starts_again = not fits and (folder.checkpoint.exists() or tuning is not None)
    if starts_again or folder.model.exists():
        log.say(f"The run's files of format 1 are kept in {_back_up(folder)}")
    if starts_again:
        folder.checkpoint.unlink(missing_ok=True)
        folder.tuning.unlink(missing_ok=True)
        log.say("No checkpoint fits the data as it is read now, so the run starts again")
    elif tuning is not None:
        replace(tuning, digest=prepared.digest).write(folder.tuning)
    write_config(folder.config, config)


def _back_up(folder: Folder) -> Path:
    if folder.checkpoint.exists():
        folder.checkpoint.chmod(PRIVATE_MODE)
    backup = folder.path / BACKUP
    shutil.copytree(folder.path, backup, ignore=shutil.ignore_patterns(BACKUP), dirs_exist_ok=True)
    return backup


def _checkpoint_fits(folder: Folder, prepared: Prepared, tuning: Tuning | None) -> bool:
    if not folder.checkpoint.exists():
        return False
    checkpoint = AtomicCheckpointIO().load_checkpoint(folder.checkpoint)
    method = prepared.method
    if tuning is not None:
        method = method.with_settings(tuning.game.settings)
    fitting = method.for_trainer(prepared.final.problem, prepared.training.folds(Workers())[-1])
    return fitting.module.can_resume(checkpoint)
