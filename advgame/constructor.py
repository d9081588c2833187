"""Builds a player of a user's class, as a config names it."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from hydra.utils import get_object, instantiate

from advgame.errors import InputError
from advgame.players.player import Player

P = TypeVar("P", bound=Player)

BASE_ATTRIBUTES = ("reg", "loss", "lower", "upper", "share")


@dataclass(frozen=True)
class Constructor:
    """A class by its `path`, and its `arguments`. Configs among those are built each time."""

    path: str
    arguments: dict[str, Any]

    def build(self, base: type[P], n_features: int, **attributes: Any) -> P:
        """Return an instance, which must be a `base`.

        The constructor is given `n_features` and the base classes' attributes only if it names
        them. The rest of those are set afterwards, so a user's class need not pass them on.
        """
        target = import_target(self.path, base.role)
        signature = inspect.signature(target)
        arguments = {
            name: instantiated(value) for name, value in self.arguments.items()
        } | attributes
        set_afterwards = {
            name: arguments.pop(name)
            for name in BASE_ATTRIBUTES
            if name in arguments and name not in signature.parameters
        }
        if "n_features" in signature.parameters:
            arguments.setdefault("n_features", n_features)
        check_keys(arguments, target, base.role)
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise InputError(f"{self.path}: {error}") from error
        player = target(**arguments)
        if not isinstance(player, base):
            raise InputError(f"{self.path} is no subclass of advgame.{base.__name__}")
        for name, value in set_afterwards.items():
            setattr(player, name, value)
        return player


def import_target(path: str, group: str) -> Any:
    """Return what the `_target_` of a config group names."""
    try:
        return get_object(path)
    except (ImportError, ValueError) as error:
        raise InputError(f"{group}._target_: cannot import {path}: {error.__cause__}") from error


def instantiated(value: Any) -> Any:
    """Instantiate a config that has a `_target_`, and return any other value as it is."""
    is_config = isinstance(value, dict) and "_target_" in value
    return instantiate(value, _convert_="all") if is_config else value


def check_keys(keys: Iterable[str], target: Callable, group: str) -> None:
    """Refuse keys that `target` has no argument for."""
    parameters = inspect.signature(target).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    unknown = [key for key in keys if key not in parameters]
    if unknown and not takes_any:
        raise InputError(
            f"unknown config key '{group}.{unknown[0]}': {target.__name__} has no such argument"
        )
