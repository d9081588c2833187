"""`learner=trees`."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

from advgame.data.encoder import Encoder
from advgame.data.move import UNLIMITED
from advgame.errors import InputError
from advgame.game.losses import Logistic
from advgame.game.players.learner import Learner
from advgame.methods.player_spec import AUTO, PlayerSpec, SearchSpace
from advgame.methods.threats.table_budget import TableBudgetThreat
from advgame.methods.trees.growth import Growth

MAX_BINS = 254  # a rank is one byte, and the missing value needs one too
MAX_DEPTH = 16
GROWTH = Growth()


@dataclass(frozen=True, kw_only=True)
class TreesSpec(PlayerSpec):
    """docs/reference/trees.md explains the fields."""

    kind = "trees"
    player = Learner
    tunable: ClassVar[SearchSpace] = {"monotone": (False, True), "additive": (False, True)}
    own_keys: ClassVar[set[str]] = {
        "kind",
        "depth",
        "rate",
        "bins",
        "column_share",
        "monotone",
        "additive",
    }

    reg: float = GROWTH.reg
    depth: int = GROWTH.depth
    rate: float = GROWTH.rate
    bins: int = GROWTH.bins
    column_share: float = GROWTH.column_share
    additive: bool = GROWTH.additive
    monotone: bool = False

    def __post_init__(self) -> None:
        for name, low, high in (("depth", 1, MAX_DEPTH), ("bins", 2, MAX_BINS)):
            if not low <= getattr(self, name) <= high:
                raise InputError(f"learner.{name} must lie between {low} and {high}")
        for name in ("rate", "column_share"):
            if not 0 < getattr(self, name) <= 1:
                raise InputError(f"learner.{name} must lie above 0 and at most 1")
        if not 0 <= self.reg < math.inf:
            raise InputError("learner.reg must be a number, 0 or more")
        if self.loss is not None and type(self.loss) is not Logistic:
            raise InputError("trees have the logistic loss: for another, choose learner=linear")
        if self.additive and self.monotone:
            raise InputError("choose one of learner.additive and learner.monotone")

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        unset = {"kind": cls.kind, "reg": AUTO, "lower": None}  # as `learner=auto` has them
        given = {key: value for key, value in config.items() if (key, value) not in unset.items()}
        return super().from_config({"monotone": AUTO, "additive": AUTO} | given)

    def settings(self) -> dict[str, Any]:
        return {"learner_reg": self.reg} | super().settings()

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """An additive fit takes the place of a monotone one."""
        is_additive = settings.get("additive", self.additive)
        return super().with_settings(settings | {"monotone": False} if is_additive else settings)

    def against(self, threat: TableBudgetThreat, encoder: Encoder) -> Self:
        """Leave `monotone` and `additive` to tuning only where they can help."""
        if self.monotone and threat.both_classes:
            raise InputError("learner.monotone guards one class, and adversary.both_classes is set")
        if self.monotone and encoder.has_actions:
            raise InputError("learner.monotone is for rules with a direction, and not for actions")
        flags = {number.name for number in encoder.numbers if number.is_flag}
        one_way = {name: move for name, move in encoder.moves.items() if move.direction}
        # In a monotone column a missing value scores highest, which would flag legitimate rows.
        are_safe = all(name in flags or not move.may_blank for name, move in one_way.items())
        has_short_reach = any(
            0 < max(move.down, move.up) < UNLIMITED and name not in flags
            for name, move in encoder.moves.items()
        )
        rules_out_monotone = self.additive or threat.both_classes or encoder.has_actions
        may_help = {
            "monotone": bool(one_way) and are_safe and not rules_out_monotone,
            "additive": (has_short_reach or threat.both_classes) and not self.monotone,
        }
        return replace(self, open_fields=frozenset(filter(may_help.get, self.open_fields)))

    @property
    def growth(self) -> Growth:
        return Growth(**{each.name: getattr(self, each.name) for each in fields(Growth)})
