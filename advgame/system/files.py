"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import hashlib
import json
import os
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

ORDINARY_MODE = 0o666  # less the umask
PRIVATE_MODE = 0o600


def write_bytes(path: Path, content: bytes | memoryview, private: bool = False) -> None:
    """Write a whole file atomically.

    A file that is replaced keeps its permissions. A `private` one is for its owner alone, unless
    the one that it replaces was shared with a group and with nobody else.
    """
    write_together({path: content}, private=[path] if private else [])


def write_together(contents: Mapping[Path, bytes | memoryview], private: Collection[Path]) -> None:
    """Write several files as `write_bytes` does. If one cannot be written, none is changed."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    try:
        for path, draft in drafts.items():
            _write_draft(draft, path, contents[path], path in private)
        for path, draft in drafts.items():  # renaming needs no room on the disk
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def give_to_owner_of(model: Path, file: Path) -> None:
    """Let what root has written belong to whoever owns `model`."""
    if hasattr(os, "chown"):  # Windows has none
        with suppress(OSError):  # only root may
            owner = model.stat()
            os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)


def write_json(path: Path, content: Any, private: bool = False) -> None:
    """Write strict JSON atomically."""
    text = json.dumps(strict_json(content), indent=2, ensure_ascii=False)
    write_bytes(path, (text + "\n").encode(), private)


def strict_json(content: Any) -> Any:
    """Return plain values with None for NaN and infinity, which JSON lacks."""
    return json.loads(json.dumps(content), parse_constant=lambda _: None)


def checksum(content: Any) -> str:
    """Return a hash of plain values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _write_draft(draft: Path, path: Path, content: bytes | memoryview, private: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replaced = path.stat() if path.exists() else None
    draft.unlink(missing_ok=True)  # a leftover would keep its own mode
    # The draft must never be open to more readers than the file will be.
    draft.touch(PRIVATE_MODE if private or replaced else ORDINARY_MODE, exist_ok=False)
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if replaced is not None:
        _take_permissions(draft, replaced)
        if private and replaced.st_mode & stat.S_IROTH:
            draft.chmod(PRIVATE_MODE)


def _take_permissions(draft: Path, replaced: os.stat_result) -> None:
    if hasattr(os, "chown"):  # Windows has none
        # A user may pass a file to a group of theirs, and only root to another owner.
        with suppress(OSError):
            os.chown(draft, -1, replaced.st_gid)
            os.chown(draft, replaced.st_uid, -1)
    draft.chmod(stat.S_IMODE(replaced.st_mode))
