"""The fast solver of the Nash game."""

from dataclasses import asdict, replace

from torch import Tensor

from advgame.game.certificate import Measurement
from advgame.game.linalg.search import slope_search
from advgame.game.nash import NASH
from advgame.game.players.exact.path import PathMove
from advgame.game.players.exact.response import ResponseProblem
from advgame.game.solvers.jacobian import jacobian
from advgame.game.solvers.newton import Continuation, Newton
from advgame.game.solvers.profile import Profile
from advgame.game.solvers.progress import Progress
from advgame.game.solvers.solver import SolverState

NEWTON_RTOL = 0.2  # of the linear system
LAST_STEP_MARGIN = 0.5  # the last step aims at this fraction of the gradient that `tol` allows
# The adversary's t is solved to this fraction of √gap, which is about the size of the next step.
RESPONSE_FRACTION = 0.1
MAX_RESPONSE_RTOL = 1e-2
STUCK_CHANGE = 0.1  # a step that changes the gap by a smaller fraction has met a singular Jacobian
MAX_IDLE_STEPS = 20
# A continuation begins at the larger of these multiples of λ+, and of the rows' squared norm.
CONTINUATION_PER_REG = 10
CONTINUATION_PER_NORM = 0.03
SETTLED_GAIN = 0.01  # a stage ends when a step gains less than this fraction of θ+


class NashNewton(Newton):
    """Semismooth Newton steps on F, with the adversary's best response solved at each point.

    Nothing proves that this converges, so it has two ways out. Where J is nearly singular, it
    takes a step with each row's t held still. After `MAX_IDLE_STEPS` without progress it raises
    λ+, which makes the game easy, and follows the equilibrium back down.
    """

    kind = NASH
    profile: Profile

    def start(self, state: SolverState | None = None) -> None:
        action = self.game.learner.action()
        problem = self.oracle.problem(action)
        if state is None:
            self.is_stuck = False
            move = problem.local_minimum()
        else:
            self.is_stuck = state["is_stuck"]
            self.continuation = Continuation(**state["continuation"])
            self.progress = Progress(**state["progress"])
            move = problem.path.at(state["rows"]["t"].to(action.device))
        self._accept(self._profile(action, problem, move))

    def state(self) -> SolverState:
        return {
            "is_stuck": self.is_stuck,
            "continuation": asdict(self.continuation),
            "progress": asdict(self.progress),
            "rows": {"t": self.profile.move.t},
        }

    def step(self) -> bool:
        # Try the kind of step that suits the last one's outcome, and then the other kind.
        return self._try_step(hold_t=self.is_stuck) or self._try_step(hold_t=not self.is_stuck)

    def _try_step(self, hold_t: bool) -> bool:
        start = self.profile
        old_gap = self.certificate.gap
        # The gap is about ‖F‖², so the last step need be no more exact than √(tol / gap).
        rtol = max(NEWTON_RTOL, LAST_STEP_MARGIN * (self.tol / old_gap) ** 0.5)
        system = jacobian(self.oracle.learner, self.game.fixed, start, hold_t)
        direction = system.newton_step(start.position, start.gradient, self.box, rtol)
        del system  # it is as large as the data
        accepted = slope_search(self._evaluate, start, direction, self.box, grow=hold_t)
        if accepted is None:
            return False
        end, self.step_size = accepted
        self._accept(end)
        self.is_stuck = not hold_t and abs(self.certificate.gap / old_gap - 1) < STUCK_CHANGE
        self._update_continuation(predicted_gain=-float(direction @ start.gradient) / 2)
        return True

    def _update_continuation(self, predicted_gain: float) -> None:
        self.record_progress_()
        if self.progress.idle_steps >= MAX_IDLE_STEPS:
            rescue = max(
                CONTINUATION_PER_REG * self.reg, CONTINUATION_PER_NORM * self.mean_squared_norm()
            )
            self.continuation = Continuation(rescue)
        elif predicted_gain < SETTLED_GAIN * self.profile.cost.value:
            self.continuation.lower_(self.reg)
        self.profile = replace(self.profile, extra_reg=self.continuation.extra_reg)

    def _evaluate(self, action: Tensor) -> Profile:
        problem = self.oracle.problem(action)
        rtol = min(MAX_RESPONSE_RTOL, RESPONSE_FRACTION * self.certificate.gap**0.5)
        return self._profile(action, problem, problem.local_minimum(self.profile.move.t, rtol))

    def _profile(self, action: Tensor, problem: ResponseProblem, move: PathMove) -> Profile:
        learner = self.oracle.learner
        moved = self.game.movable.with_rows(move.rows)
        cost = learner.evaluate(action, [self.game.fixed, moved])
        return Profile(problem, move, moved, learner.loss, cost, self.continuation.extra_reg)

    def _accept(self, profile: Profile) -> None:
        """Make `profile` the present iterate, and measure it."""
        self.profile = profile
        problem = profile.problem
        self.game.learner.play_(profile.position)
        self.game.adversary.play_(self.oracle.binding.action_of(profile.move))
        learner_regret = self.oracle.learner.regret_bound(profile.position, profile.cost.gradient)
        measurement = Measurement(
            learner_cost=profile.cost.value,
            adversary_cost=profile.adversary_total(problem.cost(profile.move)),
            learner_regret=learner_regret,
            adversary_regret=profile.adversary_total(problem.convex_error(profile.move)),
            effort=profile.effort,
        )
        self.certificate = self.certifier.certificate(measurement)
