"""Issues a game's certificates, and checks a solver's claims against the players themselves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from torch import Tensor

from advgame.game.certificate import Certificate, Measurement
from advgame.game.linalg.box import Box
from advgame.game.players.batch import Batch
from advgame.game.players.player import FEASIBLE_RTOL, Response
from advgame.game.strategy import MixedAction

if TYPE_CHECKING:
    from advgame.game.game import Game

# The fractions of the tolerance that an inexact best response may use up: within a solver's step,
# and in a final measurement, which must not fail a solution that has only just passed.
STEP_TOL_FRACTION = 1e-2
FINAL_TOL_FRACTION = 1e-4
# A solver's costs may differ from the players' own by this fraction of `tol`, and by rounding.
AUDIT_TOL_FRACTION = 0.1
ROUNDING = 1e-9
FLOAT32_RTOL = 2e-7  # by which a bound such as 0.1 is missed in that type


@dataclass(frozen=True)
class BestResponses:
    """Both best responses to the present strategies, and the certificate that they give."""

    learner_action: Tensor
    adversary_action: Tensor
    certificate: Certificate


@dataclass(frozen=True)
class _ActualCosts:
    """What the players' own methods make of their strategies."""

    faced: list[Batch]
    learner_cost: float
    adversary_cost: float
    effort: float


class Certifier:
    """Holds a game's players to the tolerance `tol`.

    Where a method takes a `mixture`, that is the adversary's strategy in place of its present
    action.
    """

    def __init__(self, game: "Game", tol: float) -> None:
        self.game = game
        self.tol = tol
        self.is_exact = game.is_exact
        self.is_unique = self.is_exact and game.kind.is_unique(game)
        self._learner_box = _learner_box(game)

    def certificate(self, measurement: Measurement) -> Certificate:
        """Judge a measurement of allowed actions."""
        gap = self.game.kind.gap(measurement)
        is_finite = all(map(math.isfinite, vars(measurement).values()))
        relative_gap = gap.relative if is_finite else math.inf
        is_local = not self.is_exact or self.game.kind.has_leader
        allowed_regret = self.tol * max(1.0, abs(measurement.adversary_cost))
        is_best_reply = is_finite and measurement.adversary_regret <= allowed_regret
        return Certificate(
            converged=not is_local and relative_gap <= self.tol,
            reply_certified=self.is_exact and (is_best_reply or relative_gap <= self.tol),
            gap=relative_gap,
            tol=self.tol,
            local=is_local,
            unique=self.is_unique,
            lower=gap.lower,
            upper=gap.upper,
            **vars(measurement),
        )

    def adversary_response(self, tol_fraction: float = STEP_TOL_FRACTION) -> Response:
        """Return the adversary's best response to the learner's present action."""
        game = self.game
        response = game.adversary.best_response(game.learner, game.movable, tol_fraction * self.tol)
        return game.adversary.checked(response)

    def learner_response(
        self, faced: list[Batch], tol_fraction: float = STEP_TOL_FRACTION
    ) -> Response:
        """Return the learner's best response to the rows as the adversary has left them."""
        response = self.game.kind.learner_response(self.game, faced, tol_fraction * self.tol)
        return self.game.learner.checked(response)

    def best_responses(
        self, mixture: MixedAction | None = None, tol_fraction: float = STEP_TOL_FRACTION
    ) -> BestResponses:
        """Find both best responses afresh."""
        actual = self._actual_costs(mixture)
        learner_response = self.learner_response(actual.faced, tol_fraction)
        adversary_response = self.adversary_response(tol_fraction)
        measurement = Measurement(
            learner_cost=actual.learner_cost,
            adversary_cost=actual.adversary_cost,
            learner_regret=learner_response.regret(actual.learner_cost),
            adversary_regret=adversary_response.regret(actual.adversary_cost),
            effort=actual.effort,
            pure=mixture is None,
        )
        certificate = self.certificate(measurement)
        return BestResponses(learner_response.action, adversary_response.action, certificate)

    def certify(self, mixture: MixedAction | None) -> Certificate:
        """Measure any strategies, allowed or not, with no help from a solver."""
        certificate = self.best_responses(mixture, FINAL_TOL_FRACTION).certificate
        return certificate if self._is_feasible(mixture) else withdrawn(certificate)

    def audit(self, certificate: Certificate, mixture: MixedAction | None) -> str | None:
        """Say how a solver's certificate departs from the players' public methods, if it does.

        Solvers work with the players' oracles. This is where those are held to the players.
        """
        if not (self.game.is_exact and _learner_box(self.game).equals(self._learner_box)):
            return "a player's settings have changed during the solve"
        if not self._is_feasible(mixture):
            return "an action lies outside its player's action space"
        actual = self._actual_costs(mixture)
        costs = {
            "learner": (certificate.learner_cost, actual.learner_cost),
            "adversary": (certificate.adversary_cost, actual.adversary_cost),
        }
        for role, (claimed, true) in costs.items():
            allowance = (AUDIT_TOL_FRACTION * self.tol + ROUNDING) * max(1.0, abs(true))
            if not abs(claimed - true) <= allowance:
                return f"the {role}'s cost is {true:.9g}, and its oracle gave {claimed:.9g}"
        return None

    def _is_feasible(self, mixture: MixedAction | None) -> bool:
        rtol = FLOAT32_RTOL if self.game.precision.is_narrower else FEASIBLE_RTOL
        violations = self.game.learner.violations(rtol)
        for _ in self._play_each(mixture):
            violations = violations + self.game.adversary.violations(rtol)
        return self.game.movable.reduce(violations).item() == 0

    def _actual_costs(self, mixture: MixedAction | None) -> _ActualCosts:
        learner = self.game.learner
        adversary = self.game.adversary
        faced = [self.game.fixed]
        adversary_cost = 0.0
        effort = 0.0
        for rows in self._play_each(mixture):
            moved = adversary.perturb(rows)
            if mixture is not None:  # most rows have one move, so most of these weigh nothing
                moved = moved.select(moved.learner_costs.nonzero()[:, 0])
            faced.append(moved)
            adversary_cost += adversary.cost(learner, rows).item()
            effort += adversary.effort(rows).item()
        return _ActualCosts(faced, learner.cost(faced).item(), adversary_cost, effort)

    def _play_each(self, mixture: MixedAction | None) -> Iterator[Batch]:
        """Let the adversary play each of its actions in turn, and yield the rows at its weights."""
        if mixture is None:
            yield self.game.movable
            return
        for action, probabilities in zip(mixture.actions, mixture.probabilities, strict=True):
            with self.game.adversary.playing(action):
                yield self.game.movable.weighted(probabilities)


def _learner_box(game: "Game") -> Box:
    oracle = game.learner.oracle()
    return Box() if oracle is None else oracle.box


def withdrawn(certificate: Certificate) -> Certificate:
    """Return a certificate that claims nothing, for figures that cannot be trusted."""
    return replace(
        certificate,
        converged=False,
        reply_certified=False,
        gap=math.inf,
        unique=False,
        learner_regret=math.inf,
        adversary_regret=math.inf,
        lower=None if certificate.lower is None else -math.inf,
        upper=None if certificate.upper is None else math.inf,
    )
