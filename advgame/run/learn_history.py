"""What a run was before its latest `learn`, and the way back to that."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from filelock import FileLock

from advgame.errors import InputError
from advgame.filter.file import locate
from advgame.run.folder import Folder
from advgame.system.files import PRIVATE_MODE, write_together


@contextmanager
def taking_turns(folder: Folder) -> Iterator[None]:
    """Wait for other calls. Whatever root writes meanwhile goes to the run's owner."""
    with FileLock(folder.lock, mode=PRIVATE_MODE):
        owner = folder.model.stat()
        try:
            yield
        finally:
            files = (folder.corrections, folder.previous_corrections, folder.previous_model)
            for file in (*files, folder.lock):
                _take_owner(file, owner)


def _take_owner(file: Path, owner: os.stat_result) -> None:
    if hasattr(os, "chown"):  # Windows has none
        with suppress(OSError):  # only root may
            os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)


def replace_model(folder: Folder, model: bytes, corrections: bytes) -> None:
    """Store a new model and its corrections, and keep the present ones, or else change nothing.

    An empty file of previous corrections says that there were none.
    """
    contents = {
        folder.previous_model: folder.model.read_bytes(),
        folder.previous_corrections: (
            folder.corrections.read_bytes() if folder.corrections.exists() else b""
        ),
        folder.corrections: corrections,
        folder.model: model,
    }
    write_together(contents, private=contents.keys() - {folder.model})
    folder.previous_model.chmod(stat.S_IMODE(folder.model.stat().st_mode))


def undo_learning(run: str | PathLike) -> None:
    """Go back to the model and the corrections before the latest `learn`."""
    folder = Folder(locate(run).parent)
    folder.model.stat()  # so that a missing run is reported as one
    with taking_turns(folder):
        if not (folder.previous_corrections.exists() and folder.previous_model.exists()):
            raise InputError(f"{folder.path} has no call of learn to undo")
        # Files are only renamed, so that a full disk does not stand in the way.
        folder.previous_model.chmod(stat.S_IMODE(folder.model.stat().st_mode))
        _take_owner(folder.previous_model, folder.model.stat())
        folder.previous_model.replace(folder.model)
        folder.previous_corrections.replace(folder.corrections)
        if not folder.corrections.stat().st_size:
            folder.corrections.unlink()
