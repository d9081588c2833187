"""The checkpoint file."""

import io
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import CheckpointIO

from advgame.errors import InputError
from advgame.files import write_bytes

FORMAT = 1


def own_part(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Return what a module of ours has added to Lightning's checkpoint."""
    if "advgame" not in checkpoint:
        raise InputError("the checkpoint was not written by advgame")
    if (version := checkpoint["advgame"]["format"]) > FORMAT:
        raise InputError(
            f"the checkpoint has format {version}, and this release reads up to {FORMAT}: "
            "upgrade advgame"
        )
    return checkpoint["advgame"]


class AtomicCheckpointIO(CheckpointIO):
    """Saves in one step. Lightning's own may copy across file systems, and hides some errors."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()  # torch would hide a full disk behind an error of its own
        torch.save(checkpoint, content)
        write_bytes(Path(path), content.getbuffer())

    def load_checkpoint(
        self, path: str | Path, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # a damaged file can raise almost anything
            raise InputError(f"{path} is damaged, or is not a checkpoint") from error

    def remove_checkpoint(self, path: str | Path) -> None:
        Path(path).unlink(missing_ok=True)
