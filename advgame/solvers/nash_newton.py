"""The fast solver of the Nash game."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from advgame.linalg.search import slope_search
from advgame.solvers.newton import Newton, Profile

RTOL = 0.2
IDLE_STEPS = 20
SCALARS = ("surplus", "stuck", "mark", "idle")


class NashNewton(Newton):
    """Semismooth Newton steps on F, with the adversary's best response solved at each point.

    Nothing proves that this converges, so it has two ways out. Where J is nearly singular, it
    takes a step with the adversary's efforts held still. After `IDLE_STEPS` without progress it
    raises λ+, which makes the game easy, and follows the equilibrium back down.
    """

    kinds = ("nash",)
    profile: Profile

    def start(self, state: dict[str, Any] | None = None) -> None:
        action = self.learner.action()
        reply = self.reply_to(action)
        self.stuck = False
        if state is None:
            move = reply.settle()
        else:
            vars(self).update({name: state[name] for name in SCALARS})
            move = reply.path.at(state["rows"]["t"].to(action.device))
        self._accept(self.profile_of(action, reply, move, self.game.movable.with_rows(move.rows)))

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SCALARS} | {
            "rows": {"t": self.profile.move.t}
        }

    def step(self) -> bool:
        here, gap = self.profile, self.certificate.gap
        # The last step need be no more exact than the tolerance asks.
        rtol = max(RTOL, 0.5 * (self.tol / gap) ** 0.5)
        for anticipate in (not self.stuck, self.stuck):
            direction = self._direction(anticipate, rtol)
            if found := slope_search(self._evaluate, here, direction, self.box, not anticipate):
                break
        else:
            return False
        there, self.step_size = found
        self._accept(there)
        self.stuck = anticipate and abs(self.certificate.gap / gap - 1) < 0.1
        self._continue(gain=-float(direction @ here.gradient) / 2)
        return True

    def _direction(self, anticipate: bool, rtol: float) -> Tensor:
        here = self.profile
        return self.jacobian(here, anticipate).newton_step(
            here.position, here.gradient, self.box, rtol
        )

    def _continue(self, gain: float) -> None:
        """Begin a continuation in λ+, or take it one stage down."""
        self.count_step_()
        if self.idle >= IDLE_STEPS:
            self.surplus = max(10 * self.learner.reg, 0.03 * self.row_size())
        elif gain < 0.01 * self.profile.fit.cost:
            self.lower_surplus_()
        self.profile = replace(self.profile, surplus=self.surplus)

    def _evaluate(self, action: Tensor) -> Profile:
        reply = self.reply_to(action)
        accuracy = min(1e-2, 0.1 * self.certificate.gap**0.5)
        move = reply.settle(self.profile.move.t, accuracy)
        return self.profile_of(action, reply, move, self.game.movable.with_rows(move.rows))

    def _accept(self, profile: Profile) -> None:
        self.profile, reply, move = profile, profile.reply, profile.move
        self.learner.play_(profile.position)
        self.adversary.make_(move)
        costs = (profile.fit.cost, profile.expected(reply.cost(move)))
        excess = self.box.suboptimality(profile.position, profile.fit.gradient, self.learner.reg)
        regrets = (excess, profile.expected(reply.convex_error(move)))
        self.certificate = self.game.certificate(self.tol, costs, regrets, profile.effort)
