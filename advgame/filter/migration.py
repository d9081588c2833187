"""Brings the description in an older model file up to the present format."""

from collections.abc import Iterable

from advgame.filter.packing import Description

# Format 1 named players and losses by the `_target_` of their configs.
LEARNERS = {"advgame.LinearLearner": "linear", "advgame.MLPLearner": "mlp"}
THREATS = {
    "advgame.RuleAdversary": "rules",
    "advgame.ScaleAdversary": "scale",
    "advgame.BoxAdversary": "box",
    "advgame.BallAdversary": "ball",
}
LOSSES = {
    "advgame.losses.Logistic": "logistic",
    "advgame.losses.SquaredHinge": "squared_hinge",
    "advgame.losses.SmoothHinge": "smooth_hinge",
    "advgame.losses.Antagonistic": "antagonistic",
}
# The config's keys that had an effect, for each kind of player.
ARGUMENTS = {
    "linear": ("lower", "upper", "intercept"),
    "mlp": ("lower", "upper", "hidden"),
    "rules": ("share", "explicit"),
    "scale": ("share", "radius"),
    "box": ("share", "lower", "upper"),
    "ball": ("share", "radius"),
    "custom": ("share",),
}


RENAMED_NUMBER_KEYS = {"gaps": "has_missing", "gap_feature": "missing_feature"}


def upgraded(description: Description, tensor_names: Iterable[str], version: int) -> Description:
    """Return a description of format `version` in the present format."""
    if version < 2:
        description = _from_format_1(description)
    if version < 3:
        description = _from_format_2(description, tensor_names)
    return description


def _from_format_2(old: Description, tensor_names: Iterable[str]) -> Description:
    """Make members of the one scorer. A text scorer with a "handicap" also scored passages."""
    encoder = {
        "numbers": [_renamed(number, RENAMED_NUMBER_KEYS) for number in old["numbers"]],
        "categories": old["categories"],
        "moves": old.get("moves", {}),
        "is_scaled": old.get("is_scaled", True),
        "actions": {},
        "tensors": {name: name for name in ("vocabulary", "word_scales")},
    }
    learner_names = (name for name in tensor_names if name.startswith("learner."))
    first = old["scorer"] | {
        "tensors": {name.removeprefix("learner."): name for name in learner_names},
        "encoder": 0,
        "share": 1.0,
        "scale": 1.0,
        "offset": 0.0,
    }
    members = [first]
    handicap = first["details"].pop("handicap", None)
    if handicap is not None:
        passage = first | {"kind": "passage", "share": 0.25, "offset": -handicap}
        members = [first | {"share": 0.75}, passage]
    schema = _renamed(old["schema"], {"gaps": "missing_values"})
    new = {"schema": schema, "encoders": [encoder], "members": members}
    return {"operating_points": {}} | old | new


def _renamed(values: Description, new_names: dict[str, str]) -> Description:
    return {new_names.get(name, name): value for name, value in values.items()}


def _from_format_1(description: Description) -> Description:
    kind = description["learner"]["kind"]
    scorer: Description = {"kind": kind, "details": {}}
    if kind not in ("linear", "mlp"):
        details = {"class": kind, "arguments": description["learner"]["arguments"]}
        scorer = {"kind": "custom", "details": details}

    old = description["training"]
    threat = _player(old["adversary"], THREATS)
    if threat["kind"] == "rules":
        threat |= old["attacker"]
    unchanged = ("settings", "assumed", "costs", "tuning", "target_fpr", "rows")
    training = {key: old[key] for key in unchanged} | {
        "learner": _player(old["learner"], LEARNERS),
        "threat": threat,
        "last_date": None if old["last_date"] is None else old["last_date"].partition("T")[0],
    }
    schema = description["schema"] | {"tokeniser": description["tokeniser"]["version"]}
    return description | {"schema": schema, "scorer": scorer, "training": training}


def _player(config: Description, kinds: dict[str, str]) -> Description:
    kind = kinds.get(config["_target_"], "custom")
    player = {"kind": kind, "loss": _loss(config.get("loss"))}
    if kind == "custom":
        player["class"] = config["_target_"]
    given = (key for key in ARGUMENTS[kind] if config.get(key, "auto") != "auto")
    return player | {key: config[key] for key in given}


def _loss(config: Description | None) -> str | None:
    if config is None:
        return None
    has_arguments = len(config) > 1
    return "custom" if has_arguments else LOSSES.get(config["_target_"], "custom")
