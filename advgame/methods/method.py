"""What every way to train offers: the robust ones, and the baselines."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

from advgame.filter.members.member import Member
from advgame.filter.members.scorer import Scorer
from advgame.methods.player_spec import SearchSpace
from advgame.methods.problem import Problem


@dataclass(frozen=True)
class Fit:
    """Trained members, which are not yet aligned."""

    members: list[Member]

    @property
    def scorer(self) -> Scorer:
        """The first member, by which tuning judges a fit, and from which another may start."""
        return cast(Scorer, self.members[0])


class Method(ABC):
    """Fits members to a `Problem`, with settings that tuning may choose.

    Attributes:
        needs_scaling: Whether it takes scaled numbers. Trees take them as they are.
    """

    needs_scaling: ClassVar[bool] = True

    @abstractmethod
    def fit(self, problem: Problem, start: Scorer | None = None) -> Fit:
        """Train on a problem's rows. `start` is an earlier model, which may save time."""

    def settings(self) -> dict[str, Any]:
        """Return the present value of each setting."""
        return {}

    def search_space(self) -> SearchSpace:
        """Return the grids of the settings that are left to tuning."""
        return {}

    @property
    def has_smooth_score(self) -> bool:
        """Whether each grid has one broad peak, so that tuning may stop where it gains nothing."""
        return False

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """Return the method with other values for some settings."""
        return self

    def for_folds(self) -> Self:
        """Return the method whose models stand in for this one's on validation rows."""
        return self

    def for_trials(self) -> Self:
        """Return the method that compares settings. If it is `for_folds`, both share their fits."""
        return self.for_folds()

    def identity(self) -> Any:
        """Return as plain values all that tells its fits apart within a run."""
        return self.settings()

    def users_learner(self, problem: Problem) -> Any:
        """Return the `learner` that `load` would need for its members."""
        return None
