"""Drives solvers until the certificate holds, or until none of them can go on."""

import logging
import math
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

from advgame.errors import InputError
from advgame.game.certificate import Certificate
from advgame.game.certifier import withdrawn
from advgame.game.game import Game
from advgame.game.players.checks import NEEDS_PROX, needs_prox
from advgame.game.solvers.budget.solver import BudgetNewton
from advgame.game.solvers.danskin import Danskin
from advgame.game.solvers.extragradient import Extragradient
from advgame.game.solvers.gradient import Gradient
from advgame.game.solvers.minimax.solver import MinimaxNewton
from advgame.game.solvers.nash_newton import NashNewton
from advgame.game.solvers.progress import Progress
from advgame.game.solvers.relaxation import Relaxation
from advgame.game.solvers.result import Result, Status
from advgame.game.solvers.solver import Solver
from advgame.game.solvers.stackelberg import LeaderDescent
from advgame.system.threads import leave_if_stopped

# The fastest first.
SOLVERS: list[type[Solver]] = [
    NashNewton,
    BudgetNewton,
    MinimaxNewton,
    LeaderDescent,
    Gradient,
    Relaxation,
    Danskin,
    Extragradient,
]
MAX_STEPS = 2000
MAX_LOCAL_STEPS = 100

logger = logging.getLogger(__name__)


def solve(
    game: Game,
    solver: str = "auto",
    tol: float | None = None,
    max_steps: int | None = None,
    handover: bool = True,
) -> Result:
    """Move both players of `game` to an equilibrium, starting from their present actions.

    Args:
        game: The `Game`, whose players are changed in place.
        solver: "relaxation" (Algorithm 1), "danskin" (Algorithm 2), "newton", "gradient",
            "extragradient", "lbfgs" (the Stackelberg game), or "auto" for the fastest that applies.
        tol: The largest relative gap that counts as an equilibrium. By default 1e-6 in the Nash
            and Stackelberg games, 1e-4 in the minimax game, and 1e-3 for players without oracles.
        max_steps: By default 2,000, or 100 for players without oracles.
        handover: Go on with the fastest solver if the chosen solver stalls or crawls.
    """
    return Run(game, solver, tol, max_steps, handover).to_the_end()


def choose_solver(game: Game, name: str) -> type[Solver]:
    """Return the solver called `name`, or say why it cannot solve `game`."""
    named = [solver for solver in SOLVERS if name in ("auto", solver.name)]
    if not named:
        names = ", ".join(dict.fromkeys(solver.name for solver in SOLVERS))
        raise InputError(f"the solver must be auto, {names}, not {name!r}")
    kinds = [game.kind] if game.kind.has_leader else [game.kind, None]
    for_this_kind = [solver for solver in named if solver.kind in kinds]
    if not for_this_kind:
        its_games = " or ".join(dict.fromkeys(solver.kind or "nash or minimax" for solver in named))
        raise InputError(f"the {name} solver is for the {its_games} game, not {game.kind}")
    for solver in for_this_kind:
        unmet_need = solver.unmet_need(game)
        if unmet_need is None:
            return solver
    raise InputError(f"the {solver.name} solver cannot solve this game: {unmet_need}")


def check_step_limit(max_steps: int | None) -> None:
    if not (max_steps is None or (isinstance(max_steps, Integral) and max_steps >= 0)):
        raise InputError(f"the step limit must be a whole number, 0 or more, not {max_steps!r}")


@dataclass(frozen=True)
class Ending:
    """Why a run has ended."""

    status: Status
    reason: str
    reached_limit: bool


class Run:
    """A solve, one step at a time. It takes the arguments of `solve`."""

    handover: str | None
    ending: Ending | None

    def __init__(
        self, game: Game, solver: str, tol: float | None, max_steps: int | None, handover: bool
    ) -> None:
        if not (tol is None or (isinstance(tol, Real) and 0 < tol < math.inf)):
            raise InputError(f"tol must be a number above 0, not {tol!r}")
        check_step_limit(max_steps)
        if max_steps is None:
            max_steps = MAX_STEPS if game.is_exact else MAX_LOCAL_STEPS
        self.game = game
        self.tol = game.default_tol if tol is None else float(tol)
        self.max_steps = max_steps
        self.may_hand_over = handover
        self.first_solver = choose_solver(game, solver).name
        self._reset()

    @property
    def certificate(self) -> Certificate:
        return self.solver.certificate

    @property
    def ended(self) -> bool:
        return self.ending is not None

    def to_the_end(self) -> Result:
        """Begin, and take every step."""
        self.start()
        while not self.ended:
            leave_if_stopped()
            self.step()
        return self.result()

    def start(self, state: dict[str, Any] | None = None) -> None:
        """Begin, or go on from a `state()` that was saved with the players' present actions."""
        self.game.check()
        self._reset()
        if state is not None and next(iter(state["steps"])) != self.first_solver:
            state = None  # the user has chosen another solver, which begins at those actions
        if state is not None:
            self.steps = dict(state["steps"])
            self.handover = state["handover"]
            self.progress = Progress(**state["progress"])
        latest_solver = list(self.steps)[-1]
        with self.game.evaluating():
            # A user or a checkpoint may have left an action outside this game's action space.
            # A resumed one is otherwise left alone, since projecting it could change its rounding.
            self.game.learner.project_()
            if state is None or self.game.adversary.violations() > 0:
                self.game.adversary.project_()
            self._start_solver(latest_solver, None if state is None else state["solver"])

    def state(self) -> dict[str, Any]:
        """Return what `start` needs to go on, as tensors and plain values."""
        return {
            "steps": self.steps,
            "handover": self.handover,
            "progress": asdict(self.progress),
            "solver": self.solver.state(),
        }

    def step(self) -> None:
        """Take one step, hand over, or end."""
        with self.game.evaluating():
            if not self.solver.step():
                if not self.game.adversary.is_differentiable:  # whole edits put kinks everywhere
                    self.stop("finished", "no step lowers the learner's cost under the edits found")
                    return
                self._hand_over_or_stall("stalled: its line search found no step")
                return
            self.steps[self.solver.name] += 1
            self.progress.record_(self.certificate.gap)
            self._rule()

    def stop(self, status: Status, reason: str, reached_limit: bool = False) -> None:
        """End the run, unless it has ended."""
        if self.ending is None:
            self.ending = Ending(status, reason, reached_limit)

    def stop_at_limit(self) -> None:
        """End the run at a step limit, which is the usual end where there is no certificate."""
        reason = f"the limit of {sum(self.steps.values())} steps was reached"
        self.stop("finished" if self.certificate.local else "max_iter", reason, reached_limit=True)
        if self.certificate.local and self.certificate.is_claim:
            with self.game.evaluating():
                self.confirm()

    def result(self) -> Result:
        """Return the outcome of a run that has ended."""
        assert self.ending is not None
        with self.game.evaluating():
            strategy = self.solver.strategy()
            if not self.certificate.converged:  # `confirm` has done it otherwise
                self.game.set_mixture_(self.solver.mixed_action())
        return Result(
            status=self.ending.status,
            reason=self.ending.reason,
            reached_limit=self.ending.reached_limit,
            certificate=self.certificate,
            steps=dict(self.steps),
            handover=self.handover,
            strategy=strategy,
        )

    def withdraw(self, objection: str) -> None:
        """End the run without a certificate, however it had ended."""
        self.solver.certificate = withdrawn(self.certificate)
        reason = f"there is no certificate, because {objection}"
        self.ending = Ending("stalled", reason, reached_limit=False)

    def confirm(self) -> None:
        """End with a proof only if the players' public methods bear the solver out."""
        mixture = self.solver.mixed_action()
        if self.game.precision.is_narrower:  # the proof must hold for the weights that are kept
            self.game.precision.round_()
            self.solver.certificate = self.solver.certifier.certify(mixture)
            if not self.certificate.is_claim:
                self.withdraw("the learner's type rounds its weights too much: call .double()")
                return
        objection = self.solver.certifier.audit(self.certificate, mixture)
        if objection is not None:
            self.withdraw(objection)
        elif self.certificate.converged:
            self.game.set_mixture_(mixture)
            self.stop("converged", "the certificate holds")
        else:
            self.stop(
                "finished", "the follower's reply is certified; the leader's optimum is local"
            )

    def _reset(self) -> None:
        self.steps = {self.first_solver: 0}  # in the order in which the solvers ran
        self.handover = None
        self.ending = None
        self.progress = Progress()

    def _start_solver(self, name: str, state: dict[str, Any] | None) -> None:
        self.solver = choose_solver(self.game, name)(self.game, self.tol)
        self.game.set_mixture_(None)
        self.solver.start(state)
        self._rule()

    def _rule(self) -> None:
        certificate = self.certificate
        if certificate.gap <= self.tol and certificate.is_claim:
            self.confirm()
        elif certificate.gap <= self.tol:
            self.stop("finished", "local searches find no better action for either player")
        elif certificate.gap == math.inf:
            self.stop("stalled", "a cost is NaN or infinite")
        elif self._is_adversary_stuck():
            self.stop("stalled", NEEDS_PROX.format(name=type(self.game.adversary).__name__))
        elif sum(self.steps.values()) >= self.max_steps:
            self.stop_at_limit()
        elif self.progress.idle_steps >= self.solver.patience and not certificate.local:
            self._hand_over_or_stall(
                f"crawled: the gap did not halve in {self.progress.idle_steps} steps"
            )

    def _is_adversary_stuck(self) -> bool:
        """Whether its search falls short on a kink, which no further step would mend."""
        certificate = self.certificate
        allowed_regret = self.tol * max(1.0, abs(certificate.adversary_cost))
        falls_short = certificate.local and certificate.adversary_regret > allowed_regret
        return falls_short and needs_prox(self.game.adversary)

    def _hand_over_or_stall(self, cause: str) -> None:
        cause = f"{self.solver.name} {cause}, at a gap of {self.certificate.gap:.2g}"
        successor = self._successor()
        if not self.may_hand_over or successor.name in self.steps:
            learner = self.game.learner
            if needs_prox(learner):
                cause = f"{cause}; {NEEDS_PROX.format(name=type(learner).__name__)}"
            self.stop("stalled", cause)
            return
        self.handover = f"{cause}; {successor.name} went on from there"
        logger.info("Handover: %s", self.handover)
        self.steps[successor.name] = 0
        self.progress = Progress()
        self._start_solver(successor.name, None)

    def _successor(self) -> type[Solver]:
        """A penalty with kinks can make the reply jump, on which the other solvers stall."""
        if self.game.adversary.has_prox and Extragradient.unmet_need(self.game) is None:
            return Extragradient
        return choose_solver(self.game, "auto")
