"""From the config's `learner` to its specification."""

from typing import Any

from advgame.errors import InputError
from advgame.methods.learners.custom import CustomSpec
from advgame.methods.learners.floored import FlooredLinearSpec
from advgame.methods.learners.linear import LinearSpec
from advgame.methods.learners.mlp import MLPSpec
from advgame.methods.learners.spec import LearnerSpec
from advgame.system.constructor import import_target

LEARNERS: list[type[LearnerSpec]] = [LinearSpec, MLPSpec]


def parse_learner(config: dict[str, Any]) -> LearnerSpec:
    """Return the specification whose player the config's `_target_` names, or the user's class."""
    if "_target_" not in config:
        raise InputError("the learner's config needs a _target_, which names its class")
    player = import_target(config["_target_"], "learner")
    for spec in [FlooredLinearSpec] if "floor" in config else LEARNERS:
        if spec.player is player:
            return spec.from_config({k: v for k, v in config.items() if k != "_target_"})
    return CustomSpec.from_config(config)
