"""The steps of the budget solver."""

from dataclasses import asdict, dataclass

import torch
from torch import Tensor

from advgame.game.game import Game
from advgame.game.linalg.search import value_search
from advgame.game.minimax import MINIMAX
from advgame.game.players.budget.oracle import MIN_SMOOTHING, BudgetOracle
from advgame.game.solvers.budget.hessian import Hessian
from advgame.game.solvers.budget.point import Point
from advgame.game.solvers.solver import Solver, SolverState

FIRST_SMOOTHING = 0.1
WARM_SMOOTHING = 0.03  # for a solve that starts from an earlier solution
SMOOTHING_FACTORS = (0.2, 0.7)  # the least and the most that one stage leaves of μ
FACTOR_AFTER_A_MISS = 0.5
# μ is lowered once a step promises less than this fraction of what μ adds to the gap.
SETTLED_GAIN = 0.05
# μ = 0 is within reach once μ's part of the gap is below this factor × tol to this power.
REACH_FACTOR = 1.5
REACH_POWER = 0.7
GRADIENT_TOL_FRACTION = 0.4  # of the tolerance, which the gradient's part of the gap may keep then
# After so many steps at one μ, it is raised by one factor and `SETTLED_GAIN` is lowered by another.
MAX_STAGE_STEPS = 40
BACKWARD_FACTOR = 16
STRICTER_FACTOR = 0.2
NEWTON_RTOL = 0.1
EXTRAPOLATION_RTOL = 0.02
NOISE = 1e-10  # of the smoothed cost
RADIUS_GROWTH = 2.0  # after a full step
MIN_RADIUS_FACTOR = 0.4  # after a short one
MIN_RADIUS = 1e-14
MAX_RADIUS_PER_SMOOTHING = 2.0


@dataclass
class _Memory:
    """`radius` is about how far one step may move a weight. `is_settled` calls for a lower μ."""

    smoothing: float
    radius: float
    settled_gain: float
    is_settled: bool = False
    steps_at_this_smoothing: int = 0


class BudgetNewton(Solver):
    """Semismooth Newton steps on the worst case, whose best edits are smoothed by a falling μ.

    The exact best edits give the upper bound. The smoothed ones are allowed too, so the least that
    the learner can pay against them is a lower bound. That one errs only by about μ², while the
    weights err by μ. So in the end the learner plays the weights that are extrapolated to μ = 0.
    """

    name = "newton"
    kind = MINIMAX
    patience = 500  # the gap jumps whenever μ falls

    def __init__(self, game: Game, tol: float) -> None:
        super().__init__(game, tol)
        oracle = game.adversary.oracle(game.learner, game.movable)
        assert isinstance(oracle, BudgetOracle)
        self.oracle = oracle
        self.box = oracle.learner.box

    @classmethod
    def unmet_need(cls, game: Game) -> str | None:
        if isinstance(game.adversary.oracle(game.learner, game.movable), BudgetOracle):
            return None
        return "it needs the oracle of a budget adversary"

    def start(self, state: SolverState | None = None) -> None:
        action = self.game.learner.action()
        if state is None:
            smoothing = WARM_SMOOTHING if action.any() else FIRST_SMOOTHING
            self.memory = _Memory(smoothing, smoothing, SETTLED_GAIN)
            self._accept(self._evaluate(action))
            return
        self.memory = _Memory(**state["memory"])
        position = self.box.project(state["position"].to(action))
        self._accept(self._evaluate(position))
        if not torch.equal(action, position):  # it was saved after the extrapolation
            self._play_if_certified(action)

    def state(self) -> SolverState:
        return {"memory": asdict(self.memory), "position": self.point.position}

    def step(self) -> bool:
        if self.memory.is_settled:
            self._leave_stage()
            return True
        is_slow = self.memory.steps_at_this_smoothing >= MAX_STAGE_STEPS
        if is_slow and self.memory.smoothing < WARM_SMOOTHING:
            self._go_back()
            return True
        return self._descend()

    def _descend(self) -> bool:
        """Take a damped Newton step at the present μ."""
        start = self.point
        memory = self.memory
        hessian = Hessian(start, memory.radius)
        direction = hessian.step(start.gradient, NEWTON_RTOL)

        # A step that damping holds back promises less than there is to gain.
        slope = -float(direction @ start.gradient)
        damped_slope = float(hessian.damping @ direction[:-1].square())
        undamped_share = 1 - damped_slope / slope if slope > 0 else 1.0
        noise = NOISE * abs(start.value)
        accepted = value_search(self._evaluate, start, direction, self.box, noise, hessian.bent)
        end, self.step_size = (start, 0.0) if accepted is None else accepted
        self._accept(end)

        factor = RADIUS_GROWTH if self.step_size == 1 else max(self.step_size, MIN_RADIUS_FACTOR)
        memory.radius = min(factor * memory.radius, MAX_RADIUS_PER_SMOOTHING * memory.smoothing)
        memory.steps_at_this_smoothing += 1
        if end.smoothing_error <= self._reach():
            allowed_error = GRADIENT_TOL_FRACTION * self.tol * max(1.0, end.value)
            memory.is_settled = end.gradient_error <= allowed_error
        else:
            small_gain = memory.settled_gain * undamped_share * end.smoothing_error
            memory.is_settled = slope / 2 < small_gain
        return memory.radius > MIN_RADIUS

    def _leave_stage(self) -> None:
        """Follow the tangent of the path of solutions: to μ = 0, if that ends the solve."""
        point = self.point
        memory = self.memory
        hessian = Hessian(point, memory.radius)
        self.step_size = 1.0
        if point.smoothing_error <= self._reach():
            tangent = hessian.tangent(EXTRAPOLATION_RTOL)
            if self._play_if_certified(self.box.project(point.position + tangent)):
                return
            factor = FACTOR_AFTER_A_MISS
        else:
            tangent = hessian.tangent(NEWTON_RTOL)
            least_factor, most_factor = SMOOTHING_FACTORS
            factor = max(least_factor, most_factor * self._reach() / point.smoothing_error)
        factor = max(factor, MIN_SMOOTHING / memory.smoothing)
        radius = memory.radius / RADIUS_GROWTH
        self.memory = _Memory(factor * memory.smoothing, radius, memory.settled_gain)
        self._accept(self._evaluate(self.box.project(point.position + (1 - factor) * tangent)))

    def _go_back(self) -> None:
        """Raise μ again, and ask more of each stage.

        Thousands of words share a level, which moves by about μ a step. So a level that was still
        on its way when μ fell would take hundreds of steps to arrive.
        """
        memory = self.memory
        smoothing = min(BACKWARD_FACTOR * memory.smoothing, WARM_SMOOTHING)
        self.memory = _Memory(smoothing, smoothing, STRICTER_FACTOR * memory.settled_gain)
        self._accept(self._evaluate(self.point.position))

    def _reach(self) -> float:
        """Return the smoothing's error from which the extrapolation tends to close the gap."""
        return REACH_FACTOR * self.tol**REACH_POWER * max(1.0, self.point.value)

    def _evaluate(self, action: Tensor) -> Point:
        return Point.at(action, self.memory.smoothing, self.oracle, self.game.fixed)

    def _accept(self, point: Point) -> None:
        """Make `point` the present iterate."""
        self.point = point
        self.game.learner.play_(point.position)
        self.game.adversary.play_(point.reply.action())
        self.certificate = self.certifier.certificate(point.measurement)

    def _play_if_certified(self, action: Tensor) -> bool:
        """Let the learner play `action` against the present edits, if that closes the gap."""
        certificate = self.certifier.certificate(self.point.measured_against(action))
        if certificate.converged:
            self.certificate = certificate
            self.game.learner.play_(action)
        return certificate.converged
