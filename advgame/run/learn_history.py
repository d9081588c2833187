"""What a run was before its latest `learn`, and the way back to that."""

import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path

from filelock import FileLock

from advgame.data.corrections.migration import import_earlier_corrections
from advgame.data.corrections.store import CorrectionStore
from advgame.errors import InputError
from advgame.filter.file import learning_folder
from advgame.run.folder import Folder
from advgame.system.files import PRIVATE_MODE, give_to_owner_of, write_together


@contextmanager
def taking_turns(folder: Folder) -> Iterator[None]:
    """Wait for other calls. Whatever root writes meanwhile goes to the run's owner."""
    with FileLock(folder.lock, mode=PRIVATE_MODE):
        owner = folder.model if folder.model.exists() else folder.path
        try:
            yield
        finally:
            files = (folder.corrections, folder.previous_model, folder.messages, folder.config)
            for file in (*files, folder.model, folder.lock):
                give_to_owner_of(owner, file)


def replace_model(folder: Folder, model: bytes) -> None:
    """Store a new model and keep the present one, or else change nothing."""
    contents: dict[Path, bytes] = {folder.model: model}
    if folder.model.exists():
        contents = {folder.previous_model: folder.model.read_bytes()} | contents
    write_together(contents, private=[folder.previous_model])
    if folder.previous_model in contents:
        folder.previous_model.chmod(stat.S_IMODE(folder.model.stat().st_mode))


def undo_learning(run: str | PathLike) -> bool:
    """Take back the latest call's corrections, and return whether its model is taken back too.

    It is not if a server has folded others in since. The weights then follow at the next fold.
    """
    folder = Folder(learning_folder(run))
    with taking_turns(folder), closing(CorrectionStore(folder.path)) as store:
        import_earlier_corrections(folder.path, store)
        call = store.latest_call()
        if call is None:
            raise InputError(f"{folder.path} has no call of learn to undo, and forgetting is final")
        has_model = store.counters().undoable == call and folder.previous_model.exists()
        with store.transaction():
            was_folded = store.counters().folded == store.counters().changes
            store.take_back(call)
            store.set_counters(undoable=0)
            if has_model and was_folded:
                store.set_counters(folded=store.counters().changes)
        if has_model:  # which is only renamed, so that a full disk does not stand in the way
            folder.previous_model.chmod(stat.S_IMODE(folder.model.stat().st_mode))
            give_to_owner_of(folder.model, folder.previous_model)
            folder.previous_model.replace(folder.model)
    return has_model
