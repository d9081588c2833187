"""The checkpoint file."""

import io
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import CheckpointIO

from advgame.errors import InputError, check_format
from advgame.system.files import write_bytes
from advgame.training.checkpoint_migration import upgraded

FORMAT = 3


def saved_state(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Return what a module of ours has added to Lightning's checkpoint, in the present format."""
    if "advgame" not in checkpoint:
        raise InputError("the checkpoint was not written by advgame")
    state = checkpoint["advgame"]
    check_format("the checkpoint", state["format"], FORMAT)
    return upgraded(state)


def check_intact(path: str | Path | None) -> None:
    """Refuse a local checkpoint whose checksums fail. Torch writes them, and never reads them."""
    if path is None or not Path(path).is_file():
        return
    try:
        with zipfile.ZipFile(path) as archive:
            damaged_part = archive.testzip()
    except Exception as error:  # a damaged file can raise almost anything
        raise InputError(f"{path} is damaged, or is not a checkpoint") from error
    if damaged_part is not None:
        raise InputError(f"{path} is damaged: its checksum does not match")


class AtomicCheckpointIO(CheckpointIO):
    """Saves in one step. Lightning's own may copy across file systems, and hides some errors."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()  # torch would hide a full disk behind an error of its own
        torch.save(checkpoint, content)
        # The adversary's changes give the training rows away.
        write_bytes(Path(path), content.getbuffer(), private=True)

    def load_checkpoint(
        self, path: str | Path, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        Path(path).open("rb").close()  # so that a file that cannot be read is reported as one
        check_intact(path)
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise InputError(f"{path} is damaged, or is not a checkpoint") from error

    def remove_checkpoint(self, path: str | Path) -> None:
        Path(path).unlink(missing_ok=True)
