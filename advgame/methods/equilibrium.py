"""Trains by solving for the equilibrium between a `Learner` and an `Adversary`."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

from advgame.filter.members.member import Member
from advgame.filter.members.scorer import Scorer
from advgame.game.game import Game
from advgame.methods.game import FullBatchMethod, SolverOptions
from advgame.methods.learners.spec import LearnerSpec
from advgame.methods.players import Players, members_of
from advgame.methods.problem import Problem
from advgame.methods.threats.budget import BudgetThreat
from advgame.training.solving import Solving

MAX_ROUGH_STEPS = 60


@dataclass(frozen=True, kw_only=True)
class EquilibriumMethod(FullBatchMethod[Solving]):
    """If its solves end `is_certified`, every solver finds the same model."""

    learner: LearnerSpec
    is_certified: bool = False

    @property
    def is_tuned_by_default(self) -> bool:
        return self.learner.is_tuned_by_default and bool(self.search_space())

    @property
    def suits_threads(self) -> bool:
        return self.learner.is_linear and self.is_portable

    @property
    def has_smooth_score(self) -> bool:
        return isinstance(self.threat, BudgetThreat)

    def resolved_by(self, stepwise: Solving) -> Self:
        is_certified = stepwise.game.is_exact and not stepwise.game.kind.has_leader
        return replace(super().resolved_by(stepwise), is_certified=is_certified)

    def for_trials(self) -> Self:
        rough = SolverOptions(tol=self.threat.fold_tol, max_steps=MAX_ROUGH_STEPS)
        return replace(self, options=rough)

    def for_folds(self) -> Self:
        return self.for_trials() if self.is_certified else self

    def users_learner(self, problem: Problem) -> Any:
        return partial(self.learner.build, problem.encoder)

    def begin(self, problem: Problem, start: Scorer | None = None) -> Solving:
        players = Players.of(self.learner, self.threat, problem, self.seed, start)
        game = Game(
            players.learner.double(),  # as filters score
            players.adversary.double(),
            players.inputs(problem.x),
            problem.y,
            kind=self.game,
            learner_costs=problem.learner_costs,
            adversary_costs=problem.adversary_costs,
            movable=problem.y & problem.is_ordinary if problem.n_corrections else None,
            shard=problem.shard,
        )
        return Solving(game, **asdict(self.options))

    def members(self, stepwise: Solving, problem: Problem) -> list[Member]:
        return members_of(stepwise.game.learner, self.learner, self.threat, problem)
