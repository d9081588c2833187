"""Stage 3: the learner, the attacker, the game and the solver. One `fit` serves every model."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from advgame.data.encoder import Encoder
from advgame.evaluation.problem import Problem
from advgame.evaluation.tree_problem import game_against
from advgame.filter.scorers import Scorer
from advgame.game.game import Game
from advgame.learners.spec import LearnerSpec
from advgame.learners.trees import TreesSpec
from advgame.pipeline.players import Players, saved_form
from advgame.player_spec import CUSTOM, Ladders, PlayerSpec
from advgame.players.learner import Learner
from advgame.solvers.result import Result
from advgame.threats.table_budget import TableBudgetThreat
from advgame.threats.threat import ThreatModel
from advgame.training.courses.boosting import Boosting
from advgame.training.courses.choose import course_of
from advgame.training.courses.course import Course
from advgame.tree_game.fitting import scorer_of
from advgame.tree_game.game import TreeGame


@dataclass(frozen=True, kw_only=True)
class SolverOptions:
    """The arguments of `solve`, and of `GameModule`."""

    solver: str = "auto"
    tol: float | None = None
    max_steps: int | None = None
    handover: bool = True


@dataclass(frozen=True)
class Fitted:
    """A trained learner, and how its solve ended."""

    scorer: Scorer
    result: Result


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """A `Method` that trains by solving a game. `open_games` are those that tuning may choose."""

    learner: PlayerSpec
    threat: ThreatModel
    game: str
    open_games: tuple[str, ...]
    options: SolverOptions
    seed: int

    def settings(self) -> dict[str, Any]:
        word_bounds = {"floor": None, "ceiling": None}  # result.json has these for every learner
        return word_bounds | self.learner.settings() | {"game": self.game} | self.threat.settings()

    def ladders(self) -> Ladders:
        games: Ladders = {"game": self.open_games} if self.open_games else {}
        ladders = self.learner.ladders() | games | self.threat.ladders()
        if "learner_reg" in ladders and self.threat.learner_regs is not None:
            ladders["learner_reg"] = self.threat.learner_regs
        return ladders

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(
            self,
            learner=self.learner.with_settings(settings),
            threat=self.threat.with_settings(settings),
            game=settings.get("game", self.game),
        )

    def describe(self, encoder: Encoder) -> list[str]:
        """Say what the attacker may do, and what it pays."""
        if self.threat.game is not None:
            return self.threat.describe(encoder)
        price = f"pays λ− = {self.threat.reg:g} in the {self.game} game"
        return [*self.threat.describe(encoder), price]

    @property
    def is_tuned_by_default(self) -> bool:
        """Whether `tune=auto` tunes whatever is open, and writes a report."""
        return True

    @property
    def is_portable(self) -> bool:
        """Whether a worker can fit it. That may not find a class of the user's."""
        exports = (self.learner.export(), self.threat.export())
        return not any(CUSTOM in (each["kind"], each["loss"]) for each in exports)

    @abstractmethod
    def check(self, problem: Problem) -> None:
        """Set up a fit, which refuses whatever is wrong with the settings."""

    @abstractmethod
    def fit(self, problem: Problem, start: Scorer | None = None) -> Fitted:
        """Play the game on a problem's rows. The result depends on no fit that came before."""

    def train(self, problem: Problem, start: Scorer | None = None) -> Scorer:
        return self.fit(problem, start).scorer


@dataclass(frozen=True, kw_only=True)
class FullBatchRecipe(Recipe):
    """Takes each step on all rows."""

    @abstractmethod
    def build(self, problem: Problem, start: Scorer | None = None) -> Game | TreeGame:
        """Return the game on a problem's rows."""

    @abstractmethod
    def scorer(self, course: Course, problem: Problem) -> Scorer:
        """Return the model as far as the course of that game has come."""

    def course(self, problem: Problem, start: Scorer | None = None) -> Course:
        return course_of(self.build(problem, start), **asdict(self.options))

    def check(self, problem: Problem) -> None:
        self.course(problem)

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fitted:
        course = self.course(problem, start)
        course.run_alone()
        return Fitted(self.scorer(course, problem), course.result)

    def fit_without_strategy(self, problem: Problem) -> Fitted:
        """For a worker to send back: the adversary's strategy is as large as the rows."""
        fitted = self.fit(problem)
        return replace(fitted, result=replace(fitted.result, strategy=None))


@dataclass(frozen=True, kw_only=True)
class EquilibriumRecipe(FullBatchRecipe):
    """Solves for the equilibrium between a `Learner` and an `Adversary`."""

    learner: LearnerSpec

    @property
    def is_tuned_by_default(self) -> bool:
        return self.learner.is_tuned_by_default and bool(self.ladders())

    def build(self, problem: Problem, start: Scorer | None = None) -> Game:
        players = Players.of(self.learner, self.threat, problem, self.seed, start)
        return Game(
            players.learner,
            players.adversary,
            players.inputs(problem.x),
            problem.y,
            kind=self.game,
            learner_costs=problem.learner_costs,
            adversary_costs=problem.adversary_costs,
            movable=problem.y & problem.is_ordinary if problem.n_corrections else None,
            share=problem.share,
        )

    def scorer(self, course: Course, problem: Problem) -> Scorer:
        assert isinstance(course.learner, Learner)
        return saved_form(course.learner, self.learner, self.threat, problem)


@dataclass(frozen=True, kw_only=True)
class TreeRecipe(FullBatchRecipe):
    """Boosts trees against the best responses of the budget attacker."""

    learner: TreesSpec
    threat: TableBudgetThreat

    def build(self, problem: Problem, start: Scorer | None = None) -> TreeGame:
        game = game_against(self.threat, problem, self.learner.growth)
        return replace(game, monotone=self.learner.monotone, seed=self.seed)

    def scorer(self, course: Course, problem: Problem) -> Scorer:
        assert isinstance(course, Boosting)
        return scorer_of(course.stages)
