"""The methods that train by playing a game: a learner, an attacker, and how it is solved."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch

from advgame.data.encoder import Encoder
from advgame.errors import InputError
from advgame.filter.members.member import Member
from advgame.filter.members.scorer import Scorer
from advgame.game.solvers.result import Result
from advgame.methods.method import Fit, Method
from advgame.methods.player_spec import CUSTOM, PlayerSpec, SearchSpace
from advgame.methods.problem import Fold, Problem
from advgame.methods.threats.threat import ThreatModel
from advgame.training.stepwise import StepwiseFit

S = TypeVar("S", bound=StepwiseFit)


@dataclass(frozen=True, kw_only=True)
class SolverOptions:
    """The arguments of `solve`, and of `GameModule`."""

    solver: str = "auto"
    tol: float | None = None
    max_steps: int | None = None
    handover: bool = True


@dataclass(frozen=True)
class GameFit(Fit):
    """The members that a game has trained, and how its solve has ended."""

    result: Result


@dataclass(frozen=True)
class LightningFit:
    """A fit that is ready for a `Trainer`.

    Attributes:
        module, limits, datamodule: What the trainer is given.
        validation_fit: From a number of steps, or None for all, to a fit that has taken so many
            and has not seen the validation rows.
        finish: From whether a signal has stopped the trainer, to the fit.
    """

    module: Any
    validation_fit: Callable[[int | None], Fit]
    finish: Callable[[bool], GameFit]
    limits: dict[str, Any] = field(default_factory=dict)
    datamodule: Any = None


@dataclass(frozen=True, kw_only=True)
class GameMethod(Method):
    """Trains a learner against an attacker. `open_games` are those that tuning may choose."""

    uses_minibatches: ClassVar[bool] = False
    takes_several_ranks: ClassVar[bool] = True

    learner: PlayerSpec
    threat: ThreatModel
    game: str
    open_games: tuple[str, ...]
    options: SolverOptions
    seed: int

    def settings(self) -> dict[str, Any]:
        word_bounds = {"floor": None, "ceiling": None}  # result.json has these for every learner
        return word_bounds | self.learner.settings() | {"game": self.game} | self.threat.settings()

    def search_space(self) -> SearchSpace:
        games: SearchSpace = {"game": self.open_games} if self.open_games else {}
        grids = self.learner.search_space() | games | self.threat.search_space()
        if "learner_reg" in grids and self.threat.learner_regs is not None:
            grids["learner_reg"] = self.threat.learner_regs
        if "adversary_reg" in grids:
            # Against too dear an adversary every λ+ scores alike, and noise would choose one.
            grids = {"adversary_reg": grids["adversary_reg"]} | grids
        return grids

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(
            self,
            learner=self.learner.with_settings(settings),
            threat=self.threat.with_settings(settings),
            game=settings.get("game", self.game),
        )

    def identity(self) -> Any:
        return [self.settings(), asdict(self.options)]

    def describe(self, encoder: Encoder) -> list[str]:
        """Say what the attacker may do, and what it pays."""
        if self.threat.game is not None:
            return self.threat.describe(encoder)
        price = f"pays λ− = {self.threat.reg:g} in the {self.game} game"
        return [*self.threat.describe(encoder), price]

    def limited_like(self, result: Result) -> Self:
        """Return the method that trains on other rows as far as the fit with `result` did.

        A network is whatever its last step left. Lightning's limits may have ended it early, and a
        resumed solve may have gone beyond the present limit.
        """
        steps_taken = sum(result.steps.values())
        limit = self.options.max_steps
        is_beyond_limit = limit is not None and steps_taken >= limit
        if result.certificate.converged:
            limit = None if is_beyond_limit else limit
        elif result.reached_limit or is_beyond_limit:
            limit = steps_taken
        return replace(self, options=replace(self.options, max_steps=limit))

    @property
    def is_tuned_by_default(self) -> bool:
        """Whether `tune=auto` tunes whatever is open, and writes a report."""
        return True

    @property
    def suits_threads(self) -> bool:
        """Whether threads can fit it side by side. A network draws from torch's one generator."""
        return False

    @property
    def is_portable(self) -> bool:
        """Whether a worker can fit it. That may not find a class of the user's."""
        exports = (self.learner.export(), self.threat.export())
        return not any(CUSTOM in (each["kind"], each["loss"]) for each in exports)

    @abstractmethod
    def fit(self, problem: Problem, start: Scorer | None = None) -> GameFit: ...

    @abstractmethod
    def checked(self, problem: Problem) -> Self:
        """Set up a fit, which refuses wrong settings, and fill in what only a fit can tell."""

    @abstractmethod
    def for_trainer(self, problem: Problem, fold: Fold) -> LightningFit:
        """Set up the fit of the saved model, whose progress is measured on `fold`."""


@dataclass(frozen=True, kw_only=True)
class FullBatchMethod(GameMethod, Generic[S]):
    """Takes each step on all rows."""

    @abstractmethod
    def begin(self, problem: Problem, start: Scorer | None = None) -> S:
        """Return the fit to a problem's rows, before its first step."""

    @abstractmethod
    def members(self, stepwise: S, problem: Problem) -> list[Member]:
        """Return the model as far as that fit has come."""

    def checked(self, problem: Problem) -> Self:
        return self.resolved_by(self.begin(problem))

    def resolved_by(self, stepwise: S) -> Self:
        return replace(self, options=replace(self.options, max_steps=stepwise.max_steps))

    def fit(self, problem: Problem, start: Scorer | None = None) -> GameFit:
        stepwise = self.begin(problem, start)
        result = stepwise.run_alone()
        return GameFit(self.members(stepwise, problem), result)

    def for_trainer(self, problem: Problem, fold: Fold) -> LightningFit:
        from advgame.training.module import StepwiseModule  # workers need not wait for Lightning

        stepwise = self.begin(problem)
        module = StepwiseModule(stepwise)

        def finish(is_interrupted: bool) -> GameFit:
            if module.result is None:
                raise InputError("trainer: its limits leave no step to take")
            return GameFit(self.members(stepwise, problem), module.result)

        return LightningFit(module, ValidationFit(self.for_folds(), fold.problem).after, finish)


class ValidationFit:
    """A fold's fit that keeps step with the saved model's, which leaves no rows to validate on."""

    def __init__(self, method: FullBatchMethod, problem: Problem) -> None:
        self.method = method
        self.problem = problem
        self.stepwise = method.begin(problem)
        self.stepwise.start(rank=0, n_ranks=1, device=torch.device("cpu"))
        self.n_steps = 0

    def after(self, n_steps: int | None) -> Fit:
        """Take up to so many steps in all, or go to the end."""
        while not self.stepwise.ended and (n_steps is None or self.n_steps < n_steps):
            self.stepwise.step()
            self.n_steps += 1
        return Fit(self.method.members(self.stepwise, self.problem))
