"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    """Write a whole file atomically."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_json(path: Path, content: Any) -> None:
    """Write strict JSON atomically, with null for NaN and infinity."""
    strict = json.loads(json.dumps(content), parse_constant=lambda _: None)
    write_bytes(path, (json.dumps(strict, indent=2, ensure_ascii=False) + "\n").encode())
