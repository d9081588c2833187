"""What "auto" in a config stands for."""

from typing import Any

import yaml
from omegaconf import OmegaConf

from advgame.data.attacker import DEFAULT_COLUMNS, Attacker
from advgame.data.encoder import Encoder
from advgame.data.options import listed
from advgame.errors import InputError
from advgame.evaluation.tuning import LEARNER_REGS
from advgame.evaluation.validation import Settings
from advgame.training.recipe import LINEAR, LOSSES, RULES, SCALE, Recipe

DESCRIPTION = ("words", "protected", "prices", "columns")
FLOORS = (None, -1.0, -0.3, -0.1, -0.05, -0.03, -0.02, -0.01, -0.003, 0.0)
CEILINGS = (None, 1.0, 0.3, 0.1, 0.05, 0.03, 0.02, 0.01)
ADVERSARY_REGS = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)


def choose_recipe(
    learner: dict[str, Any], adversary: dict[str, Any], game: str, encoder: Encoder
) -> Recipe:
    """Choose the adversary from the data, where the user has left that open."""
    node = {key: value for key, value in adversary.items() if key not in DESCRIPTION}
    words, protected = adversary.get("words"), listed(adversary.get("protected"))
    columns, prices = _mapping(adversary, "columns"), _mapping(adversary, "prices")
    presence = bool(encoder.vocabulary) and bool((encoder.word_scales == 1).all())
    if words == "auto":
        # Only against a linear learner can words be added without a dense matrix.
        words = "insert" if presence and learner["_target_"] == LINEAR else None
        node.setdefault("_target_", RULES if words or encoder.places else SCALE)
    elif words and not presence:
        flags = [number.name for number in encoder.numbers if number.is_flag]
        if not flags:
            raise InputError(f"the {words} adversary needs words or flags, and the data has none")
        way = {"direction": "up" if words == "insert" else "both"}
        words, columns = None, dict.fromkeys(flags, way) | columns
    if node["_target_"] == RULES and not (words or columns):
        columns = DEFAULT_COLUMNS
    if node["_target_"] != RULES:
        words = None
        if columns or protected or prices:
            raise InputError("columns, protected and prices are for insert, edit and columns")
    loss = (node.get("loss") or {}).get("_target_")
    if game == "auto" and loss:
        game = "minimax" if loss == LOSSES[-1] else "nash"
    return Recipe(learner, node, game, Attacker(words, protected, prices, columns))


def open_settings(recipe: Recipe, solver: str) -> tuple[Settings, dict[str, tuple]]:
    """Return the default settings, and the ladders of those that are open."""
    game = {"relaxation": "nash", "danskin": "minimax"}.get(solver, "auto")
    open_box = recipe.learner["_target_"] == LINEAR and recipe.learner.get("lower") == "auto"
    # A user who prices the attacker gets just that game.
    floored = open_box and recipe.attacker.words and recipe.adversary["reg"] == "auto"
    floor = "auto" if floored else None
    deletes = floor == "auto" and recipe.attacker.words == "edit" and "upper" not in recipe.learner
    ceiling = "auto" if deletes else None
    given = {
        "floor": (floor, -0.03, FLOORS),
        "ceiling": (ceiling, 0.1, CEILINGS),
        "learner_reg": (recipe.learner["reg"], 3.0, LEARNER_REGS),
        "game": (game if recipe.game == "auto" else recipe.game, "nash", ("nash", "minimax")),
        "adversary_reg": (recipe.adversary["reg"], 3.0, ADVERSARY_REGS),
    }
    start = {key: default if own == "auto" else own for key, (own, default, _) in given.items()}
    return start, {key: ladder for key, (own, _, ladder) in given.items() if own == "auto"}


def _mapping(node: dict[str, Any], key: str) -> dict[str, Any]:
    """Return a mapping from a config file, or from YAML typed on the command line."""
    value = node.get(key) or {}
    if isinstance(value, str):
        try:  # Hydra's habit is no space after a colon
            value = OmegaConf.to_container(OmegaConf.create(value.replace(":", ": ")))
        except yaml.YAMLError:
            value = None
    if not isinstance(value, dict):
        raise InputError(
            f"adversary.{key} must look like {{name: value, 'pattern*': value}}, not {node[key]!r}"
        )
    return {str(name): own for name, own in value.items()}
