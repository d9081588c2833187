"""What the specifications of a learner and of an attacker share."""

import copy
from dataclasses import dataclass, fields, replace
from types import UnionType
from typing import Any, ClassVar, Self, get_args

import numpy as np
import torch

from advgame.errors import InputError
from advgame.game.linalg.convert import per_column
from advgame.game.losses import NAMED_LOSSES, Antagonistic, Loss
from advgame.game.players.player import Player
from advgame.system.constructor import instantiated

AUTO = "auto"
DEFAULT_REG = 3.0
STORED_LOSSES = NAMED_LOSSES | {"antagonistic": Antagonistic}
CUSTOM = "custom"  # what a model file calls a class of the user's
PLAIN_TYPES: dict[Any, str] = {float: "a number", int: "a whole number", bool: "true or false"}

SearchSpace = dict[str, tuple[Any, ...]]
"""For each setting, the values that tuning may choose from, in order."""


@dataclass(frozen=True, kw_only=True)
class PlayerSpec:
    """A player in the user's units, apart from any rows. A subclass adds fields of its own.

    Attributes:
        kind: Its name in a model file.
        player: The class that a config's `_target_` names, to ask for this specification.
        tunable: The fields that are settings. Each grid holds its field's default.
        open_fields: Those of them that the user has left to tuning.
    """

    kind: ClassVar[str]
    player: ClassVar[type[Player]]
    tunable: ClassVar[SearchSpace]

    reg: float = DEFAULT_REG
    loss: Loss | None = None
    open_fields: frozenset[str] = frozenset()

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Take each key as the field of that name. A setting that is "auto" is left open."""
        known = {field.name for field in fields(cls)} - {"open_fields"}
        unknown = [key for key in config if key not in known]
        if unknown:
            raise InputError(
                f"unknown config key '{cls.player.role}.{unknown[0]}': "
                f"{cls.player.__name__} has no such argument"
            )
        open_fields = frozenset(name for name in cls.tunable if config.get(name) == AUTO)
        given = {key: value for key, value in config.items() if key not in open_fields}
        cls._check_types(given)
        given["loss"] = instantiated(config.get("loss"))
        return cls(**given, open_fields=open_fields)

    @classmethod
    def _check_types(cls, given: dict[str, Any]) -> None:
        """Hold the fields that are numbers or flags to their annotations."""
        for field in fields(cls):
            allowed = get_args(field.type) if isinstance(field.type, UnionType) else (field.type,)
            value = given.get(field.name)
            if field.name not in given or allowed[0] not in PLAIN_TYPES or type(value) in allowed:
                continue
            if not (float in allowed and type(value) is int):
                raise InputError(
                    f"{cls.player.role}.{field.name} must be {PLAIN_TYPES[allowed[0]]}, "
                    f"not {value!r}"
                )

    # Tuning.

    def settings(self) -> dict[str, Any]:
        """Return the present value of each setting."""
        return {self._setting_name(name): getattr(self, name) for name in self.tunable}

    def search_space(self) -> SearchSpace:
        """Return the grids of the open settings."""
        return {
            self._setting_name(name): grid
            for name, grid in self.tunable.items()
            if name in self.open_fields
        }

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """Take those of `settings` that are this player's."""
        names = {self._setting_name(name): name for name in self.tunable}
        changes = {names[key]: value for key, value in settings.items() if key in names}
        return replace(self, **changes)

    def _setting_name(self, field_name: str) -> str:
        return f"{self.player.role}_reg" if field_name == "reg" else field_name

    # The model file.

    def export(self) -> dict[str, Any]:
        """Return the fields as plain values, less the settings, which a model stores beside."""
        left_out = {"loss", "open_fields", *self.tunable}
        plain = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in left_out}
        return {"kind": self.kind, "loss": _loss_name(self.loss)} | plain

    @classmethod
    def restore(cls, exported: dict[str, Any]) -> Self:
        """Undo `export`. A loss of the user's is left out, since a model file runs no code."""
        plain = {key: value for key, value in exported.items() if key not in ("kind", "loss")}
        return cls(**plain, loss=stored_loss(exported))

    def attributes(self) -> dict[str, Any]:
        """Return what a class of the user's is given. It keeps its own loss unless there is one."""
        return {"reg": self.reg} | ({} if self.loss is None else {"loss": self.new_loss()})

    def new_loss(self) -> Loss | None:
        """Return a copy of the loss for one player to own."""
        return copy.deepcopy(self.loss)


def stored_loss(exported: dict[str, Any]) -> Loss | None:
    """Return the loss of an exported player, if it has one of ours."""
    loss = STORED_LOSSES.get(exported["loss"])
    return None if loss is None else loss()


def per_feature(values: Any, name: str, n_features: int) -> np.ndarray:
    """Return a number, or one for each feature, as one for each feature."""
    return per_column(values, name, torch.zeros(n_features, dtype=torch.float64)).numpy()


def _loss_name(loss: Loss | None) -> str | None:
    if loss is None:
        return None
    names = {cls: name for name, cls in STORED_LOSSES.items()}
    return names.get(type(loss), CUSTOM)
