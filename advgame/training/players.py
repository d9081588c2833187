"""Builds the players that a config names."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from hydra.utils import get_object, instantiate

from advgame.errors import InputError
from advgame.players.player import Player

P = TypeVar("P", bound=Player)

COMMON = ("reg", "loss", "lower", "upper", "share")  # attributes of the base classes


def build_player(node: dict[str, Any], base: type[P], n_features: int) -> P:
    """Instantiate `node["_target_"]`.

    Its constructor is given `n_features` and the common settings only if it names them. The rest
    of those become attributes, so a user's class need not pass them on.
    """
    target = _resolve(node["_target_"], base.role)
    named = inspect.signature(target).parameters
    settings = {key: _build(value) for key, value in node.items() if key != "_target_"}
    common = {key: settings.pop(key) for key in COMMON if key in settings and key not in named}
    if "n_features" in named:
        settings.setdefault("n_features", n_features)
    check_keys(settings, target, base.role)
    try:
        inspect.signature(target).bind(**settings)
    except TypeError as error:
        raise InputError(f"{node['_target_']}: {error}") from error
    player = target(**settings)
    if not isinstance(player, base):
        raise InputError(f"{node['_target_']} is no subclass of advgame.{base.__name__}")
    for key, value in common.items():
        setattr(player, key, value)
    return player


def check_keys(keys: Iterable[str], target: Callable, group: str) -> None:
    """Refuse keys that `target` has no argument for."""
    named = inspect.signature(target).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in named.values()):
        for key in keys:
            if key not in named:
                raise InputError(
                    f"unknown config key '{group}.{key}': {target.__name__} has no such argument"
                )


def _build(value: Any) -> Any:
    is_node = isinstance(value, dict) and "_target_" in value
    return instantiate(value, _convert_="all") if is_node else value


def _resolve(path: str, role: str) -> Any:
    try:
        return get_object(path)
    except (ImportError, ValueError) as error:
        raise InputError(f"{role}._target_: cannot import {path}: {error.__cause__}") from error
