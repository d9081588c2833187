"""A run's `config.yaml`, which also carries the format of its folder."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from advgame.errors import InputError, check_format
from advgame.files import write_bytes
from advgame.training.schema import FREE_KEYS, Config, validate

FORMAT = 2
END_MARKER = b"..."  # YAML's own. Without it, a file that was cut short could still be read


@dataclass(frozen=True)
class StoredConfig:
    """The settings that a run was begun with, and the format of its folder."""

    config: Config
    format: int

    def differences(self, asked: Config) -> list[str]:
        """Name the keys that differ from those of `asked`, and may not."""
        stored = asdict(self.config)
        return [
            key
            for key, value in asdict(asked).items()
            if key not in FREE_KEYS and stored[key] != value
        ]

    def resumed_as(self, asked: Config) -> Config:
        """Return the run's settings, with the free keys that `asked` has."""
        free = {key: getattr(asked, key) for key in FREE_KEYS if getattr(asked, key) is not None}
        return replace(self.config, **free)


def write_config(path: Path, config: Config) -> None:
    """Store a run's settings in the present format."""
    content = {"format": FORMAT} | asdict(config)
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, explicit_end=True)
    write_bytes(path, text.encode())


def read_config(path: Path) -> StoredConfig:
    """Read what `write_config` has stored, in this release or an earlier one."""
    content = path.read_bytes()
    try:
        settings = yaml.safe_load(content)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is damaged: it is not YAML") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} is damaged: it holds no settings")
    version = settings.pop("format", 1)
    if not isinstance(version, int):
        raise InputError(f"{path} is damaged: its format is {version!r}")
    check_format(str(path), version, FORMAT)
    if not _is_whole(content, settings, version):
        raise InputError(f"{path} is damaged: it has been cut short")
    try:
        return StoredConfig(validate(OmegaConf.create(_uninterpolated(settings)), Config), version)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def _is_whole(content: bytes, settings: dict[str, Any], version: int) -> bool:
    if version > 1:
        return content.rstrip().endswith(END_MARKER)
    # Format 1 ends with the line of the last `data` key.
    data = settings.get("data")
    last_key = "test_share"
    return isinstance(data, dict) and last_key in data and content.endswith(b"\n")


def _uninterpolated(value: Any) -> Any:
    """Escape `${` in every string. The stored values are final, and a path may hold anything."""
    if isinstance(value, dict):
        return {key: _uninterpolated(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_uninterpolated(item) for item in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value
