"""The fast solver of the minimax game."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from advgame.game.certificate import Certificate
from advgame.game.strategy import Strategy
from advgame.linalg.groups import Groups
from advgame.linalg.search import value_search
from advgame.players.path import Move
from advgame.players.reply import Reply
from advgame.solvers.candidates import Candidates
from advgame.solvers.mixture import Mixture, Spread
from advgame.solvers.newton import Newton, Profile

RTOL = 0.05
BARRIER = 0.01  # the first μ, per unit of c+
WIDTH = 1.0  # the first width of a kink, in margins
NARROW = 0.8  # the factors that tighten the width and μ
COOL = 0.1
FIRST_REG = 0.003  # the continuation's first λ+, per unit of ‖x‖²
MAX_RISE = 30  # and at most this many times the true λ+
DRIFT = 0.05  # w may move by this share of its length before the windows are found afresh
IDLE_STEPS = 25
SCALARS = (
    "step_size",
    "barrier",
    "width",
    "surplus",
    "damping",
    "drift",
    "accuracy",
    "mark",
    "idle",
    "cycling",
)


class Outline(NamedTuple):
    """What a line search needs of the point that it starts from."""

    position: Tensor
    gradient: Tensor
    value: float


@dataclass
class Point:
    """The smoothed game at one action of the learner."""

    whole: Reply  # the adversary's problem, one line a row
    profile: Profile  # one line a candidate
    mixture: Mixture
    costs: Tensor
    value: float
    smoothing: float  # how far the mixture falls short of each row's best candidate

    @property
    def position(self) -> Tensor:
        return self.profile.position

    @property
    def gradient(self) -> Tensor:
        return self.profile.gradient


class MinimaxNewton(Newton):
    """Newton steps on the worst case, with each row's maximum smoothed by a `Mixture`.

    The smoothed cost is convex, and its gradient is that of θ0 against the mixture, which gives
    the lower bound. Branch and bound gives the upper one, whatever the candidates are.
    """

    kinds = ("minimax",)
    point: Point

    def start(self, state: dict[str, Any] | None = None) -> None:
        action, rows = self.learner.action(), self.game.movable
        self.count = max(1.0, rows.total(torch.ones_like(rows.y)).item())
        self.total_cost = rows.total(rows.learner_costs).item() or 1.0
        whole = self.reply_to(action)
        if state is None:
            self.barrier, self.width = BARRIER * self.total_cost / self.count, WIDTH
            self.damping, self.drift, self.accuracy, self.cycling = 0.0, 0.0, 1e-3, False
            if not action.any():  # from a large λ+ down, rows leave their kinks and seldom hit one
                reg = self.learner.reg
                self.surplus = max(0.0, min(FIRST_REG * self.row_size(), MAX_RISE * reg) - reg)
            self.candidates = Candidates.single(whole.settle().t).windowed(whole)
            self.pulls = torch.ones_like(rows.y)
        else:
            vars(self).update({name: state[name] for name in SCALARS})
            tables = {name: table.to(action.device) for name, table in state["rows"].items()}
            self.pulls, self.candidates = tables.pop("pulls"), Candidates(**tables)
        self._accept(self._evaluate(action, whole))

    def state(self) -> dict[str, Any]:
        rows = self.candidates.tables() | {"pulls": self.pulls}
        return {name: getattr(self, name) for name in SCALARS} | {"rows": rows}

    def step(self) -> bool:
        here = Outline(self.point.position, self.point.gradient, self.point.value)
        self.candidates = self.candidates.updated(t=self.point.profile.move.t)
        self.accuracy = min(1e-2, 0.01 * self.certificate.gap**0.5)
        direction, estimate = self._direction(self.point)
        del self.point  # a point is several times the size of the data, so only one lives
        noise = 5 * self.barrier + 1e-3 * self.tol * self.scale
        found = value_search(self._evaluate, here, direction, self.box, noise)
        if found is None:
            return False
        there, size = found
        reg, self.step_size = self.learner.reg + self.surplus, size
        # Levenberg's damping: short steps raise it, and full ones lower it.
        self.damping = self.damping / 2 if size == 1 else (self.damping + reg) / size**0.5 - reg
        centred = self.candidates.centred(there.profile.reply, there.profile.move)
        self.candidates = centred.updated(estimate=estimate)
        self._tighten(there, gain=-float(direction @ here.gradient) / 2)
        self.candidates = self.candidates.with_extras(self.missed, self.best)
        action, whole = there.position, there.whole
        del found, there
        self.drift += float((action - here.position).norm() / action.norm())
        if size < 0.2 or not (self.drift <= DRIFT or self.cycling):
            self.candidates, self.drift = self.candidates.windowed(whole), 0.0
        before = self.certificate.upper or 0.0
        self._accept(self._evaluate(action, whole))
        # Each step lowers another smoothed cost, so steps can cycle. Then the windows stay put,
        # and a rise of the true cost adds damping.
        self.count_step_()
        self.cycling |= self.idle >= IDLE_STEPS
        if self.cycling and (self.certificate.upper or 0.0) > before:
            self.damping = 3 * (self.damping + reg)
        return True

    def strategy(self) -> Strategy:
        played = self.weights > 0
        owners, t = self.owners[played], self.t[played]
        rows = self.reply_to(self.learner.action()).path.select(owners).at(t).rows
        return Strategy(self.game.movable.ids[owners], self.weights[played], rows)

    def _rho(self) -> Tensor:
        """A kink's slope jumps by about c+ × pull, so this ρ rounds it over `width` margins."""
        jumps = self.game.movable.learner_costs * self.pulls
        return self.width * jumps[self.candidates.groups.membership]

    def _evaluate(self, action: Tensor, whole: Reply | None = None) -> Point:
        whole = whole or self.reply_to(action)
        return self._mix(action, whole, *self.candidates.settle(whole, self.accuracy), self.barrier)

    def _mix(self, action: Tensor, whole: Reply, reply: Reply, move: Move, barrier: float) -> Point:
        candidates, groups, costs = self.candidates, self.candidates.groups, reply.cost(move)
        moved = self.game.movable.select(groups.membership, move.rows)
        deficits = moved.learner_costs * (costs - groups.min(costs)[groups.membership])
        mixture = Mixture.of(
            deficits, barrier, self._rho(), candidates.prior[candidates.alive], groups
        )
        weights = mixture.weights
        moved = replace(
            moved, learner_costs=moved.learner_costs * weights, stakes=moved.stakes * weights
        )
        profile = self.profile_of(action, reply, move, moved)
        value = profile.fit.cost - profile.effort + moved.total(mixture.bonus).item()
        value += self.surplus / 2 * float(action @ action)
        return Point(whole, profile, mixture, costs, value, moved.total(weights * deficits).item())

    def _direction(self, point: Point) -> tuple[Tensor, Tensor]:
        """Return the primal-dual Newton step, and the levels of the mixture that it predicts."""
        profile, levels, groups = point.profile, point.mixture.levels, self.candidates.groups
        estimate = self.candidates.estimate[self.candidates.alive]
        estimate = estimate.where(estimate > 0, levels)
        mobility = 1 / (self.barrier / (estimate * levels) + self._rho())
        pull = profile.loss.derivatives(profile.reply.margins - profile.move.drop)[0]
        scales = -pull * profile.moved.y * self.game.movable.learner_costs[groups.membership]
        rest = 1 - mobility / groups.broadcast_sum(mobility)
        traces = groups.broadcast_sum(mobility * rest * scales.square() * (profile.move.size + 1))
        lines = (traces > 0.1 * self.learner.reg).nonzero()[:, 0]
        rows = self.learner.design(profile.move.rows.take(lines), torch.ones_like(pull[lines]))
        spread = Spread(
            rows, scales[lines], mobility[lines], Groups(groups.membership[lines], groups.count)
        )
        system = self.jacobian(profile)
        system = replace(
            system, diagonal=system.diagonal + self.damping, terms=[*system.terms, spread]
        )
        direction = system.newton_step(profile.position, profile.gradient, self.box, RTOL)
        predicted = levels.index_add(0, lines, spread.shift(direction))
        return direction, predicted.clamp(min=0.1 * estimate).clamp(max=1)

    def _tighten(self, point: Point, gain: float) -> None:
        """Move the smoothed game towards the true one, if a step gained less than they differ."""
        groups = self.candidates.groups
        if gain < 0.1 * self.scale:
            self.lower_surplus_()
        if gain >= 0.3 * point.smoothing:
            return
        weights = point.mixture.weights
        self.candidates = self.candidates.updated(prior=weights)
        self.pulls = (-groups.min(-point.profile.move.t) / point.whole.kappa).clamp(min=1e-4)
        if self.surplus == 0 and point.smoothing > 0.3 * self.tol * self.scale:
            rivals = point.profile.moved.total((weights > 0).double()).item() - self.count
            if self.barrier * rivals > 0.2 * point.smoothing:
                self.barrier *= COOL
            elif self.step_size == 1:
                self.width *= NARROW

    def _accept(self, point: Point) -> None:
        whole, profile, groups = point.whole, point.profile, self.candidates.groups
        self.scale = max(1.0, profile.fit.cost - profile.effort)
        excess = self.box.suboptimality(point.position, profile.fit.gradient, self.learner.reg)
        slack = (
            max(0.1 * self.tol * self.scale, 0.3 * point.smoothing, 1e-4 * excess) / self.total_cost
        )
        if 0 < self.step_size < 0.5:  # a maximum that is only just better may be what cut the step
            slack = min(slack, 0.01 * self.tol * self.scale / self.total_cost)
        true_costs = replace(profile.reply, loss=whole.loss).cost(profile.move)
        self.best, floor = whole.search(groups.membership, profile.move, true_costs, slack)
        self.missed = groups.min(point.costs) - floor > 2 * slack
        least = self.game.movable.total(self.game.movable.learner_costs * floor).item()
        self.point, self.certificate = point, self._certificate(point, true_costs, least)
        if self.certificate.converged and not self.certificate.pure:
            # Leave out the moves that only the barrier keeps in play, if the bounds still hold.
            sharp = self._mix(
                point.position, whole, profile.reply, profile.move, 1e-9 * self.barrier
            )
            if (certificate := self._certificate(sharp, true_costs, least)).converged:
                self.point, self.certificate = sharp, certificate
        self.owners, self.t = groups.membership, profile.move.t
        self.weights = self.point.mixture.weights
        self.learner.play_(point.position)
        self.adversary.make_(whole.path.at(self.best))

    def _certificate(self, point: Point, true_costs: Tensor, least: float) -> Certificate:
        """`least` bounds the adversary's cost from below."""
        profile = point.profile
        cost = profile.expected(true_costs)
        shortfall = max(0.0, profile.expected(point.costs) - cost)  # of the flatter losses
        excess = self.box.suboptimality(point.position, profile.fit.gradient, self.learner.reg)
        moves = profile.moved.total((point.mixture.weights > 0).double()).item()
        costs = (profile.fit.cost + shortfall, cost)
        regrets = (excess + shortfall, max(0.0, cost - least))
        return self.game.certificate(self.tol, costs, regrets, profile.effort, moves <= self.count)
