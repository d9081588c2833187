"""The linear learner of runs that were begun in format 1, so that they resume."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from advgame.data.encoder import Encoder
from advgame.methods.learners.linear import LinearSpec
from advgame.methods.learners.spec import LEARNER_REGS
from advgame.methods.player_spec import SearchSpace
from advgame.methods.threats.threat import ThreatModel

FLOORS = (None, -1.0, -0.3, -0.1, -0.05, -0.03, -0.02, -0.01, -0.003, 0.0)
CEILINGS = (None, 1.0, 0.3, 0.1, 0.05, 0.03, 0.02, 0.01)
DEFAULT_FLOOR = -0.03
DEFAULT_CEILING = 0.1


@dataclass(frozen=True, kw_only=True)
class FlooredLinearSpec(LinearSpec):
    """Has a `floor` and a `ceiling` on the words' weights alone, which tuning may choose."""

    tunable: ClassVar[SearchSpace] = {"floor": FLOORS, "ceiling": CEILINGS, "reg": LEARNER_REGS}

    floor: float | None = None
    ceiling: float | None = None

    def against(self, threat: ThreatModel) -> Self:
        # A user who prices the attacker gets just that game.
        has_given_price = "reg" not in threat.open_fields
        spec = self
        if "floor" in self.open_fields and threat.adds_words and not has_given_price:
            spec = replace(spec, floor=DEFAULT_FLOOR)
        if "ceiling" in self.open_fields and threat.removes_words and not has_given_price:
            spec = replace(spec, ceiling=DEFAULT_CEILING)
        unused = {name for name in ("floor", "ceiling") if getattr(spec, name) is None}
        return replace(spec, open_fields=self.open_fields - unused)

    def bounds(self, encoder: Encoder) -> tuple[np.ndarray | None, np.ndarray | None]:
        lower, upper = super().bounds(encoder)
        if self.floor is not None:
            lower = np.where(encoder.is_word, self.floor, -np.inf)
        if self.ceiling is not None:
            upper = np.where(encoder.is_word, self.ceiling, np.inf)
        return lower, upper
