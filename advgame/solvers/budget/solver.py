"""The steps of the budget solver."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from advgame.game.certificate import Measurement
from advgame.game.game import Game
from advgame.game.minimax import MINIMAX
from advgame.linalg.search import value_search
from advgame.linalg.system import Gram, NewtonSystem, Term
from advgame.margin_loss import MarginLoss
from advgame.players.budget.oracle import MIN_SMOOTHING, BudgetOracle, Reply
from advgame.players.exact.linear import LearnerCost
from advgame.solvers.budget.floor import Floor
from advgame.solvers.solver import Solver, SolverState

FIRST_SMOOTHING = 1.0
WARM_SMOOTHING = 0.03  # for a solve that starts from an earlier solution
SMOOTHING_FACTORS = (0.25, 0.7)  # the least and the most that one stage leaves of μ
# μ is lowered once a step promises less than this fraction of what μ adds to the gap.
SETTLED_GAIN = 0.015
SMOOTHING_TOL_FRACTION = 0.6  # of the tolerance, which μ's part of the gap may keep
# After so many steps at one μ, it is raised by one factor and `SETTLED_GAIN` is lowered by another.
MAX_STAGE_STEPS = 40
BACKWARD_FACTOR = 16
STRICTER_FACTOR = 0.2
NEWTON_RTOL = 0.07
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


@dataclass(frozen=True)
class _ShiftedLoss(MarginLoss):
    """ℓ(margin + shift), with one shift a row."""

    loss: MarginLoss
    shifts: Tensor

    def value(self, margins: Tensor) -> Tensor:
        return self.loss.value(margins + self.shifts)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        return self.loss.derivatives(margins + self.shifts)


@dataclass(frozen=True)
class _Point(LearnerCost):
    """The smoothed cost at one action. Each row's margin is raised by its `allowance`."""

    reply: Reply
    allowances: Tensor


class _Direction(NamedTuple):
    """A Newton step. Each word's `curvature` has its `damping`, and leaves the bands out."""

    step: Tensor
    damping: Tensor
    curvature: Tensor


class BudgetNewton(Solver):
    """Semismooth Newton steps on the worst case, whose best edits are smoothed by a falling μ.

    The exact best edits give the upper bound. The smoothed ones are allowed too, so the least that
    the learner can pay against them is a lower bound.
    """

    name = "newton"
    kind = MINIMAX
    patience = 500  # the gap jumps whenever μ falls

    def __init__(self, game: Game, tol: float) -> None:
        super().__init__(game, tol)
        oracle = game.adversary.oracle(game.learner, game.movable)
        assert isinstance(oracle, BudgetOracle)
        self.oracle = oracle
        self.learner = oracle.learner

    @classmethod
    def unmet_need(cls, game: Game) -> str | None:
        if isinstance(game.adversary.oracle(game.learner, game.movable), BudgetOracle):
            return None
        return "it needs the oracle of a budget adversary"

    def start(self, state: SolverState | None = None) -> None:
        action = self.game.learner.action()
        smoothing = WARM_SMOOTHING if action.any() else FIRST_SMOOTHING
        self.memory = (
            _Memory(smoothing, smoothing, SETTLED_GAIN) if state is None else _Memory(**state)
        )
        self._accept(self._evaluate(action))

    def state(self) -> SolverState:
        return asdict(self.memory)

    def step(self) -> bool:
        if self.memory.is_settled:
            self._sharpen()
            return True
        is_slow = self.memory.steps_at_this_smoothing >= MAX_STAGE_STEPS
        if is_slow and self.memory.smoothing < WARM_SMOOTHING:
            self._go_back()
            return True
        return self._descend()

    def _go_back(self) -> None:
        """Raise μ again, and ask more of each stage.

        Thousands of words share a level, which moves by about μ a step. So a level that was still
        on its way when μ fell would take hundreds of steps to arrive.
        """
        memory = self.memory
        smoothing = min(BACKWARD_FACTOR * memory.smoothing, WARM_SMOOTHING)
        self.memory = _Memory(smoothing, smoothing, STRICTER_FACTOR * memory.settled_gain)
        self._accept(self._evaluate(self.point.position))

    def _descend(self) -> bool:
        """Take a damped Newton step at the present μ."""
        start = self.point
        memory = self.memory
        box = self.learner.box
        floor = self._floor()
        direction, damping, curvatures = self._solve(self._band_hessian(), start.gradient, floor)

        def bend(step: Tensor) -> Tensor:
            return torch.cat([floor.bent(step[:-1], curvatures), step[-1:]])

        # A step that damping holds back promises less than there is to gain.
        slope = -float(direction @ start.gradient)
        undamped_share = 1 - float(damping @ direction[:-1].square()) / slope if slope > 0 else 1.0
        noise = NOISE * abs(start.value)
        accepted = value_search(self._evaluate, start, direction, box, noise, bend)
        end, self.step_size = (start, 0.0) if accepted is None else accepted
        self._accept(end)

        factor = RADIUS_GROWTH if self.step_size == 1 else max(self.step_size, MIN_RADIUS_FACTOR)
        memory.radius = min(factor * memory.radius, MAX_RADIUS_PER_SMOOTHING * memory.smoothing)
        memory.steps_at_this_smoothing += 1
        memory.is_settled = (
            slope / 2 < memory.settled_gain * undamped_share * self.smoothing_error
            and self.smoothing_error > self._allowed_smoothing_error()
            and memory.smoothing > MIN_SMOOTHING
        )
        return memory.radius > MIN_RADIUS

    def _sharpen(self) -> None:
        """Lower μ, and move the weights along the tangent of the path of solutions.

        At fixed weights, a lower μ multiplies the edits within each band by the same factor. That
        changes the gradient by a multiple of the bands' Hessian times the weights.
        """
        start = self.point
        memory = self.memory
        least_factor, most_factor = SMOOTHING_FACTORS
        wanted_factor = most_factor * self._allowed_smoothing_error() / self.smoothing_error
        factor = max(least_factor, wanted_factor, MIN_SMOOTHING / memory.smoothing)
        bands = self._band_hessian()
        field = (1 - factor) * bands.product(start.position)
        box = self.learner.box
        direction = self._solve(bands, field, self._floor()).step
        self.memory = _Memory(
            factor * memory.smoothing, memory.radius / RADIUS_GROWTH, memory.settled_gain
        )
        self.step_size = 1.0
        self._accept(self._evaluate(box.project(start.position + direction)))

    def _floor(self) -> Floor:
        reduce = self.game.movable.reduce
        return Floor(self.point.reply, self.oracle.prices, self.weighted_slopes, reduce)

    def _solve(self, bands: NewtonSystem, field: Tensor, floor: Floor) -> _Direction:
        """Solve Newton's system, with each word's curvature raised to |gradient| / radius.

        A rare word meets no curvature until it enters a band, and would shoot far past it.
        """
        point = self.point
        wanted = point.gradient[:-1].abs() / (self.memory.radius + floor.depths())
        damping = (wanted - bands.diagonal[:-1] - self.learner.reg).clamp(min=0)
        smooth = self._smooth_hessian(functional.pad(damping, (0, 1)))
        hessian = NewtonSystem(
            smooth.diagonal + bands.diagonal, smooth.terms + bands.terms, bands.reduce
        )
        hessian.row_diagonal = smooth.row_diagonal  # the bands' terms hardly add to it
        at_floor = (bands.diagonal > 0) & (point.position < 0)
        at_ceiling = (bands.diagonal > smooth.diagonal) & (point.position > 0)
        step = hessian.newton_step(
            point.position, field, self.learner.box, NEWTON_RTOL, [at_floor, at_ceiling]
        )
        return _Direction(step, damping, (smooth.diagonal + smooth.row_diagonal)[:-1])

    def _allowed_smoothing_error(self) -> float:
        return SMOOTHING_TOL_FRACTION * self.tol * max(1.0, self.point.value)

    def _evaluate(self, action: Tensor) -> _Point:
        reply = self.oracle.reply(action, self.memory.smoothing)
        allowances = reply.smoothing_allowance()
        moved = self.game.movable.with_rows(reply.edited_rows)
        losses = [self.learner.loss, _ShiftedLoss(self.learner.loss, allowances)]
        cost = self.learner.evaluate(action, [self.game.fixed, moved], losses)
        return _Point(**vars(cost), reply=reply, allowances=allowances)

    def _smooth_hessian(self, damping: Tensor) -> NewtonSystem:
        """Return what the loss's curvature and the regulariser give, at fixed edits."""
        fixed_curvatures, moved_curvatures = self.point.curvatures
        edited_rows = self.point.reply.rough_rows
        edited = self.learner.with_constant(edited_rows, torch.ones_like(moved_curvatures))
        terms: list[Term] = [
            self.learner.hessian_term(self.game.fixed, fixed_curvatures),
            Gram(edited, moved_curvatures),
        ]
        return NewtonSystem(damping + self.learner.reg, terms, self.game.movable.reduce)

    def _band_hessian(self) -> NewtonSystem:
        """Within a band, a moves by (diag(1 / price) − 1 1ᵀ / Σ price) / μ for a change in gains.

        The second term keeps the budget, and is absent where the budget is not used up.
        """
        reply = self.point.reply
        movable = self.game.movable
        terms: list[Term] = []
        stiffness = self.weighted_slopes * reply.rows.factors / self.memory.smoothing
        diagonal = torch.zeros_like(self.point.position)
        for ranking, edits in zip(reply.rankings, reply.edits, strict=True):
            band = ranking.band(edits)
            is_spent = edits.levels > 0
            n_in_band = band.matvec(torch.ones_like(reply.weights))
            can_move = n_in_band > is_spent + 0.5  # a lone word in a spent budget cannot
            diagonal[:-1] += band.rmatvec(stiffness.where(can_move, 0)) / self.oracle.prices
            weights = (-stiffness / edits.band[:, 0]).where(can_move & is_spent, 0)
            terms.append(Gram(self.learner.with_constant(band, torch.zeros_like(weights)), weights))
        return NewtonSystem(movable.reduce(diagonal).clamp(min=0), terms, movable.reduce)

    def _accept(self, point: _Point) -> None:
        """Make `point` the present iterate, and measure it.

        The loss lies above its tangent at the smoothed margin, so with the slopes p there
        θ+(w′, a) ≥ smoothed θ+ + Σ p × allowance + gradient·(w′ − w) + λ+/2 ‖w′ − w‖².
        """
        self.point = point
        reply = point.reply
        movable = self.game.movable
        self.game.learner.play_(point.position)
        self.game.adversary.play_(reply.action())

        clean_margins = self.learner.margins(point.position, movable)
        margins = clean_margins - sum(reply.drops)
        smoothed_margins = margins + point.allowances
        self.weighted_slopes = movable.learner_costs * self.learner.loss.slope(smoothed_margins)
        loss = self.oracle.total_loss(margins)
        worst_loss = self.oracle.total_loss(clean_margins - reply.worst_drop())
        learner_cost = point.value - self.oracle.total_loss(smoothed_margins) + loss
        tangent_cost = point.value + movable.total(self.weighted_slopes * point.allowances).item()
        # With 0 as its second argument, `max` passes a NaN on.
        understated = max(learner_cost - tangent_cost, 0.0)
        adversary_regret = max(worst_loss - loss, 0.0)
        self.smoothing_error = understated + adversary_regret
        measurement = Measurement(
            learner_cost=learner_cost,
            adversary_cost=-loss,
            learner_regret=understated + self.learner.regret_bound(point.position, point.gradient),
            adversary_regret=adversary_regret,
            effort=0.0,
        )
        self.certificate = self.certifier.certificate(measurement)
