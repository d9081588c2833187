"""Brings the folder of a run of format 1 up to the present format, as it is resumed."""

import shutil
from dataclasses import replace

from advgame.data.options import Notes
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.tune import Tuning
from advgame.training.checkpoint import AtomicCheckpointIO
from advgame.training.config_file import write_config
from advgame.training.folder import Folder
from advgame.training.module import GameModule
from advgame.training.schema import Config

BACKUP = "format-1"


def upgrade_run(folder: Folder, config: Config, prepared: Prepared, notes: Notes) -> None:
    """Keep the run's tuning and its checkpoint if they fit the data, and otherwise set them aside.

    Format 1 does not say what data it was tuned on, so only a checkpoint can vouch for that. One
    that does not fit has other data, or has features that this release would not make.
    """
    tuning = Tuning.read(folder.tuning) if folder.tuning.exists() else None
    if _checkpoint_fits(folder, prepared, tuning):
        if tuning is not None:
            replace(tuning, digest=prepared.digest).write(folder.tuning)
    elif folder.checkpoint.exists() or tuning is not None:
        backup = folder.path / BACKUP
        shutil.copytree(
            folder.path, backup, ignore=shutil.ignore_patterns(BACKUP), dirs_exist_ok=True
        )
        folder.checkpoint.unlink(missing_ok=True)
        folder.tuning.unlink(missing_ok=True)
        notes.say(
            "The run's stored progress does not fit the data as it is read now, so it starts "
            f"again. Its earlier files are in {backup}"
        )
    write_config(folder.config, config)


def _checkpoint_fits(folder: Folder, prepared: Prepared, tuning: Tuning | None) -> bool:
    if not folder.checkpoint.exists():
        return False
    checkpoint = AtomicCheckpointIO().load_checkpoint(folder.checkpoint)
    recipe = prepared.recipe
    if tuning is not None:
        recipe = recipe.with_settings(tuning.game.settings)
    return GameModule(recipe.build(prepared.final.problem)).can_resume(checkpoint)
