"""A run's `config.yaml`, which also carries the format of its folder."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from advgame.errors import InputError, check_format
from advgame.run.config import RESUME_KEYS, Config, fixed_settings, validate
from advgame.run.config_migration import TEXT_FILTER, upgraded
from advgame.system.files import checksum, write_bytes

FORMAT = 3
LOGISTIC = {"_target_": "advgame.losses.Logistic"}
CHANGED_TREE_DEFAULTS = {"bins": (32, 64), "additive": (False, "auto")}  # in format 3
END_MARKER = b"..."  # YAML's own. Without it, a file that was cut short could still be read


@dataclass(frozen=True)
class StoredConfig:
    """The settings that a run was begun with, and the format of its folder.

    `identity` has the fixed settings as the file spells them, which the run's digest covers.
    """

    config: Config
    format: int
    on_minibatches: bool
    identity: dict[str, Any]

    def differences(self, asked: Config) -> list[str]:
        """Name the keys that differ from those of `asked`, and may not."""
        stored = asdict(self.config)
        settings = asdict(asked)
        if self.config.preprocessing.tokeniser == 1:  # with the defaults of format 1
            learner = settings["learner"]
            lower = "auto" if "floor" in stored["learner"] else None
            learner["lower"] = lower if learner.get("lower") is None else learner["lower"]
            settings = upgraded(settings, begun_in=1)
        if stored["learner"].get("loss") == LOGISTIC:  # which up to format 2 was spelt out
            settings["learner"].setdefault("loss", LOGISTIC)
        for key, (earlier, present) in CHANGED_TREE_DEFAULTS.items():
            if (stored["learner"].get(key), settings["learner"].get(key)) == (earlier, present):
                settings["learner"][key] = earlier
        left_open = [key for key in TEXT_FILTER if settings[key] in (None, "auto")]
        free_keys = (*RESUME_KEYS, "preprocessing", *left_open)
        return [key for key in settings if key not in free_keys and stored[key] != settings[key]]

    def resumed_as(self, asked: Config) -> Config:
        """Return the run's settings, with the `RESUME_KEYS` that `asked` has.

        A solver goes on to its certificate, whatever limit has stopped it. On minibatches the
        limits are part of the method, so they stay unless others are given.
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
    header = {"format": FORMAT, "checksum": checksum(fixed_settings(asdict(config)))}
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
    stored_checksum = settings.pop("checksum", None)
    on_minibatches = bool(settings.pop("on_minibatches", False))
    try:
        identity = fixed_settings(settings)
        begun_in = settings.pop("begun_in_format", None) or version
        if begun_in < FORMAT:
            settings = upgraded(settings, begun_in)
        config = validate(OmegaConf.create(_uninterpolated(settings)), Config)
    except (InputError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    has_checksum = version > 1 or stored_checksum is not None
    if has_checksum and stored_checksum != checksum(identity):
        raise InputError(f"{path} is damaged, or has been edited: its checksum does not match")
    if version == 1:  # resuming stores it again in the present format
        identity = fixed_settings(asdict(config))
    return StoredConfig(config, version, on_minibatches, identity)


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
