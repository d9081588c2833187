"""Builds what a config names with `_target_`: a player of a user's class, and its arguments."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

from advgame.errors import InputError

BASE_ATTRIBUTES = ("reg", "loss", "lower", "upper", "share", "layer")
GIVEN_IN_PYTHON = "(given in Python)"  # what a run's config says of the arguments of `fit`


@dataclass(frozen=True)
class Constructor:
    """A class or a function, or its path, and its `arguments`, which are built each time."""

    target: Any
    arguments: dict[str, Any]

    @property
    def path(self) -> str:
        return self.target if isinstance(self.target, str) else self.target.__qualname__

    def imported(self, group: str) -> Any:
        return import_target(self.target, group)

    def build(self, base: Any, n_features: int | None, **attributes: Any) -> Any:
        """Return an instance, which must be a `base`: a `Learner` or an `Adversary`.

        The constructor is given `n_features` and the base classes' attributes only if it names
        them. The rest of those are set afterwards, so a user's class need not pass them on.
        """
        target = self.imported(base.role)
        signature = inspect.signature(target)
        arguments = {
            name: instantiated(value, f"{base.role}.{name}")
            for name, value in self.arguments.items()
        } | attributes
        set_afterwards = {
            name: arguments.pop(name)
            for name in BASE_ATTRIBUTES
            if name in arguments and name not in signature.parameters
        }
        if "n_features" in signature.parameters and n_features is not None:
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
            if value is not None:
                setattr(player, name, value)
        return player


def with_constructor(config: dict[str, Any]) -> dict[str, Any]:
    """Return a player's `reg` and `loss`, and the rest of its config as its "constructor"."""
    arguments = dict(config)
    target = arguments.pop("_target_")
    common = {key: arguments.pop(key) for key in ("reg", "loss") if key in arguments}
    return common | {"constructor": Constructor(target, arguments)}


def import_target(target: Any, group: str) -> Any:
    """Return what the `_target_` of a config group names."""
    if callable(target):
        return target
    if target == GIVEN_IN_PYTHON:
        raise InputError(f"this run's {group} was given in Python: pass it to advgame.fit again")
    try:
        return get_object(target)
    except (ImportError, ValueError) as error:
        raise InputError(f"{group}._target_: cannot import {target}: {error.__cause__}") from error


def is_config(value: Any) -> bool:
    """Whether a value has a `_target_`, or holds one at any depth."""
    if isinstance(value, dict):
        return "_target_" in value or any(map(is_config, value.values()))
    return isinstance(value, list) and any(map(is_config, value))


def instantiated(value: Any, key: str = "loss") -> Any:
    """Build every `_target_` in a value, and return any other value as it is. `key` is its own."""
    try:
        return instantiate(value, _convert_="all") if is_config(value) else value
    except InstantiationException as error:
        cause = str(error).partition("full_key")[0].partition(", set env var")[0]
        raise InputError(f"{key}: {cause}") from error


def check_keys(keys: Iterable[str], target: Callable, group: str) -> None:
    """Refuse keys that `target` has no argument for."""
    parameters = inspect.signature(target).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    unknown = [key for key in keys if key not in parameters]
    if unknown and not takes_any:
        raise InputError(
            f"unknown config key '{group}.{unknown[0]}': {target.__name__} has no such argument"
        )
