"""What a run was before its latest `learn`, and the way back to that."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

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


def keep_as_previous(folder: Folder, corrections: bytes | None) -> None:
    """Keep the present model, with the file of `corrections` that it has learnt from."""
    _restore(folder.previous_corrections, corrections)
    write_bytes(folder.previous_model, folder.model.read_bytes(), private=True)
    shutil.copymode(folder.model, folder.previous_model)


def undo_learning(run: str | PathLike) -> None:
    """Go back to the model and the corrections before the latest `learn`."""
    folder = Folder(locate(run).parent)
    folder.model.stat()  # so that a missing run is reported as one
    with taking_turns(folder):
        if not folder.previous_model.exists():
            raise InputError(f"{folder.path} has no call of learn to undo")
        _restore(folder.corrections, content_of(folder.previous_corrections))
        write_bytes(folder.model, folder.previous_model.read_bytes())
        folder.previous_model.unlink()
        folder.previous_corrections.unlink(missing_ok=True)


def content_of(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _restore(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink(missing_ok=True)
    else:
        write_bytes(file, content, private=True)
