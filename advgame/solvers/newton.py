"""What the two Newton solvers share: the game with the adversary eliminated."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from advgame.game.game import Game
from advgame.linalg.system import Gram, System
from advgame.players.batch import Batch
from advgame.players.linear import Fit, LinearLearner
from advgame.players.path import Move
from advgame.players.perturbation import PerturbationAdversary
from advgame.players.reply import Reply
from advgame.solvers.solver import Solver


@dataclass
class Profile:
    """The learner's action, the adversary's moves against it, and the learner's fit to those."""

    reply: Reply
    move: Move
    moved: Batch
    fit: Fit

    @property
    def position(self) -> Tensor:
        return self.fit.position

    @property
    def field(self) -> Tensor:
        return self.fit.field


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

    @classmethod
    def obstacle(cls, game: Game) -> str | None:
        if game.is_exact:
            return None
        return "it needs the linear learner, a perturbation in a box and convex losses"

    def reply_to(self, action: Tensor) -> Reply:
        return self.adversary.reply(self.learner, action, self.game.movable)

    def profile_of(self, action: Tensor, reply: Reply, move: Move, moved: Batch) -> Profile:
        return Profile(reply, move, moved, self.learner.fit_at(action, [self.game.fixed, moved]))

    def jacobian(self, profile: Profile, anticipate: bool = True) -> System:
        """Linearise F. With z a row's score, p = −ℓ+′, h = ℓ+″, k = κ L″ and ȧ = da/dt:

            J = λ+ + stiffness + Σ c+ (h (x + a) − p k ȧ) (x + a + t ȧ)ᵀ / (1 + k × rate)

        Without `anticipate` the efforts t are held still, which leaves a positive definite J.
        """
        learner, reply, move, moved = self.learner, profile.reply, profile.move, profile.moved
        margins = reply.margins - move.drop
        pull, curvature = learner.convex_loss.derivatives(margins)
        terms = learner.hessian_terms(profile.fit, [self.game.fixed, moved])
        if anticipate:
            bend = reply.urge(margins)[1]
            # The antagonist's denominator reaches 0 where a local maximum is about to vanish.
            weights = moved.learner_costs / (1 + bend * move.rate).clamp(min=0.05)
            right = learner.design(move.tangent(None, move.t), torch.ones_like(pull))
            if reply.antagonistic:
                terms[1] = Gram(right, weights * curvature)
            else:
                left = learner.design(move.tangent(curvature, -pull * bend), curvature)
                terms[1] = Gram(right, weights, left)
        return System(self._diagonal(profile, moved.learner_costs * pull), [*terms], moved.reduce)

    def _diagonal(self, profile: Profile, pulls: Tensor) -> Tensor:
        """Return λ+ plus the adversary's stiffness, with a guard against overshooting w = 0.

        Against a cheap adversary a(w) is nearly a sign function, which looks flat until w
        crosses zero. Where F pushes a weight towards zero, the secant slope F/w stops the step
        there, as far as the stopped entries could push back. It vanishes with F.
        """
        reduce, move = profile.moved.reduce, profile.move
        stiffness = reduce(move.stiffness(pulls))
        stopped = (reduce(move.secant(pulls)) - stiffness).clamp_(min=0)
        guard = (profile.field / profile.position)[:-1].nan_to_num_(0, 0, 0).clamp_(min=0)
        return functional.pad(stiffness + guard.minimum(2 * stopped), (0, 1)) + self.learner.reg
