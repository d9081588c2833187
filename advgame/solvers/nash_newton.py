"""The fast solver of the Nash game."""

from typing import Any

from torch import Tensor

from advgame.linalg.search import slope_search
from advgame.solvers.newton import Newton, Profile

RTOL = 0.1


class NashNewton(Newton):
    """Semismooth Newton steps on F, with the adversary's best response solved at each point."""

    kinds = ("nash",)

    def start(self, state: dict[str, Any] | None = None) -> None:
        action = self.learner.action()
        reply = self.reply_to(action)
        move = reply.settle() if state is None else reply.path.at(state["t"].to(action.device))
        self._accept(self.profile_of(action, reply, move, self.game.movable.with_rows(move.rows)))

    def state(self) -> dict[str, Any]:
        return {"t": self.profile.move.t}

    def step(self) -> bool:
        here = self.profile
        for anticipate in (True, False):
            direction = self.jacobian(here, anticipate).newton_step(
                here.position, here.field, self.box, RTOL
            )
            found = slope_search(self._evaluate, here, direction, self.box)
            if found is not None:
                self.step_size = found[1]
                self._accept(found[0])
                return True
        return False

    def _evaluate(self, action: Tensor) -> Profile:
        reply = self.reply_to(action)
        accuracy = min(1e-2, 0.1 * self.certificate.gap**0.5)
        move = reply.settle(self.profile.move.t, accuracy)
        return self.profile_of(action, reply, move, self.game.movable.with_rows(move.rows))

    def _accept(self, profile: Profile) -> None:
        self.profile, reply, move, moved = profile, profile.reply, profile.move, profile.moved
        self.learner.play_(profile.position)
        self.adversary.play_(self.adversary.action_of(move))
        cost, error, effort = (
            moved.total(moved.adversary_costs * part).item()
            for part in (reply.cost(move), reply.convex_error(move), move.penalty / reply.kappa)
        )
        regret = self.box.excess(profile.position, profile.field, self.learner.reg)
        costs = (profile.fit.cost, cost)
        self.certificate = self.game.certificate(self.tol, costs, (regret, error), effort)
