"""What a run was before its latest `learn`, and the way back to that."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike

from filelock import FileLock

from advgame.errors import InputError
from advgame.files import PRIVATE_MODE, write_bytes
from advgame.filter.file import locate
from advgame.training.folder import Folder


@contextmanager
def taking_turns(folder: Folder) -> Iterator[None]:
    """Wait for other calls. Whatever root writes meanwhile goes to the run's owner."""
    with FileLock(folder.lock, mode=PRIVATE_MODE):
        owner = folder.model.stat()
        try:
            yield
        finally:
            files = (folder.corrections, folder.previous_corrections, folder.previous_model)
            for file in (*files, folder.lock) if hasattr(os, "chown") else ():  # not on Windows
                with suppress(OSError):  # only root may
                    os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)


def keep_as_previous(folder: Folder) -> None:
    """Keep the present model and corrections. An empty file says that there are none."""
    corrections = folder.corrections.read_bytes() if folder.corrections.exists() else b""
    folder.previous_corrections.unlink(missing_ok=True)  # without it, half a copy is never used
    write_bytes(folder.previous_model, folder.model.read_bytes(), private=True)
    shutil.copymode(folder.model, folder.previous_model)
    write_bytes(folder.previous_corrections, corrections, private=True)


def undo_learning(run: str | PathLike) -> None:
    """Go back to the model and the corrections before the latest `learn`."""
    folder = Folder(locate(run).parent)
    folder.model.stat()  # so that a missing run is reported as one
    with taking_turns(folder):
        if not folder.previous_corrections.exists():
            raise InputError(f"{folder.path} has no call of learn to undo")
        write_bytes(folder.model, folder.previous_model.read_bytes())
        if corrections := folder.previous_corrections.read_bytes():
            write_bytes(folder.corrections, corrections, private=True)
        else:
            folder.corrections.unlink(missing_ok=True)
        folder.previous_corrections.unlink()
        folder.previous_model.unlink()
