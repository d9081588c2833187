"""Hydra's overrides, as people type them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig, OmegaConf, open_dict

from advgame.data.options import as_builtin, typed_value
from advgame.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the folder inside the package, and a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

# The other keys of `data` take names and paths.
TYPED_DATA_KEYS = ("data.day_first", "data.first_index", "data.test_share")
MAPPING_KEYS = ("adversary.columns", "adversary.prices")
# Their keys are their classes' arguments.
GROUPS_WITH_ANY_KEYS = (
    "learner.",
    "adversary.",
    "trainer.",
    "optimizer.",
    "scheduler.",
    "datamodule.",
)


# For `conf/runtime.yaml`. OmegaConf's own `oc.select` takes null for a value.
OmegaConf.register_new_resolver("advgame.or", lambda value, default: value or default, replace=True)


def configure(name: str, overrides: Sequence[str]) -> DictConfig:
    """Compose `conf/<name>.yaml` with overrides."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return compose(name, [translate(override) for override in overrides])


def translate(override: str, sweep: bool = False) -> str:
    """Rewrite one argument so that Hydra takes it as it was meant."""
    key, equals, value = override.partition("=")
    if not equals:
        return override
    name = key.lstrip("+")
    if name in ("learner.loss", "adversary.loss"):  # this would replace the loss by a string
        raise InputError(f"a loss is a config group: write loss@{name}={value}")
    if name in MAPPING_KEYS:
        return f"++{name}={_quote(value)}"  # read as YAML later, since Hydra takes few keys
    if _takes_names(name) and value != "null":
        if name.startswith(GROUPS_WITH_ANY_KEYS):
            key = f"++{name}"
        return f"{key}={_literal(name, value, sweep)}"
    return f"++{override}" if key.startswith(GROUPS_WITH_ANY_KEYS) else override


def _takes_names(key: str) -> bool:
    """Whether a key takes paths or names, in which any character may occur."""
    is_data_name = key.startswith("data.") and key not in TYPED_DATA_KEYS
    return is_data_name or key in ("output_dir", "adversary.protected", "adversary.actions")


def _literal(key: str, value: str, sweep: bool) -> str:
    """Quote a name, or each name of a list or of a sweep."""
    typed = typed_value(value)
    if key == "output_dir":  # always one path
        return _quote(typed if isinstance(typed, str) else value)
    if isinstance(typed, list):
        return f"[{','.join(map(_quote, typed))}]"
    was_quoted = typed != value
    if sweep and not was_quoted and not Path(value).exists():
        return ",".join(map(_quote, value.split(",")))
    return _quote(typed)


def _quote(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()


def with_adversary(config: DictConfig, keys: Mapping[str, Any]) -> DictConfig:
    """Return the config with some `adversary.*` keys, which were given in Python."""
    with open_dict(config):
        config.adversary.update(as_builtin(keys))
    return config
