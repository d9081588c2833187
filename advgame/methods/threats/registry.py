"""From the config's `adversary`, or from a model file, to the threat model."""

from dataclasses import replace
from typing import Any

from advgame.data.encoder import Encoder
from advgame.errors import InputError, choose
from advgame.filter.model import Filter
from advgame.methods.player_spec import AUTO
from advgame.methods.threats.ball import BallThreat
from advgame.methods.threats.box import BoxThreat
from advgame.methods.threats.budget import BudgetThreat
from advgame.methods.threats.custom import CustomThreat
from advgame.methods.threats.rules import EVERY_COLUMN, RulesThreat
from advgame.methods.threats.scale import ScaleThreat
from advgame.methods.threats.table_budget import TableBudgetThreat
from advgame.methods.threats.threat import ThreatModel
from advgame.system.constructor import import_target

BUDGET_TARGET = "advgame.BudgetAdversary"
THREATS: list[type[ThreatModel]] = [RulesThreat, ScaleThreat, BoxThreat, BallThreat, BudgetThreat]
# A user's experiment inherits these from the config that it overlays, whatever class it names.
RULE_KEYS = ("protected", "prices", "columns")
TABLE_KEYS = ("columns", "change", "both_classes", "actions")


def parse_threat(config: dict[str, Any], encoder: Encoder, can_add_words: bool) -> ThreatModel:
    """Return the threat model that a config asks for, on data with these features.

    `can_add_words` says whether the learner can be trained against added words.
    """
    is_automatic = config.get("words") == AUTO
    if is_automatic:
        adds_words = encoder.has_word_presence and can_add_words
        config = config | {"words": "insert" if adds_words else None}
    spec = _spec_for(config, encoder)
    threat = spec.from_config(_keys_for(spec, config))
    if is_automatic and isinstance(threat, RulesThreat) and encoder.column_features:
        threat = replace(threat, columns=threat.columns or EVERY_COLUMN)  # also beside text
    return threat.fitted_to(encoder)


def threat_of(model: Filter) -> ThreatModel:
    """Return the threat model that a filter was trained for."""
    exported = model.record.threat
    kinds = {spec.kind: spec for spec in THREATS}
    kinds |= {spec.kind: spec for spec in (TableBudgetThreat, CustomThreat)}
    spec = choose(kinds, exported["kind"], "the model's attacker")
    return spec.restore(exported).with_settings(model.record.settings)


def _keys_for(spec: type[ThreatModel], config: dict[str, Any]) -> dict[str, Any]:
    """Leave out the keys that `spec` has only inherited, or that have served to choose it."""
    left_out = [] if spec is CustomThreat else ["_target_"]
    if spec is TableBudgetThreat:
        left_out.append("words")
    elif spec is BudgetThreat:
        for key in filter(config.get, TABLE_KEYS):
            raise InputError(f"adversary.{key} is for tables, and the data has words alone")
        left_out += ["words", *TABLE_KEYS]
    elif not issubclass(spec, RulesThreat):
        if any(config.get(key) for key in RULE_KEYS):
            raise InputError(
                "columns, protected and prices are for budget, insert, edit and columns"
            )
        left_out += ["words", *RULE_KEYS]
    return {key: value for key, value in config.items() if key not in left_out}


def _spec_for(config: dict[str, Any], encoder: Encoder) -> type[ThreatModel]:
    if "_target_" not in config:
        return RulesThreat if config.get("words") or encoder.column_features else ScaleThreat
    player = import_target(config["_target_"], "adversary")
    if config.get("layer") is not None:  # which says nothing of what may happen to the features
        return CustomThreat
    if player is BudgetThreat.player and encoder.column_features:
        return TableBudgetThreat
    return next((spec for spec in THREATS if spec.player is player), CustomThreat)
