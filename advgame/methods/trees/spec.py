"""`learner=trees`."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

from advgame.data.encoder import Encoder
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
    """docs/trees.md explains the fields."""

    kind = "trees"
    player = Learner
    tunable: ClassVar[SearchSpace] = {"monotone": (False, True)}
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
        return super().from_config({"monotone": AUTO} | given)

    def settings(self) -> dict[str, Any]:
        return {"learner_reg": self.reg} | super().settings()

    def against(self, threat: TableBudgetThreat, encoder: Encoder) -> Self:
        """Leave `monotone` to tuning only where it can help."""
        has_one_way_columns = any(move.direction for move in encoder.moves.values())
        if self.monotone and threat.both_classes:
            raise InputError("learner.monotone guards one class, and adversary.both_classes is set")
        may_help = threat.is_unlimited and has_one_way_columns
        if may_help and not (self.additive or threat.both_classes):
            return self
        return replace(self, open_fields=frozenset())

    @property
    def growth(self) -> Growth:
        return Growth(**{each.name: getattr(self, each.name) for each in fields(Growth)})
