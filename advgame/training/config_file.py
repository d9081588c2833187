"""A run's `config.yaml`, which also carries the format of its folder."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from advgame.errors import InputError, check_format
from advgame.files import checksum, write_bytes
from advgame.filter import migration
from advgame.training.schema import RESUME_KEYS, Config, validate

FORMAT = 2
END_MARKER = b"..."  # YAML's own. Without it, a file that was cut short could still be read
COMMON_PLAYER_KEYS = ("_target_", "reg", "loss", "words", "protected", "prices", "columns")


@dataclass(frozen=True)
class StoredConfig:
    """The settings that a run was begun with, and the format of its folder."""

    config: Config
    format: int
    on_minibatches: bool

    def differences(self, asked: Config) -> list[str]:
        """Name the keys that differ from those of `asked`, and may not."""
        stored = asdict(self.config)
        asked = replace(asked, begun_in_format=self.config.begun_in_format)
        if "_target_" not in asked.learner and self.config.begun_in_format == 1:  # the old default
            asked = replace(asked, learner=asked.learner | {"_target_": "advgame.LinearLearner"})
        if self.config.learner.get("lower") == "auto" and asked.learner.get("lower") is None:
            asked = replace(asked, learner=asked.learner | {"lower": "auto"})  # the old default
        return [
            key
            for key, value in asdict(asked).items()
            if key not in RESUME_KEYS and stored[key] != value
        ]

    def resumed_as(self, asked: Config) -> Config:
        """Return the run's settings, with the `RESUME_KEYS` that `asked` has.

        A solver goes on to its certificate, whatever limit has stopped it. On minibatches the
        limits are part of the recipe, so they stay unless others are given.
        """
        free = {key: getattr(asked, key) for key in RESUME_KEYS if getattr(asked, key) is not None}
        kept = self.config.trainer
        if not self.on_minibatches:
            kept = {key: value for key, value in kept.items() if key in ("callbacks", "logger")}
        elif asked.max_steps is not None:
            kept = {
                key: value for key, value in kept.items() if key not in ("max_steps", "max_epochs")
            }
        free["trainer"] = kept | asked.trainer
        return replace(self.config, **free)


def write_config(path: Path, config: Config, on_minibatches: bool = False) -> None:
    """Store a run's settings in the present format."""
    header = {"format": FORMAT, "checksum": checksum(config.fixed_settings())}
    content = header | {"on_minibatches": on_minibatches} | asdict(config)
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
    if version == 1:
        settings = _from_format_1(settings)
    stored_checksum = settings.pop("checksum", None)
    on_minibatches = bool(settings.pop("on_minibatches", False))
    try:
        config = validate(OmegaConf.create(_uninterpolated(settings)), Config)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    has_checksum = version > 1 or stored_checksum is not None
    if has_checksum and stored_checksum != checksum(config.fixed_settings()):
        raise InputError(f"{path} is damaged, or has been edited: its checksum does not match")
    return StoredConfig(config, version, on_minibatches)


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Leave out the keys that a shipped player had no use for, and that format 1 ignored."""
    migrated = settings | {"begun_in_format": 1}
    for role, kinds in (("learner", migration.LEARNERS), ("adversary", migration.THREATS)):
        player = settings.get(role)
        if isinstance(player, dict) and player.get("_target_") in kinds:
            used = (*COMMON_PLAYER_KEYS, *migration.ARGUMENTS[kinds[player["_target_"]]])
            migrated[role] = {key: value for key, value in player.items() if key in used}
    return migrated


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
