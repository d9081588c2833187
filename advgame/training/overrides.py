"""Hydra's overrides, as people type them."""

from collections.abc import Sequence
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig

from advgame.data.options import typed_value
from advgame.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the folder inside the package, and a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

UNQUOTED = ("data.day_first", "data.test_share")  # the other data keys take names and paths
OPEN_GROUPS = ("learner.", "adversary.", "trainer.")  # their keys are their classes' arguments


def configure(name: str, overrides: Sequence[str]) -> DictConfig:
    """Compose `conf/<name>.yaml` with overrides."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return compose(name, [translate(override) for override in overrides])


def translate(override: str, sweep: bool = False) -> str:
    """Rewrite one argument so that Hydra takes it as it was meant."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    if not equals:
        return override
    if name in ("learner.loss", "adversary.loss"):  # this would replace the loss by a string
        raise InputError(f"a loss is a config group: write loss@{name}={value}")
    literal = name == "output_dir" or (name.startswith("data.") and name not in UNQUOTED)
    if (literal or name == "adversary.protected") and value != "null":
        key = f"++{name}" if name.startswith(OPEN_GROUPS) else key
        typed = typed_value(value)
        if isinstance(typed, list) and name != "output_dir":
            return f"{key}=[{','.join(map(_quote, typed))}]"
        swept = sweep and typed == value and name != "output_dir" and not Path(value).exists()
        whole = typed if isinstance(typed, str) else value
        return f"{key}={','.join(map(_quote, value.split(','))) if swept else _quote(whole)}"
    if name in ("adversary.columns", "adversary.prices"):
        return f"++{name}={_quote(value)}"  # read as YAML later, since Hydra takes few keys
    return f"++{override}" if key.startswith(OPEN_GROUPS) else override


def _quote(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()
