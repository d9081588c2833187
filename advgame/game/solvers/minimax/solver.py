"""The steps of the minimax solver, which put its parts together."""

from dataclasses import asdict, dataclass

import torch
from torch import Tensor

from advgame.game.game import Game
from advgame.game.linalg.search import value_search
from advgame.game.minimax import MINIMAX
from advgame.game.players.exact.path import PathMove
from advgame.game.players.exact.response import ResponseProblem
from advgame.game.solvers.minimax.bounds import WorstCase, find_worst_case, measure
from advgame.game.solvers.minimax.candidates import SLOTS, CandidateMoves
from advgame.game.solvers.minimax.direction import newton_direction
from advgame.game.solvers.minimax.mixture import Mixture
from advgame.game.solvers.minimax.smoothing import SmoothedPoint, Smoothing, total_learner_cost
from advgame.game.solvers.minimax.state import MinimaxState
from advgame.game.solvers.minimax.windows import find_windows, probe_margins
from advgame.game.solvers.newton import Continuation, Newton
from advgame.game.solvers.profile import Profile
from advgame.game.solvers.progress import Progress
from advgame.game.solvers.solver import SolverState
from advgame.game.strategy import MixedAction, Strategy

# A solve from zero starts at this λ+ per unit of ‖x‖², and at most this multiple of the true one.
FIRST_REG_PER_NORM = 0.003
MAX_REG_FACTOR = 30
# Each candidate's t is solved to this fraction of √gap, which is about the size of the next step.
RESPONSE_FRACTION = 0.01
MAX_RESPONSE_RTOL = 1e-2
# Inexact moves blur the smoothed cost by this multiple of the barrier, and this fraction of `tol`.
NOISE_PER_BARRIER = 5
NOISE_TOL_FRACTION = 1e-3
# A step that gains under these fractions of the cost, and of the smoothing's error, has settled.
SETTLED_FOR_CONTINUATION = 0.1
SETTLED_FOR_SMOOTHING = 0.3
SMOOTHING_TOL_FRACTION = 0.3  # of the tolerance, which the smoothing's error may keep
# Branch and bound may be loose by the largest of these fractions of the gap's other terms.
SLACK_OF_TOLERANCE = 0.1
SLACK_OF_SMOOTHING = 0.3
SLACK_OF_REGRET = 1e-4
# After a step this short it is tighter, since a maximum that is only just better may be the cause.
SHORT_STEP = 0.5
TIGHT_SLACK_OF_TOLERANCE = 0.01
MAX_IDLE_STEPS = 25
VANISHING_BARRIER = 1e-9


@dataclass(frozen=True)
class _SearchStart:
    """What a line search needs of the point that it starts from, which can then be freed."""

    position: Tensor
    gradient: Tensor
    value: float


@dataclass(frozen=True)
class _Played:
    """The mixture that the certificate speaks of, as tables of shape (rows, `SLOTS`)."""

    t: Tensor
    probabilities: Tensor


class MinimaxNewton(Newton):
    """Newton steps on the worst case, with each row's maximum smoothed by a `Mixture`.

    The smoothed cost is convex, and its gradient is that of θ0 against the mixture, which gives
    the lower bound. Branch and bound gives the upper one. A point takes several times the memory
    of the data, so each is dropped before the next is made.
    """

    kind = MINIMAX
    point: SmoothedPoint
    worst_case: WorstCase

    def __init__(self, game: Game, tol: float) -> None:
        super().__init__(game, tol)
        self.n_rows = max(1.0, game.movable.count())
        self.total_learner_cost = total_learner_cost(game.movable)
        self.probes = probe_margins(self.oracle.loss).to(game.movable.y)

    def start(self, state: SolverState | None = None) -> None:
        action = self.game.learner.action()
        row_problem = self.oracle.problem(action)
        if state is None:
            candidates = CandidateMoves.single(row_problem.local_minimum().t)
            candidates = candidates.within(find_windows(row_problem, self.probes))
            self.memory = MinimaxState(candidates, Smoothing.first(self.game.movable))
            if not action.any():  # from a large λ+ down, rows leave their kinks and seldom hit one
                first_reg = FIRST_REG_PER_NORM * self.mean_squared_norm()
                first_reg = min(first_reg, MAX_REG_FACTOR * self.reg)
                self.continuation = Continuation(max(0.0, first_reg - self.reg))
        else:
            self.memory = MinimaxState.restore(state, action.device)
            self.continuation = Continuation(**state["continuation"])
            self.progress = Progress(**state["progress"])
            self.step_size = state["step_size"]
        self._accept(self._evaluate(action, row_problem))

    def state(self) -> SolverState:
        return self.memory.export() | {
            "continuation": asdict(self.continuation),
            "progress": asdict(self.progress),
            "step_size": self.step_size,
        }

    def step(self) -> bool:
        origin = self.point.position
        reg = self.reg + self.continuation.extra_reg
        old_upper_bound = self._upper_bound()
        arrival = self._newton_step()
        if arrival is None:
            return False
        action, row_problem = arrival
        self.memory.damping.adapt_(self.step_size, reg)
        self._refresh_candidates(row_problem, float((action - origin).norm() / action.norm()))
        self._accept(self._evaluate(action, row_problem))
        self._guard_against_cycles(old_upper_bound, reg)
        return True

    def strategy(self) -> Strategy:
        is_played = self.played.probabilities > 0
        rows = is_played.nonzero()[:, 0]
        path = self.oracle.binding.path(self.game.learner.action()[:-1])
        moved = path.select(rows).at(self.played.t[is_played]).rows
        return Strategy(self.game.movable.ids[rows], self.played.probabilities[is_played], moved)

    def mixed_action(self) -> MixedAction | None:
        if self.certificate.pure:
            return None
        # Each row's likeliest move goes into the first action, its next into the second, and so on.
        probabilities, order = self.played.probabilities.sort(1, descending=True)
        t = self.played.t.gather(1, order)
        path = self.point.row_problem.path
        used = [k for k in range(SLOTS) if self.game.movable.total(probabilities[:, k]) > 0]
        return MixedAction(
            actions=[self.oracle.binding.action_of(path.at(t[:, k])) for k in used],
            probabilities=[probabilities[:, k] for k in used],
        )

    # One step, part by part.

    def _newton_step(self) -> tuple[Tensor, ResponseProblem] | None:
        """Lower the smoothed cost. Return the new action and the adversary's problem there."""
        memory = self.memory
        start = _SearchStart(self.point.position, self.point.gradient, self.point.value)
        memory.candidates = memory.candidates.updated(t=self.point.profile.move.t)
        memory.response_rtol = min(MAX_RESPONSE_RTOL, RESPONSE_FRACTION * self.certificate.gap**0.5)
        direction = newton_direction(
            self.game,
            self.oracle.learner,
            self.point,
            memory.candidates,
            memory.smoothing,
            memory.damping.value,
        )
        del self.point
        noise = (
            NOISE_PER_BARRIER * memory.smoothing.barrier
            + NOISE_TOL_FRACTION * self.tol * self.cost_scale
        )
        accepted = value_search(self._evaluate, start, direction.step, self.box, noise)
        if accepted is None:
            return None
        end, self.step_size = accepted
        profile = end.profile
        recentred = memory.candidates.recentred(profile.problem, profile.move, self.oracle.loss)
        memory.candidates = recentred.updated(dual_estimate=direction.dual_estimate)
        self._approach_true_game(end, predicted_gain=-float(direction.step @ start.gradient) / 2)
        return end.position, end.row_problem

    def _approach_true_game(self, point: SmoothedPoint, predicted_gain: float) -> None:
        """Lower the extra λ+ and the smoothing, once steps gain less than those distort."""
        memory = self.memory
        if predicted_gain < SETTLED_FOR_CONTINUATION * self.cost_scale:
            self.continuation.lower_(self.reg)
        if predicted_gain >= SETTLED_FOR_SMOOTHING * point.smoothing_error:
            return
        memory.candidates = memory.candidates.updated(prior=point.mixture.weights)
        memory.smoothing.update_slopes_(point, memory.candidates)
        is_too_smooth = point.smoothing_error > SMOOTHING_TOL_FRACTION * self.tol * self.cost_scale
        if is_too_smooth and not self.continuation.is_active:
            after_full_step = self.step_size == 1
            memory.smoothing.tighten_(point, self.n_rows, after_full_step, memory.is_cycling)

    def _refresh_candidates(self, row_problem: ResponseProblem, relative_step: float) -> None:
        """Add the moves that branch and bound found last time, and renew stale windows."""
        memory = self.memory
        memory.candidates = memory.candidates.with_extras(self.worst_case.missed, self.worst_case.t)
        if memory.windows.record_(relative_step, self.step_size, memory.is_cycling):
            memory.candidates = memory.candidates.within(find_windows(row_problem, self.probes))

    def _guard_against_cycles(self, old_upper_bound: float, reg: float) -> None:
        self.record_progress_()
        if self.progress.idle_steps >= MAX_IDLE_STEPS:
            self.memory.is_cycling = True
        if self.memory.is_cycling and self._upper_bound() > old_upper_bound:
            self.memory.damping.break_cycle_(reg)

    # The smoothed game at a point.

    def _evaluate(
        self, action: Tensor, row_problem: ResponseProblem | None = None
    ) -> SmoothedPoint:
        if row_problem is None:
            row_problem = self.oracle.problem(action)
        problem, move = self.memory.candidates.solve(row_problem, self.memory.response_rtol)
        return self._mix(action, row_problem, problem, move, self.memory.smoothing.barrier)

    def _mix(
        self,
        action: Tensor,
        row_problem: ResponseProblem,
        problem: ResponseProblem,
        move: PathMove,
        barrier: float,
    ) -> SmoothedPoint:
        """Weigh the candidates' `move` in their `problem`, and price the result for the learner."""
        candidates = self.memory.candidates
        groups = candidates.groups
        learner = self.oracle.learner
        costs = problem.cost(move)
        moved = self.game.movable.select(groups.membership, move.rows)
        deficits = moved.learner_costs * (costs - groups.min(costs)[groups.membership])
        rho = self.memory.smoothing.proximal_weights(self.game.movable, candidates)
        mixture = Mixture.of(deficits, barrier, rho, candidates.prior[candidates.alive], groups)

        moved = moved.weighted(mixture.weights)
        cost = learner.evaluate(action, [self.game.fixed, moved], [learner.loss, problem.loss])
        profile = Profile(problem, move, moved, problem.loss, cost, self.continuation.extra_reg)
        value = cost.value - profile.effort + moved.total(mixture.regulariser).item()
        value += self.continuation.extra_reg / 2 * float(action @ action)
        return SmoothedPoint(
            row_problem=row_problem,
            profile=profile,
            mixture=mixture,
            candidate_costs=costs,
            value=value,
            smoothing_error=moved.total(mixture.weights * deficits).item(),
        )

    # The certificate.

    def _accept(self, point: SmoothedPoint) -> None:
        """Make `point` the present iterate, and measure it."""
        self.cost_scale = max(1.0, point.profile.cost.value - point.profile.effort)
        groups = self.memory.candidates.groups
        self.worst_case = find_worst_case(point, groups, self.game.movable, self._slack(point))
        self._measure(point)
        if self.certificate.converged and not self.certificate.pure:
            self._drop_idle_moves()
        self._play()

    def _slack(self, point: SmoothedPoint) -> float:
        """Return how loose the upper bound may be, per unit of c+, without holding up the solve."""
        regret = self.oracle.learner.regret_bound(point.position, point.profile.cost.gradient)
        slack = max(
            SLACK_OF_TOLERANCE * self.tol * self.cost_scale,
            SLACK_OF_SMOOTHING * point.smoothing_error,
            SLACK_OF_REGRET * regret,
        )
        if 0 < self.step_size < SHORT_STEP:
            slack = min(slack, TIGHT_SLACK_OF_TOLERANCE * self.tol * self.cost_scale)
        return slack / self.total_learner_cost

    def _measure(self, point: SmoothedPoint) -> None:
        self.point = point
        measurement = measure(point, self.worst_case, self.oracle.learner, self.n_rows)
        self.certificate = self.certifier.certificate(measurement)

    def _drop_idle_moves(self) -> None:
        """Leave out the moves that only the barrier keeps in play, if the bounds still hold."""
        point = self.point
        profile = point.profile
        barrier = VANISHING_BARRIER * self.memory.smoothing.barrier
        self._measure(
            self._mix(point.position, point.row_problem, profile.problem, profile.move, barrier)
        )
        if not self.certificate.converged:
            self._measure(point)

    def _play(self) -> None:
        """Give the players the present iterate. An adversary who mixes holds its best response."""
        candidates = self.memory.candidates
        zeros = torch.zeros_like(candidates.t)
        self.played = _Played(
            t=zeros.masked_scatter(candidates.alive, self.point.profile.move.t),
            probabilities=zeros.masked_scatter(candidates.alive, self.point.mixture.weights),
        )
        t = self.worst_case.t
        if self.certificate.pure:
            t = (self.played.t * self.played.probabilities).sum(1)
        self.game.learner.play_(self.point.position)
        move = self.point.row_problem.path.at(t)
        self.game.adversary.play_(self.oracle.binding.action_of(move))

    def _upper_bound(self) -> float:
        assert self.certificate.upper is not None
        return self.certificate.upper
