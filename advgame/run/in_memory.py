"""What `advgame.fit` is given in place of settings: rows, and players of the user's."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import nn

from advgame.data.given import GivenRows
from advgame.errors import InputError
from advgame.filter.custom.restore import as_learner, copied
from advgame.game.inheritance import is_unmodified
from advgame.game.players.adversary import Adversary
from advgame.game.players.ball import BallAdversary
from advgame.game.players.box import BoxAdversary
from advgame.game.players.budget.adversary import BudgetAdversary
from advgame.game.players.linear import LinearLearner
from advgame.game.players.player import Player
from advgame.game.players.rules import EditAdversary, InsertAdversary
from advgame.game.players.scale import ScaleAdversary
from advgame.methods.player_spec import AUTO
from advgame.run.config import Config
from advgame.system.constructor import GIVEN_IN_PYTHON


@dataclass(frozen=True)
class InMemoryInputs:
    """A player is an instance, or a class or function that may take `n_features`."""

    rows: GivenRows | None = None
    learner: Any = None
    adversary: Any = None

    def marked_in(self, config: Config) -> Config:
        """Return the config to store, which no command can take for a whole description."""
        if self.rows is not None:
            if config.data.path is not None:
                raise InputError("fit takes its rows as an argument: leave out data.path")
            config = replace(config, data=replace(config.data, path=GIVEN_IN_PYTHON))
        for role in ("learner", "adversary"):
            settings = getattr(config, role)
            if getattr(self, role) is not None:
                if "_target_" in settings or "kind" in settings:
                    raise InputError(f"the {role} is given twice: as a setting and as an argument")
                config = replace(config, **{role: settings | {"_target_": GIVEN_IN_PYTHON}})
        return config

    def with_players(self, config: Config, n_features: int) -> Config:
        """Return the config that names the players. A setting that the user has typed wins."""
        if self.learner is not None:
            described = _described(_factory(self.learner, as_learner), n_features)
            config = replace(config, learner=described | _typed(config.learner))
        if self.adversary is not None:
            described = _described(_factory(self.adversary, _as_adversary), n_features)
            config = replace(config, adversary=described | _typed(config.adversary))
        return config


def _typed(settings: dict[str, Any]) -> dict[str, Any]:
    unset = (None, AUTO, GIVEN_IN_PYTHON)
    return {key: value for key, value in settings.items() if value not in unset}


def _as_adversary(module: Any) -> Adversary:
    if not isinstance(module, Adversary):
        raise InputError(f"{type(module).__name__} is no subclass of advgame.Adversary")
    return module


def _factory(given: Any, as_player: Callable[[Any], Player]) -> Callable[[int], Player]:
    """Every fit gets a player of its own, so the user's instance stays as it is."""
    if not callable(given):
        as_player(given)  # which refuses it

    def make(n_features: int, **settings: Any) -> Player:
        arguments = {name: value for name, value in settings.items() if value is not None}
        if isinstance(given, nn.Module):
            for name in arguments:
                raise InputError(f"a setting cannot change {name} in an instance: pass its class")
            return as_player(copied(given))
        signature = inspect.signature(given)
        if "n_features" in signature.parameters:
            arguments["n_features"] = n_features
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise InputError(f"{make.__qualname__}: {error}") from error
        return as_player(given(**arguments))

    named = given if hasattr(given, "__qualname__") else type(given)
    make.__qualname__ = f"{named.__module__}.{named.__qualname__}"
    return make


def _described(make: Callable[[int], Player], n_features: int) -> dict[str, Any]:
    """Return a player's config. A shipped one is known to the report, and scores without torch."""
    player = make(n_features)
    if type(player) is BudgetAdversary:
        return _shipped_budget(player)
    common = {"reg": player.reg, "loss": player.loss}
    shipped = _shipped(player)
    is_for_any_features = shipped is not None and all(np.ndim(v) == 0 for v in shipped.values())
    if shipped is not None and is_for_any_features and is_unmodified(player, type(player)):
        return common | shipped
    return common | {"_target_": make}


def _shipped(player: Any) -> dict[str, Any] | None:
    if getattr(player, "layer", None) is not None:
        return None
    target = {"_target_": f"advgame.{type(player).__name__}"}
    bounds = {"lower": player.lower, "upper": player.upper}
    if type(player) is LinearLearner:
        return target | bounds | {"intercept": bool(player.constant)}
    if type(player) is BoxAdversary:
        return target | bounds | {"share": player.share}
    if type(player) in (ScaleAdversary, BallAdversary):
        return target | {"radius": player.radius, "share": player.share}
    if type(player) in (InsertAdversary, EditAdversary):
        _check_has_no_prices(player)
        words = "edit" if player.deletes else "insert"
        rules = {"_target_": "advgame.RuleAdversary", "words": words}
        return rules | {"share": player.share, "explicit": player.wants_explicit}
    return None


def _shipped_budget(player: BudgetAdversary) -> dict[str, Any]:
    _check_has_no_prices(player)
    add, remove = player.sizes().long().T.tolist()
    return {
        "_target_": "advgame.BudgetAdversary",
        "add": add,
        "remove": remove,
        "share": player.share,
    }


def _check_has_no_prices(player: Any) -> None:
    if not np.array_equal(player.price, 1):
        raise InputError(
            "fit chooses the words itself, so a price cannot go by their places: give "
            "'adversary.prices={word: 5}' or adversary.protected"
        )
