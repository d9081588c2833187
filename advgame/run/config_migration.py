"""Translates the settings of a run of an earlier format, so that it goes on as it began."""

from typing import Any

from advgame.filter import migration
from advgame.run.config import PRICED_WORDS

Settings = dict[str, Any]

COMMON_PLAYER_KEYS = ("_target_", "reg", "loss", "words", "protected", "prices", "columns")
LATER_PREPROCESSING = (
    "drops_secrets",
    "drops_figures",
    "discounts_few_words",
    "suits_rare_classes",
    "tells_codes",
    "reads_partitions",
    "checks_labels",
)
TEXT_FILTER = {"plain_share": 0, "length_power": 0.35, "attack_scale": 1.0}
LINEAR = "advgame.LinearLearner"


def upgraded(settings: Settings, begun_in: int) -> Settings:
    """Return the settings of a run that was begun in an earlier format, with its ways spelt out."""
    learner = dict(settings["learner"])
    adversary = dict(settings["adversary"])
    preprocessing = {"tokeniser": 2} | dict.fromkeys(LATER_PREPROCESSING, False)
    has_tuned_bounds = learner.get("lower") == "auto"
    if has_tuned_bounds:
        learner["lower"] = None
    if begun_in == 1:
        preprocessing |= {"tokeniser": 1, "bounds_numbers": False}
        learner.setdefault("_target_", LINEAR)
        if has_tuned_bounds and learner["_target_"] == LINEAR:
            learner = (
                {"floor": "auto"} | ({} if "upper" in learner else {"ceiling": "auto"}) | learner
            )
        if adversary.get("words") == "auto" and "_target_" not in adversary:
            adversary["words"] = PRICED_WORDS
        learner = _used_keys(learner, migration.LEARNERS)
        adversary = _used_keys(adversary, migration.THREATS)
    players = {"learner": learner, "adversary": adversary}
    return settings | players | TEXT_FILTER | {"preprocessing": preprocessing}


def _used_keys(player: Settings, kinds: dict[str, str]) -> Settings:
    """Leave out the keys that a shipped player had no use for, and that format 1 ignored."""
    if player.get("_target_") not in kinds:
        return player
    arguments = migration.ARGUMENTS[kinds[player["_target_"]]]
    used = (*COMMON_PLAYER_KEYS, "floor", "ceiling", *arguments)
    return {key: value for key, value in player.items() if key in used}
