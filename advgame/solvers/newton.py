"""What the two Newton solvers share: the game with the adversary eliminated."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from advgame.game.game import Game
from advgame.linalg.system import Gram, NewtonSystem, significant_rows
from advgame.losses import ConvexLoss
from advgame.players.batch import Batch
from advgame.players.linear import Fit, LinearLearner
from advgame.players.path import Move
from advgame.players.perturbation import PerturbationAdversary
from advgame.players.reply import Reply
from advgame.solvers.solver import Solver


@dataclass
class Profile:
    """The learner's action, the adversary's moves against it, and the learner's fit to those.

    `loss` is the learner's on the moved rows. `surplus` has been added to λ+ for continuation:
    `field` includes it, and `fit` does not.
    """

    reply: Reply
    move: Move
    moved: Batch
    loss: ConvexLoss
    fit: Fit
    surplus: float

    @property
    def position(self) -> Tensor:
        return self.fit.position

    @cached_property
    def gradient(self) -> Tensor:
        return torch.add(self.fit.gradient, self.position, alpha=self.surplus)

    @cached_property
    def effort(self) -> float:
        """The adversary's regulariser."""
        return self.expected(self.move.penalty / self.reply.kappa)

    def expected(self, per_move: Tensor) -> float:
        """Return the sum of something that is given per unit of c−."""
        return self.moved.total(self.moved.stakes * self.moved.adversary_costs * per_move).item()


class Newton(Solver):
    """Finds the root of F(w) = ∇θ+(w, a), taken at the adversary's reply a = a(w)."""

    name = "newton"
    patience = 100

    def __init__(self, game: Game, tol: float) -> None:
        super().__init__(game, tol)
        assert isinstance(game.learner, LinearLearner)
        assert isinstance(game.adversary, PerturbationAdversary)
        self.learner, self.adversary = game.learner, game.adversary
        self.box = self.learner.box()
        self.surplus = 0.0
        self.mark, self.idle = math.inf, 0  # the gap when it last halved, and the steps since

    @classmethod
    def obstacle(cls, game: Game) -> str | None:
        if game.is_exact:
            return None
        return "it needs the linear learner, a perturbation in a box and convex losses"

    def reply_to(self, action: Tensor) -> Reply:
        return self.adversary.reply(self.learner, action, self.game.movable)

    def profile_of(self, action: Tensor, reply: Reply, move: Move, moved: Batch) -> Profile:
        own = self.learner.convex_loss
        loss = reply.loss if reply.antagonistic else own
        fit = self.learner.fit_at(action, [self.game.fixed, moved], [own, loss])
        return Profile(reply, move, moved, loss, fit, self.surplus)

    def row_size(self) -> float:
        """Return the mean of c+ ‖x‖² over the movable rows, the scale to hold λ+ against."""
        rows = self.game.movable
        count = rows.total(torch.ones_like(rows.y)).clamp(min=1)
        return (rows.total(rows.learner_costs * rows.x.row_squares) / count).item()

    def count_step_(self) -> None:
        """Count a step as idle, unless it halved the gap or belongs to a continuation."""
        self.idle += 1
        if self.surplus or self.certificate.gap <= self.mark / 2:
            self.mark, self.idle = self.certificate.gap, 0

    def lower_surplus_(self) -> None:
        """Take a continuation in λ+ one stage down."""
        self.surplus = max(0.0, 0.4 * (self.learner.reg + self.surplus) - self.learner.reg)

    def jacobian(self, profile: Profile, anticipate: bool = True) -> NewtonSystem:
        """Linearise F. With p = −ℓ+′, h = ℓ+″, k = κ L″ and ȧ = da/dt:

            J = λ+ + stiffness + Σ c+ (h (x + a) − p k ȧ) (x + a + t ȧ)ᵀ / (1 + k × rate)

        Without `anticipate` the efforts t are held still, which leaves a positive definite J.
        """
        learner, reply, move, moved = self.learner, profile.reply, profile.move, profile.moved
        margins = reply.margins - move.drop
        pull, curvature = profile.loss.derivatives(margins)
        diagonal = self._diagonal(profile, moved.learner_costs * pull)
        bend = reply.urge(margins)[1] * anticipate
        # The antagonist's denominator reaches 0 where a local maximum is about to vanish.
        weights = moved.learner_costs / (1 + bend * move.rate).clamp(min=1e-3)
        sizes = move.size + 1
        traces = weights * (curvature * sizes + pull * bend.abs() * (move.rate * sizes).sqrt())
        rows = significant_rows(traces, learner.reg)
        symmetric = reply.antagonistic or not anticipate
        blends = [(None, move.t * anticipate), (curvature, -pull * bend)][: 2 - symmetric]
        tangents = move.tangents(rows, *blends)
        if rows is not None:
            weights, curvature = weights[rows], curvature[rows]
        right = learner.design(tangents[0], torch.ones_like(weights))
        if symmetric:
            term = Gram(right, weights * curvature)
        else:
            term = Gram(right, weights, learner.design(tangents[1], curvature))
        couplings = [
            Gram(learner.design(operator, torch.zeros_like(pull)), factors)
            for operator, factors in move.couplings(moved.learner_costs * pull)
        ]
        fixed = learner.hessian_term(self.game.fixed, profile.fit.curvatures[0])
        return NewtonSystem(diagonal, [fixed, term, *couplings], moved.reduce)

    def _diagonal(self, profile: Profile, pulls: Tensor) -> Tensor:
        """Return λ+ plus the adversary's stiffness, with a guard against overshooting w = 0.

        Against a cheap adversary a(w) is nearly a sign function, which looks flat until w
        crosses zero. Where F pushes a weight towards zero, the secant slope F/w stops the step
        there, as far as the stopped entries could push back. It vanishes with F.
        """
        reduce, move = profile.moved.reduce, profile.move
        stiffness = reduce(move.stiffness(pulls))
        stopped = (reduce(move.secant(pulls)) - stiffness).clamp_(min=0)
        guard = (profile.gradient / profile.position)[:-1].nan_to_num_().clamp_(min=0)
        reg = self.learner.reg + self.surplus
        return (
            functional.pad(
                stiffness + guard.minimum(2 * stopped + reduce(move.wall(pulls))), (0, 1)
            )
            + reg
        )
