"""What a run needs to know of its learner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from advgame.data.encoder import Encoder
from advgame.filter.members.member import Tensors
from advgame.filter.members.scorer import Scorer
from advgame.game.players.learner import Learner
from advgame.methods.player_spec import PlayerSpec, SearchSpace
from advgame.methods.threats.threat import ThreatModel

LEARNER_REGS = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)


@dataclass(frozen=True, kw_only=True)
class LearnerSpec(PlayerSpec, ABC):
    """Builds a learner for some features, and turns the trained one into a scorer."""

    tunable: ClassVar[SearchSpace] = {"reg": LEARNER_REGS}
    is_tuned_by_default: ClassVar[bool] = False
    is_linear: ClassVar[bool] = False  # it can then face added words, and be divided by length

    lower: Any = None
    upper: Any = None

    @property
    def is_network(self) -> bool:
        """Whether whole edits against it are searched for, on minibatches."""
        return False

    def against(self, threat: ThreatModel) -> Self:
        """Return the learner with the defaults and open settings that suit this attacker."""
        return self

    @abstractmethod
    def build(self, encoder: Encoder, start: Scorer | None = None) -> Learner:
        """Return an untrained learner. `start` is an earlier model that it may begin from."""

    @abstractmethod
    def scorer(self, learner: Learner, encoder: Encoder) -> Scorer:
        """Return a trained learner in the form in which it is saved."""


def tensors_of(learner: Learner) -> Tensors:
    """Return a copy of a learner's state, in the float64 in which filters score."""
    return {
        name: (tensor.double() if tensor.is_floating_point() else tensor).numpy(force=True).copy()
        for name, tensor in learner.state_dict().items()
    }
