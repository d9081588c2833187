"""Hydra's overrides, as people type them."""

from collections.abc import Sequence
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig

from advgame.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the folder inside the package, and a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

LITERAL_KEYS = ("output_dir",)
OPEN_GROUPS = ("learner.", "adversary.", "trainer.")  # their keys are their classes' arguments


def configure(name: str, overrides: Sequence[str]) -> DictConfig:
    """Compose `conf/<name>.yaml` with overrides."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return compose(name, [translate(override) for override in overrides])


def translate(override: str) -> str:
    """Rewrite one argument so that Hydra takes it as it was meant."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    if not equals:
        return override
    if name in ("learner.loss", "adversary.loss"):  # this would replace the loss by a string
        raise InputError(f"a loss is a config group: write loss@{name}={value}")
    if name in LITERAL_KEYS and value != "null" and not value.startswith(("'", '"')):
        return f"{key}={_quote(value)}"
    return f"++{override}" if key.startswith(OPEN_GROUPS) else override


def _quote(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()
